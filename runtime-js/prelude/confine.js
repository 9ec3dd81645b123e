// Takes away what would reach outside the sandbox, or could not be repeated by a replay.

import { Error, define } from "./bridge.js";
import { modules } from "./web/index.js";

const { now } = Date;

const UNREPEATABLE = ["WeakRef", "FinalizationRegistry", "SharedArrayBuffer", "Atomics", "Temporal"];
const ON_ONE_RUNTIME = ["WebAssembly", "InternalError"];

/** Returns those that were there. */
export function removeGlobals() {
  /** @type {Record<string, unknown>} */
  const found = {};
  for (const name of [...UNREPEATABLE, ...ON_ONE_RUNTIME]) {
    if (name in globalThis) found[name] = Reflect.get(globalThis, name);
    Reflect.deleteProperty(globalThis, name);
  }
  return found;
}

export const removed = removeGlobals();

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
    if (name in modules) return modules[name];
    throw new Error(`require("${name}") is not available: ${USE_HTTP_TOOL}`);
  },
});
