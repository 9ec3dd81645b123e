// Reading the `locales` and `options` arguments, in ECMA-402's order and with V8's errors.

import { RangeError, TypeError, parse, table } from "../bridge.js";
import { recall } from "./ask.js";

const { Object } = globalThis;
const { floor } = Math;

/** @param {string} names @returns {Record<string, true>} */
export const oneOf = (names, separator = " ") =>
  Object.setPrototypeOf(Object.fromEntries(names.split(separator).map((name) => [name, true])), null);

const NONE = table();
const MATCHERS = oneOf("lookup,best fit", ",");

/** @param {any} locales @returns {string[]} */
export function tagsOf(locales) {
  if (locales === undefined) return [];
  if (typeof locales === "string") return [locales];
  if (locales === null) throw new TypeError("Cannot convert undefined or null to object");
  const list = Object(locales);
  const tags = [];
  for (let i = 0, length = floor(+list.length); i < length; i++) {
    if (!(i in list)) continue;
    const tag = list[i];
    if (typeof tag !== "string" && Object(tag) !== tag)
      throw new TypeError("Language ID should be string or object.");
    tags[tags.length] = `${tag}`;
  }
  return tags;
}

/** @param {string} name @returns {never} */
export function outOfRange(name) {
  throw new RangeError(`${name} value is out of range.`);
}

/** @template T @param {any} value @param {string} name @param {number} least @param {number} most @param {T} fallback */
export function inRange(value, name, least, most, fallback) {
  if (value === undefined) return fallback;
  const number = +value;
  return number >= least && number <= most ? floor(number) : outOfRange(name);
}

export class Options {
  /** @param {string} owner The constructor or method, for errors. @param {unknown} given */
  constructor(owner, given) {
    if (given === null) throw new TypeError(`${owner} called on null or undefined`);
    this.owner = owner;
    /** @type {Record<string, any>} */
    this.given = given === undefined ? NONE : Object(given);
  }

  /**
   * @template {string | undefined} [T=undefined]
   * @param {string} name @param {Record<string, true>} allowed @param {T} [fallback]
   * @returns {string | T}
   */
  choice(name, allowed, fallback) {
    const value = this.given[name];
    return value === undefined ? /** @type {T} */ (fallback) : this.check(name, `${value}`, allowed);
  }

  /** @param {string} name @param {string} value @param {Record<string, true>} allowed */
  check(name, value, allowed) {
    if (value in allowed) return value;
    throw new RangeError(`Value ${value} out of range for ${this.owner} options property ${name}`);
  }

  /** @param {string} name */
  flag(name) {
    const value = this.given[name];
    return value === undefined ? undefined : !!value;
  }

  /** @param {string} name */
  text(name) {
    const value = this.given[name];
    return value === undefined ? undefined : `${value}`;
  }

  /** An option that could also be a keyword in a language tag. @param {string} name */
  keyword(name) {
    const value = this.text(name);
    if (value === undefined || /^[a-z\d]{3,8}(-[a-z\d]{3,8})*$/i.test(value)) return value?.toLowerCase();
    throw new RangeError(`Invalid ${name} : ${value}`);
  }

  /** V8 matches locales in one way, whichever is asked for. */
  matcher() {
    this.choice("localeMatcher", MATCHERS);
  }
}

/** The locale that serves a list of tags. */
export class Locale {
  /** @param {string[]} tags @param {"format" | "collator" | "plurals"} service */
  constructor(tags, service) {
    const resolved = parse(recall("resolve", [tags, service]));
    /** @type {string} */
    this.name = resolved[0];
    /** @type {Record<string, string | undefined>} */
    this.keywords = resolved[1];
    /** @type {Record<string, string>} */
    this.defaults = resolved[2];
    this.extension = "";
  }

  /**
   * An option, or else the tag's keyword. Ask for keys in alphabetical order.
   * @param {string} key @param {string | undefined} option @param {Record<string, true>} [allowed]
   */
  setting(key, option, allowed) {
    const written = this.keywords[key];
    const value = written === "" ? "true" : written;
    if (value === undefined || (allowed && !(value in allowed))) return option;
    if (option === undefined || option === value)
      this.extension += written ? `-${key}-${written}` : `-${key}`;
    return option ?? value;
  }

  /** With the keywords that took effect. */
  get tag() {
    return this.extension ? `${this.name}-u${this.extension}` : this.name;
  }
}
