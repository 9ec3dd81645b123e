// Timers. The host keeps each as a time to wake the run, so they outlast the process.

import { TypeError, apply, define, host, table } from "./bridge.js";

const { now } = Date;
const { ceil, min } = Math;

/** Far enough to be never, and near enough that adding it to the time stays exact. */
const LONGEST = 100 * 365 * 864e5;

/** @type {Record<string, { callback: Function, args: unknown[], due: number, period: number }>} */
const timers = table();
let lastTimer = 0;

/** @param {unknown} callback @param {any} delay @param {unknown[]} args @param {boolean} repeats */
function start(callback, delay, args, repeats) {
  if (typeof callback !== "function") throw new TypeError("a timer's callback must be a function");
  const wait = +delay > 0 ? min(ceil(+delay), LONGEST) : 0;
  const period = repeats ? wait || 1 : 0;
  const due = now() + (period || wait);
  timers[++lastTimer] = { callback, args, due, period };
  host("setTimer", lastTimer, due);
  return lastTimer;
}

/** @param {any} id */
function clear(id) {
  if (!((+id) in timers)) return;
  delete timers[+id];
  host("clearTimer", +id);
}

/** @param {string} id */
export function fireTimer(id) {
  const timer = timers[id];
  if (timer.period === 0) {
    delete timers[id];
  } else {
    // Keep the beat when on time; after downtime, don't make up for the missed ones.
    timer.due = (timer.due + timer.period > now() ? timer.due : now()) + timer.period;
    host("setTimer", id, timer.due);
  }
  apply(timer.callback, globalThis, timer.args);
}

define(globalThis, {
  /** @param {unknown} callback @param {unknown} delay @param {unknown[]} args */
  setTimeout: (callback, delay = 0, ...args) => start(callback, delay, args, false),
  /** @param {unknown} callback @param {unknown} delay @param {unknown[]} args */
  setInterval: (callback, delay = 0, ...args) => start(callback, delay, args, true),
  /** @param {unknown} callback @param {unknown[]} args */
  setImmediate: (callback, ...args) => start(callback, 0, args, false),
  clearTimeout: (/** @type {unknown} */ id) => clear(id),
  clearInterval: (/** @type {unknown} */ id) => clear(id),
  clearImmediate: (/** @type {unknown} */ id) => clear(id),
});
