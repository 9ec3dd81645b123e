// `structuredClone`.

import { define, defineProperty, hasOwn, isArray, keys } from "../bridge.js";
import { inspect } from "../inspect.js";
import { DOMException, expectArguments, wrongType } from "./errors.js";

const { getPrototypeOf } = Object;
const TypedArray = getPrototypeOf(Uint8Array);
const ERRORS = [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError];
const BOXES = [Boolean, Number, String, BigInt];

/** Built-in objects whose state can't be copied, by their tags. */
const OPAQUE =
  /^(Promise|Symbol|Weak(Map|Set)|(Async)?Generator|.* Iterator|Iterator Helper|Intl\..*|URL|URLSearchParams)$/;

/** @param {unknown} value */
const uncloneable = (value) =>
  new DOMException(`${inspect(value).slice(0, 80)} could not be cloned.`, "DataCloneError");

/** @param {any} value @param {Map<object, unknown>} copies @returns {any} */
function clone(value, copies) {
  if (typeof value === "function" || typeof value === "symbol") throw uncloneable(value);
  if (typeof value !== "object" || value === null) return value;
  if (copies.has(value)) return copies.get(value);

  const builtIn =
    isArray(value) || getPrototypeOf(value) === Object.prototype ? undefined : shell(value, copies);
  const copy = builtIn ?? (isArray(value) ? new Array(value.length) : {});
  copies.set(value, copy);
  if (builtIn === undefined) {
    for (const key of keys(value)) {
      const child = clone(value[key], copies);
      // Assigning to an inherited name, such as "__proto__", could run a setter.
      if (key in copy)
        defineProperty(copy, key, { value: child, writable: true, enumerable: true, configurable: true });
      else copy[key] = child;
    }
  } else if (copy instanceof Map) {
    for (const [key, child] of [...value]) copy.set(clone(key, copies), clone(child, copies));
  } else if (copy instanceof Set) {
    for (const child of [...value]) copy.add(clone(child, copies));
  } else if (copy instanceof Error && hasOwn(value, "cause")) {
    define(copy, { cause: clone(value.cause, copies) });
  }
  return copy;
}

/** A copy of a built-in object, still without its children. @param {any} value @param {Map<object, unknown>} copies */
function shell(value, copies) {
  if (value instanceof Date) return new Date(value.getTime());
  if (value instanceof Map) return new Map();
  if (value instanceof Set) return new Set();
  if (value instanceof RegExp) return new RegExp(value.source, value.flags);
  if (value instanceof ArrayBuffer) return cloneMemory(value);
  if (value instanceof DataView)
    return new DataView(clone(value.buffer, copies), value.byteOffset, value.byteLength);
  if (value instanceof TypedArray) {
    const Type = Reflect.get(globalThis, value[Symbol.toStringTag]);
    return new Type(clone(value.buffer, copies), value.byteOffset, value.length);
  }
  if (value instanceof Error) return define(cloneError(value), { stack: value.stack });
  if (BOXES.some((Box) => value instanceof Box)) return Object(value.valueOf());
  if (OPAQUE.test(`${value[Symbol.toStringTag]}`)) throw uncloneable(value);
  return undefined;
}

/** @param {ArrayBuffer} memory */
function cloneMemory(memory) {
  if (memory.detached) throw uncloneable(memory);
  const copy = new ArrayBuffer(memory.byteLength, memory.resizable ? memory : undefined);
  new Uint8Array(copy).set(new Uint8Array(memory));
  return copy;
}

/** @param {Error} error */
function cloneError(error) {
  if (error instanceof DOMException) return new DOMException(error.message, error.name);
  const Type = ERRORS.find(({ name }) => name === error.name) ?? Error;
  return new Type(hasOwn(error, "message") ? error.message : undefined);
}

export const { structuredClone } = {
  /** @param {unknown} value @param {{ transfer?: Iterable<unknown> }} [options] */
  structuredClone(value, options = undefined) {
    expectArguments(arguments, "value");
    if (options !== undefined && typeof options !== "object")
      throw wrongType("options", "an object", options);
    const moved = new Set();
    for (const memory of options?.transfer ?? []) {
      if (!(memory instanceof ArrayBuffer) || memory.detached || moved.has(memory)) throw uncloneable(memory);
      moved.add(memory);
    }
    const copy = clone(value, new Map());
    for (const memory of moved) memory.transfer(0);
    return copy;
  },
};
