// Changes what a built-in function does.

import { Proxy, setPrototypeOf } from "../bridge.js";

/**
 * A proxy keeps all that the built-in has, such as its `name` and `length`.
 * @template {Function} T
 * @param {T} builtIn
 * @param {ProxyHandler<T>} traps
 */
export const intercept = (builtIn, traps) => new Proxy(builtIn, setPrototypeOf(traps, null));
