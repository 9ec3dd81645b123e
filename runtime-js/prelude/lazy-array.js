// An array whose items are made only when a script comes to them.

import { Proxy, String, keys, table } from "./bridge.js";

/** Making this many costs less than setting up to avoid it. */
const FEW = 32;

const { get, has } = Reflect;
/** Whatever changes or lists an array needs all of its items. */
const NEED_ALL = /** @type {const} */ ([
  "set",
  "defineProperty",
  "deleteProperty",
  "getOwnPropertyDescriptor",
  "ownKeys",
  "preventExtensions",
]).map((name) => ({ name, proceed: /** @type {Function} */ (Reflect[name]) }));

/**
 * Fills `array` with `make(0)` to `make(length - 1)`. A script can't tell when each is made.
 * @template {object} T
 * @param {T[]} array An empty one.
 * @param {number} length
 * @param {(index: number) => T} make
 * @returns {T[]}
 */
export function lazily(array, length, make) {
  /** @type {Record<number, T>} */
  const made = table();
  let count = 0;
  /** @type {Record<string, Function>} */
  const traps = table();

  function makeAll() {
    array.length = 0;
    for (let i = 0; i < length; i++) array[i] = made[i] ?? make(i);
    const names = keys(traps);
    for (let i = 0; i < names.length; i++) delete traps[names[i]];
    return array;
  }
  if (length <= FEW) return makeAll();

  /** @param {string | symbol} key */
  const isItem = (key) => typeof key === "string" && String(+key >>> 0) === key && +key < length;

  /** @param {T[]} _ @param {string | symbol} key */
  traps.has = (_, key) => isItem(key) || has(array, key);
  /** @param {T[]} _ @param {any} key @param {unknown} receiver */
  traps.get = (_, key, receiver) => {
    if (!isItem(key)) return get(array, key, receiver);
    // A script that reads this many is likely to read them all.
    if (!(key in made) && ++count > FEW) return makeAll()[key];
    made[key] ??= make(+key);
    return made[key];
  };
  for (let i = 0; i < NEED_ALL.length; i++) {
    const { name, proceed } = NEED_ALL[i];
    /** @param {T[]} _ @param {unknown} key @param {unknown} value @param {unknown} receiver */
    traps[name] = (_, key, value, receiver) => proceed(makeAll(), key, value, receiver);
  }
  array.length = length;
  return new Proxy(array, traps);
}
