// The prelude for V8, which has its own locales and time zones, and would read the real clock.

import { StillDate } from "./v8/clock.js";
import "./v8/buffers.js";
import { define } from "./bridge.js";
import { removeGlobals, removed } from "./confine.js";

export { setClock } from "./v8/clock.js";
export * from "./main.js";

// V8 adds its newer features to each context as it is made from the snapshot, and crashes unless
// the standard globals are there to be added to. So those change only afterwards.
define(globalThis, removed);

export function prepare() {
  removeGlobals();
  Reflect.deleteProperty(Date.prototype, "toTemporalInstant");
  globalThis.Date = StillDate;
}
