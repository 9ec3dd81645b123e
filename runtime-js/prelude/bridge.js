// The one way out of the sandbox, and the built-ins that the prelude relies on, taken before a
// script can replace them.

/**
 * Calls the host, which is `src/bridge.rs`. A `Uint8Array` goes as bytes, anything else as text.
 * @type {(name: string, ...args: (string | number | Uint8Array)[]) => any}
 */
export const host = Reflect.get(globalThis, "host");
Reflect.deleteProperty(globalThis, "host");

export const { Error, Promise, Proxy, String, TypeError, RangeError, Uint8Array } = globalThis;
export const { apply } = Reflect;
export const { create, defineProperty, hasOwn, keys, setPrototypeOf } = Object;
export const { isArray } = Array;
export const { parse, stringify } = JSON;

/**
 * Turns a method into a function that takes its receiver first.
 * @param {Function} method
 * @returns {(receiver: any, ...args: any[]) => any}
 */
export const detach = (method) => Function.prototype.call.bind(method);

/**
 * A table with no prototype for a script to tamper with.
 * @template T
 * @returns {Record<string, T>}
 */
export const table = () => create(null);

/**
 * Adds properties as built-in ones are: writable, configurable and not enumerable.
 * @template {object} T
 * @param {T} target
 * @param {Record<string, unknown>} properties
 */
export function define(target, properties) {
  const names = keys(properties);
  for (let i = 0; i < names.length; i++) {
    const value = properties[names[i]];
    const attributes = { __proto__: null, value, writable: true, enumerable: false, configurable: true };
    defineProperty(target, names[i], attributes);
  }
  return target;
}
