// `URLSearchParams`.

import { TypeError, host, parse } from "../bridge.js";
import { CUSTOM, inspect } from "../inspect.js";
import { expectArguments, expectType, nodeError, webInterface } from "./errors.js";

/** @typedef {[name: string, value: string]} Pair */

/** @param {unknown} value */
const asText = (value) => `${value}`.toWellFormed();

/** @param {string} text */
const encode = (text) =>
  encodeURIComponent(text).replace(/%20|[!'()~]/g, (match) =>
    match === "%20" ? "+" : `%${match.charCodeAt(0).toString(16).toUpperCase()}`,
  );

/** @param {string} search @returns {Pair[]} */
function parseSearch(search) {
  const items = parse(host("web", "query", search.startsWith("?") ? search.slice(1) : search));
  return Array.from({ length: items.length / 2 }, (_, i) => [items[2 * i], items[2 * i + 1]]);
}

/** @param {any} item @returns {Pair} */
function asPair(item) {
  const pair = typeof item === "object" && item?.[Symbol.iterator] ? [...item] : [];
  if (pair.length === 2) return [asText(pair[0]), asText(pair[1])];
  throw nodeError(TypeError, "ERR_INVALID_TUPLE", "Each query pair must be an iterable [name, value] tuple");
}

/**
 * Makes parameters those of a URL: they take its `search`, and tell it of each change.
 * @type {(params: URLSearchParams, search: string, changed: () => void) => void}
 */
export let follow;

export class URLSearchParams {
  /** @type {Pair[]} */
  #pairs;
  /** @type {(() => void) | undefined} */
  #changed;

  static {
    follow = (params, search, changed) => {
      params.#pairs = parseSearch(search);
      params.#changed = changed;
    };
  }

  /** @param {any} init */
  constructor(init = "") {
    if (Object(init) !== init) this.#pairs = parseSearch(`${init}`);
    else this.#pairs = Array.from(init[Symbol.iterator] ? init : Object.entries(init), asPair);
  }

  get size() {
    return this.#pairs.length;
  }

  /** @param {unknown} name @param {unknown} value */
  append(name, value) {
    expectArguments(arguments, "name", "value");
    this.#pairs.push([asText(name), asText(value)]);
    this.#changed?.();
  }

  /** @param {unknown} name @param {unknown} value */
  delete(name, value = undefined) {
    expectArguments(arguments, "name");
    const matches = matcher(name, value);
    this.#pairs = this.#pairs.filter((pair) => !matches(pair));
    this.#changed?.();
  }

  /** @param {unknown} name */
  get(name) {
    expectArguments(arguments, "name");
    return this.#pairs.find(matcher(name))?.[1] ?? null;
  }

  /** @param {unknown} name */
  getAll(name) {
    expectArguments(arguments, "name");
    return this.#pairs.filter(matcher(name)).map((pair) => pair[1]);
  }

  /** @param {unknown} name @param {unknown} value */
  has(name, value = undefined) {
    expectArguments(arguments, "name");
    return this.#pairs.some(matcher(name, value));
  }

  /** @param {unknown} name @param {unknown} value */
  set(name, value) {
    expectArguments(arguments, "name", "value");
    const matches = matcher(name);
    const first = this.#pairs.findIndex(matches);
    const pair = asPair([name, value]);
    if (first >= 0) this.#pairs = this.#pairs.filter((other, i) => i <= first || !matches(other));
    this.#pairs[first >= 0 ? first : this.#pairs.length] = pair;
    this.#changed?.();
  }

  sort() {
    this.#pairs.sort(([a], [b]) => (a < b ? -1 : +(a > b)));
    this.#changed?.();
  }

  /** @param {Function} callback @param {unknown} receiver */
  forEach(callback, receiver = undefined) {
    expectType(callback, "function", "callback");
    for (const [name, value] of this.entries()) callback.call(receiver, value, name, this);
  }

  /** Sees changes that are made along the way. @returns {Generator<Pair>} */
  *entries() {
    for (let i = 0; i < this.#pairs.length; i++) yield [...this.#pairs[i]];
  }

  *keys() {
    for (const [name] of this.entries()) yield name;
  }

  *values() {
    for (const [, value] of this.entries()) yield value;
  }

  toString() {
    return this.#pairs.map(([name, value]) => `${encode(name)}=${encode(value)}`).join("&");
  }

  [CUSTOM]() {
    const pairs = this.#pairs.map(([name, value]) => `${inspect(name)} => ${inspect(value)}`);
    return `URLSearchParams {${pairs.length > 0 ? ` ${pairs.join(", ")} ` : ""}}`;
  }
}

/** @param {unknown} name @param {unknown} [value] @returns {(pair: Pair) => boolean} */
function matcher(name, value) {
  const [wantedName, wantedValue] = asPair([name, value]);
  return (pair) => pair[0] === wantedName && (value === undefined || pair[1] === wantedValue);
}

webInterface(URLSearchParams);
Object.defineProperty(URLSearchParams.prototype, Symbol.iterator, {
  value: URLSearchParams.prototype.entries,
  writable: true,
  configurable: true,
});
