// What a `Buffer` can do, apart from reading and writing numbers.

import { TypeError, Uint8Array, detach, host } from "../bridge.js";
import { CUSTOM } from "../inspect.js";
import { bytesOf, encodingOf, toBytes, toText, wholeCharacters } from "./bytes.js";
import { expectInteger, expectType, nodeError, outOfRange, wrongType } from "./errors.js";

const { min, max, trunc } = Math;
const fillWith = detach(Uint8Array.prototype.fill);

const INSPECTED_BYTES = 50;

/** @param {unknown} value @param {string} name */
export function expectBytes(value, name) {
  if (value instanceof Uint8Array) return value;
  throw wrongType(name, "a Buffer or Uint8Array", value);
}

/** A plain view, as making a Buffer is slower. @param {Uint8Array} bytes @param {number} start @param {number} [end] */
const part = (bytes, start, end) => bytesOf(bytes, "this").subarray(start, end);

/** @param {any} value */
const toInteger = (value) => trunc(+value) || 0;

/** @param {Uint8Array} first @param {Uint8Array} second */
export function compare(first, second) {
  const shared = min(expectBytes(first, "buf1").length, expectBytes(second, "buf2").length);
  for (let i = 0; i < shared; i++) if (first[i] !== second[i]) return first[i] < second[i] ? -1 : 1;
  return Math.sign(first.length - second.length);
}

/** @param {Uint8Array} bytes @param {any} value @param {any} from @param {any} encoding @param {boolean} forward */
function find(bytes, value, from, encoding, forward) {
  if (typeof from === "string") [from, encoding] = [undefined, from];
  let needle = value;
  if (typeof value === "number") needle = Uint8Array.of(value);
  else if (typeof value === "string") needle = toBytes(value, encoding);
  expectBytes(needle, "value");

  let start = Number.isNaN(+from) ? (forward ? 0 : bytes.length) : trunc(+from) + 0;
  if (start < 0) start += bytes.length;
  if (start < 0 && !forward && needle.length > 0) return -1;
  start = min(max(start, 0), bytes.length);
  const step =
    encoding !== undefined && typeof value !== "number" && encodingOf(encoding) === "utf16le" ? 2 : 1;
  // Windows keep the cost in step with the distance searched, as each is copied to the host.
  for (let size = 256; start >= 0 && start <= bytes.length; size *= 2) {
    const first = forward ? start : max(start - size, 0);
    const window = part(bytes, first, (forward ? start + size : start) + needle.length);
    const found = first + +host("web", "find", forward ? "first" : "last", window, needle);
    if (found % step === 0 || needle.length === 0) return found;
    if (Number.isNaN(found)) start += forward ? size + 1 : -size - 1;
    else [start, size] = [found + (forward ? 1 : -1), 128];
  }
  return -1;
}

/** @satisfies {ThisType<Uint8Array> & Record<string | symbol, Function>} */
export const methods = {
  /** @param {unknown} [encoding] @param {unknown} [start] @param {unknown} [end] @returns {string} */
  toString(encoding, start, end) {
    const last = end === undefined ? this.length : max(toInteger(end), 0);
    const bytes = part(this, max(toInteger(start), 0), last);
    return bytes.length > 0 ? toText(bytes, encoding) : "";
  },

  /** @param {any[]} args @returns {string} */
  toLocaleString(...args) {
    return methods.toString.call(this, ...args);
  },

  toJSON() {
    return { type: "Buffer", data: Array.from(this) };
  },

  [CUSTOM]() {
    const shown = toText(part(this, 0, INSPECTED_BYTES), "hex").replace(/..(?!$)/g, "$& ");
    const more = this.length - INSPECTED_BYTES;
    return `<Buffer ${shown}${more > 0 ? ` ... ${more} more byte${more > 1 ? "s" : ""}` : ""}>`;
  },

  /** @param {number} [start] @param {number} [end] @returns {Uint8Array} */
  slice(start, end) {
    return this.subarray(start, end);
  },

  /** @param {Uint8Array} other */
  equals(other) {
    return expectBytes(other, "otherBuffer").length === this.length && compare(this, other) === 0;
  },

  /** @param {Uint8Array} target @param {number} [targetEnd] @param {number} [end] */
  compare(target, targetStart = 0, targetEnd = undefined, start = 0, end = undefined) {
    /** @param {Uint8Array} bytes @param {string} name @param {number} from */
    const range = (bytes, name, from, to = bytes.length) =>
      part(bytes, expectInteger(from, `${name}Start`), expectInteger(to, `${name}End`, 0, bytes.length));
    const theirs = range(expectBytes(target, "target"), "target", targetStart, targetEnd);
    return compare(range(this, "source", start, end), theirs);
  },

  /** @param {Uint8Array} target @param {unknown} [targetStart] @param {unknown} [start] @param {unknown} [end] */
  copy(target, targetStart, start, end) {
    const into = bytesOf(target, "target");
    const [at, from] = [toInteger(targetStart), toInteger(start)];
    const to = end === undefined ? this.length : toInteger(end);
    if (at < 0) throw outOfRange("targetStart", "at least 0", at);
    if (from < 0 || from > this.length) throw outOfRange("sourceStart", `from 0 to ${this.length}`, from);
    if (to < 0) throw outOfRange("sourceEnd", "at least 0", to);
    if (at >= into.length) return 0;
    const bytes = part(this, from, min(to, from + into.length - at));
    into.set(bytes, at);
    return bytes.length;
  },

  /** @param {string} text @param {any} [offset] @param {any} [length] @param {any} [name] */
  write(text, offset, length, name) {
    if (offset === undefined) [offset, length, name] = [0, undefined, undefined];
    else if (typeof offset === "string" && length === undefined) [offset, name] = [0, offset];
    else if (typeof length === "string") [length, name] = [undefined, length];
    const left = this.length - expectInteger(offset, "offset", 0, this.length);
    const room = length === undefined ? left : min(left, expectInteger(length, "length", 0, this.length));
    const encoding = encodingOf(name || "utf8");
    const bytes = toBytes(expectType(text, "string", "string"), encoding);
    let count = encoding === "utf8" ? wholeCharacters(bytes, room) : min(bytes.length, room);
    if (encoding === "utf16le") count -= count % 2;
    this.set(bytes.subarray(0, count), offset);
    return count;
  },

  /** @param {any} value @param {any} [start] @param {any} [end] @param {any} [encoding] @returns {Uint8Array} */
  fill(value, start, end, encoding) {
    let pattern = ArrayBuffer.isView(value) ? bytesOf(value, "value") : undefined;
    if (typeof value === "string") {
      if (start === undefined || typeof start === "string") [start, end, encoding] = [0, undefined, start];
      else if (typeof end === "string") [end, encoding] = [undefined, end];
      pattern = toBytes(value, encoding || "utf8");
    }
    const from = start === undefined ? 0 : expectInteger(start, "offset");
    const to =
      start === undefined || end === undefined ? this.length : expectInteger(end, "end", 0, this.length);
    const span = part(this, from, to);
    if (!pattern || value === "" || span.length === 0) {
      fillWith(span, pattern ? 0 : value);
    } else if (pattern.length === 0) {
      throw nodeError(TypeError, "ERR_INVALID_ARG_VALUE", "The argument 'value' has no bytes to fill with");
    } else {
      span.set(pattern.subarray(0, span.length));
      for (let done = pattern.length; done < span.length; done *= 2) span.copyWithin(done, 0, done);
    }
    return this;
  },

  /** @param {unknown} value @param {unknown} [from] @param {unknown} [encoding] */
  indexOf(value, from, encoding) {
    return find(this, value, from, encoding, true);
  },

  /** @param {unknown} value @param {unknown} [from] @param {unknown} [encoding] */
  lastIndexOf(value, from, encoding) {
    return find(this, value, from, encoding, false);
  },

  /** @param {unknown} value @param {unknown} [from] @param {unknown} [encoding] */
  includes(value, from, encoding) {
    return find(this, value, from, encoding, true) !== -1;
  },
};
