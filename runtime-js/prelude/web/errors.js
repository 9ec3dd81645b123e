// Errors with the classes, names and codes that Node gives them, and the checks that throw them.

import { Error, RangeError, TypeError, defineProperty } from "../bridge.js";
import { inspect } from "../inspect.js";

/** The names that have a number, from 1. */
const LEGACY_NAMES = `IndexSize - HierarchyRequest WrongDocument InvalidCharacter - NoModificationAllowed
  NotFound NotSupported InUseAttribute InvalidState Syntax InvalidModification Namespace InvalidAccess -
  TypeMismatch Security Network Abort URLMismatch QuotaExceeded Timeout InvalidNodeType DataClone`;

export class DOMException extends Error {
  #name;

  /** @param {unknown} message @param {any} name Or options, with a name. */
  constructor(message = "", name = "Error") {
    const options = typeof name === "object" && name !== null ? name : { name };
    super(`${message}`, options);
    this.#name = `${options.name ?? "Error"}`;
  }

  get name() {
    return #name in this ? this.#name : "Error";
  }

  get code() {
    return LEGACY_NAMES.split(/\s+/).findIndex((name) => `${name}Error` === this.name) + 1;
  }
}

/**
 * Makes a class look as the web's own do: tagged, and with enumerable members.
 * @param {Function} type
 */
export function webInterface({ name, prototype }) {
  for (const key of Object.getOwnPropertyNames(prototype)) {
    if (key !== "constructor") defineProperty(prototype, key, { enumerable: true });
  }
  defineProperty(prototype, Symbol.toStringTag, { value: name, configurable: true });
}

webInterface(DOMException);

/** @param {new (message: string) => Error} Type @param {string} code @param {string} message */
export const nodeError = (Type, code, message) => Object.assign(new Type(message), { code });

/** @param {string} name @param {string} expected @param {unknown} value */
export const wrongType = (name, expected, value) =>
  nodeError(TypeError, "ERR_INVALID_ARG_TYPE", mustBe(`The "${name}" argument`, expected, value));

/** @param {string} name @param {string} range @param {unknown} value */
export const outOfRange = (name, range, value) =>
  nodeError(RangeError, "ERR_OUT_OF_RANGE", mustBe(`The value of "${name}"`, range, value));

/** @param {string} subject @param {string} expected @param {unknown} value */
const mustBe = (subject, expected, value) =>
  `${subject} must be ${expected}. Received ${inspect(value).slice(0, 80)}`;

/** @template T @param {T} value @param {string} type @param {string} name */
export function expectType(value, type, name) {
  if (typeof value !== type) throw wrongType(name, `of type ${type}`, value);
  return value;
}

/** @param {any} value @param {string} name @returns {number} */
export function expectInteger(value, name, min = 0, max = Number.MAX_SAFE_INTEGER) {
  if (Number.isInteger(expectType(value, "number", name)) && value >= min && value <= max) return value;
  throw outOfRange(name, `an integer from ${min} to ${max}`, value);
}

/** @param {ArrayLike<unknown>} given @param {string[]} names Those that can't be left out. */
export function expectArguments(given, ...names) {
  if (given.length >= names.length) return;
  throw nodeError(TypeError, "ERR_MISSING_ARGS", `The "${names[given.length]}" argument must be specified`);
}
