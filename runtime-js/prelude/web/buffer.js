// `Buffer`: how one is made, and `require("buffer")`.

import { Uint8Array, define, isArray, setPrototypeOf } from "../bridge.js";
import { compare, expectBytes, methods } from "./buffer-methods.js";
import { numberMethods } from "./buffer-numbers.js";
import { bytesOf, knownEncoding, toBytes } from "./bytes.js";
import { expectInteger, expectType, nodeError, outOfRange, wrongType } from "./errors.js";
import { TextDecoder, atob, btoa } from "./text.js";

const MAX_LENGTH = Number.MAX_SAFE_INTEGER;

/** @type {new (...args: any[]) => Uint8Array & typeof methods} */
const Bytes = /** @type {any} */ (class extends Uint8Array {});

/**
 * The old way to make one, which typed arrays' own methods use too.
 * @param {any} value @param {any} [encodingOrOffset] @param {any} [length]
 */
export function Buffer(value, encodingOrOffset, length) {
  if (typeof value !== "number") return from(value, encodingOrOffset, length);
  if (typeof encodingOrOffset === "string") throw wrongType("string", "of type string", value);
  return allocUnsafe(value);
}

/** A Buffer on the same memory. @param {Uint8Array} bytes */
export const asBuffer = (bytes) => new Bytes(bytes.buffer, bytes.byteOffset, bytes.length);

/** @param {any} value @param {any} [encodingOrOffset] @param {any} [length] @returns {Uint8Array} */
function from(value, encodingOrOffset, length) {
  if (typeof value === "string") {
    return asBuffer(toBytes(value, (typeof encodingOrOffset === "string" && encodingOrOffset) || "utf8"));
  }
  if (value instanceof ArrayBuffer) return within(value, +encodingOrOffset || 0, length);
  if (typeof value === "object" && value !== null) {
    const inner = value.valueOf?.();
    if (inner && inner !== value && (typeof inner === "string" || typeof inner === "object")) {
      return from(inner, encodingOrOffset, length);
    }
    if (value.length !== undefined || value.buffer instanceof ArrayBuffer) {
      return typeof value.length === "number" && value.length > 0 ? new Bytes(value) : new Bytes();
    }
    if (value.type === "Buffer" && isArray(value.data)) return new Bytes(value.data);
    const primitive = value[Symbol.toPrimitive]?.("string");
    if (typeof primitive === "string") return from(primitive, encodingOrOffset);
  }
  throw wrongType("value", "a string, Buffer, ArrayBuffer, Array or array-like object", value);
}

/** @param {ArrayBuffer} memory @param {number} offset @param {any} length */
function within(memory, offset, length) {
  const available = memory.byteLength - offset;
  const size = length === undefined ? available : Math.max(+length || 0, 0);
  if (available < 0 || size > available) {
    const name = available < 0 ? "offset" : "length";
    throw nodeError(RangeError, "ERR_BUFFER_OUT_OF_BOUNDS", `"${name}" is outside of buffer bounds`);
  }
  return new Bytes(memory, offset, length === undefined ? undefined : size);
}

/** It is filled with zeros all the same. @param {number} size */
function allocUnsafe(size) {
  if (expectType(size, "number", "size") >= 0 && size <= MAX_LENGTH) return new Bytes(size);
  throw outOfRange("size", `from 0 to ${MAX_LENGTH}`, size);
}

/** @param {number} size @param {unknown} [fill] @param {string} [encoding] */
function alloc(size, fill, encoding) {
  const buffer = allocUnsafe(size);
  return fill === undefined || size === 0
    ? buffer
    : methods.fill.call(buffer, fill, 0, buffer.length, encoding);
}

/** @param {Uint8Array[]} list @param {number} [length] */
function concat(list, length) {
  if (!isArray(list)) throw wrongType("list", "an Array", list);
  if (list.length === 0) return new Bytes();
  const total = list.reduce((sum, part, i) => sum + expectBytes(part, `list[${i}]`).length, 0);
  const whole = new Bytes(length === undefined ? total : expectInteger(length, "length"));
  let at = 0;
  for (const part of list) {
    whole.set(part.length > whole.length - at ? part.subarray(0, whole.length - at) : part, at);
    at = Math.min(at + part.length, whole.length);
  }
  return whole;
}

/** @param {unknown} value @param {unknown} [name] */
function byteLength(value, name) {
  if (typeof value !== "string") return bytesOf(value, "string").length;
  const encoding = knownEncoding(name);
  // Node assumes that these are well formed.
  if (encoding === "hex") return value.length >>> 1;
  if (encoding?.startsWith("base64")) return (value.replace(/(?<!^)=?=$|^=$/, "").length * 3) >>> 2;
  return toBytes(value, encoding).length;
}

/** @param {Uint8Array} view @param {number} offset @param {number} [length] Both count elements. */
function copyBytesFrom(view, offset = 0, length = undefined) {
  const end = expectInteger(offset, "offset") + expectInteger(length ?? view.length, "length");
  return new Bytes(bytesOf(view.subarray(offset, end), "view"));
}

Buffer.prototype = define(Bytes.prototype, { constructor: Buffer });
Object.assign(Buffer.prototype, methods, numberMethods);
Object.assign(setPrototypeOf(Buffer, Uint8Array), {
  poolSize: 8192,
  from,
  of: (/** @type {number[]} */ ...items) => new Bytes(items),
  alloc,
  allocUnsafe,
  allocUnsafeSlow: allocUnsafe,
  byteLength,
  compare,
  concat,
  copyBytesFrom,
  isBuffer: (/** @type {unknown} */ value) => value instanceof Bytes,
  isEncoding: (/** @type {unknown} */ name) => typeof name === "string" && knownEncoding(name) !== undefined,
});

export const bufferModule = {
  Buffer,
  atob,
  btoa,
  kMaxLength: MAX_LENGTH,
  constants: { MAX_LENGTH },
  isAscii: (/** @type {unknown} */ input) => bytesOf(input, "input").every((byte) => byte < 0x80),
  /** @param {unknown} input */
  isUtf8(input) {
    const bytes = bytesOf(input, "input");
    return compare(bytes, toBytes(new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes))) === 0;
  },
};
