// Takes away what would reach outside the sandbox, or could not be repeated by a replay.

import { Error, define } from "./bridge.js";

const { now } = Date;

for (const name of ["WeakRef", "FinalizationRegistry", "SharedArrayBuffer", "Atomics"]) {
  Reflect.deleteProperty(globalThis, name);
}

const USE_HTTP_TOOL = "a tool has no network or file system; define an HTTP tool and call it through `tools`";

let timeOrigin = 0;

export function startClock() {
  timeOrigin = now();
}

define(globalThis, {
  performance: {
    now: () => now() - timeOrigin,
    get timeOrigin() {
      return timeOrigin;
    },
  },
  fetch() {
    throw new Error(`fetch is not available: ${USE_HTTP_TOOL}`);
  },
  /** @param {string} name */
  require(name) {
    throw new Error(`require("${name}") is not available: ${USE_HTTP_TOOL}`);
  },
});
