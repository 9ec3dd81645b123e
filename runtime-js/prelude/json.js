// Values leave the sandbox as JSON.

import { RangeError, String, TypeError, create, isArray, stringify } from "./bridge.js";
import { coded, fail } from "./errors.js";

const MAX_DEPTH = 100;

/**
 * As `JSON.stringify`, but it says where a value isn't JSON.
 * @param {unknown} value
 * @param {string} code Of the error, if the value isn't JSON.
 * @param {string} name What to call the value in that error.
 * @returns {string}
 */
export function encode(value, code, name) {
  try {
    return stringify(value) ?? "null";
  } catch (thrown) {
    if (thrown instanceof TypeError || thrown instanceof RangeError) findFault(value, code, name);
    throw thrown;
  }
}

/**
 * Goes through a value with care, and throws at what JSON can't hold.
 * @param {unknown} value @param {string} code @param {string} name
 */
function findFault(value, code, name) {
  /** The objects being written, outermost first. @type {Record<number, object>} */
  const holders = create(null);
  /** The key that leads from each holder to the next. @type {Record<number, string>} */
  const steps = create(null);
  let depth = 0;

  /** @param {string} problem */
  function notJson(problem) {
    let path = name;
    for (let i = 1; i <= depth; i++) path += isArray(holders[i]) ? `[${steps[i]}]` : `.${steps[i]}`;
    return coded(code, `${path} ${problem}, which JSON can't hold`);
  }

  /** @this {object} @param {string} key @param {unknown} child */
  function check(key, child) {
    const type = typeof child;
    if ((type !== "object" || child === null) && type !== "bigint") return child;
    while (depth > 0 && holders[depth] !== this) depth--;
    steps[depth] = String(key);
    if (type === "bigint") throw notJson("is a BigInt");
    for (let i = 1; i <= depth; i++) if (holders[i] === child) throw notJson("is a circular reference");
    if (depth === MAX_DEPTH) fail(coded("size_limit", `${name} is nested more than ${MAX_DEPTH} deep`));
    holders[++depth] = /** @type {object} */ (child);
    return child;
  }

  stringify(value, check);
}
