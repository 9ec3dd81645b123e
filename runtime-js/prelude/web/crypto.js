// The global `crypto`, and `require("crypto")`.

import { RangeError } from "../bridge.js";
import { randomBytes } from "../random.js";
import { asBuffer } from "./buffer.js";
import { bytesOf, toText } from "./bytes.js";
import { DOMException, expectInteger, expectType, nodeError, outOfRange, wrongType } from "./errors.js";
import { createHash, createHmac, digest, getHashes, hash } from "./hash.js";
import { queueMicrotask } from "./microtask.js";

const MAX_RANDOM_VALUES = 65536;
const RANDOM_INT_RANGE = 2 ** 48;

/** @param {any} array */
function getRandomValues(array) {
  if (!ArrayBuffer.isView(array) || !/int/i.test(Reflect.get(array, Symbol.toStringTag))) {
    throw new DOMException("getRandomValues takes a typed array of integers", "TypeMismatchError");
  }
  if (array.byteLength > MAX_RANDOM_VALUES) {
    throw new DOMException(`getRandomValues fills at most ${MAX_RANDOM_VALUES} bytes`, "QuotaExceededError");
  }
  return randomFillSync(array);
}

function randomUUID() {
  const bytes = randomBytes(16);
  bytes[6] = (bytes[6] & 0x0f) | 0x40;
  bytes[8] = (bytes[8] & 0x3f) | 0x80;
  return toText(bytes, "hex").replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

/** @param {any} target @param {number} offset @param {number} [count] Both count elements. */
function randomFillSync(target, offset = 0, count = undefined) {
  const bytes = bytesOf(target, "buffer");
  const width = target.BYTES_PER_ELEMENT ?? 1;
  const left = bytes.length / width - expectInteger(offset, "offset", 0, bytes.length / width);
  bytes.set(randomBytes(expectInteger(count ?? left, "size", 0, left) * width), offset * width);
  return target;
}

/** Node's functions answer through a callback if they are given one. @param {unknown} value @param {any} callback */
function answer(value, callback) {
  if (callback === undefined) return value;
  expectType(callback, "function", "callback");
  queueMicrotask(() => callback(null, value));
}

/** @param {any[]} args `[min,] max[, callback]` */
function randomInt(...args) {
  const [min, max, callback] = args[1] === undefined || typeof args[1] === "function" ? [0, ...args] : args;
  if (!Number.isSafeInteger(min)) throw wrongType("min", "a safe integer", min);
  if (!Number.isSafeInteger(max)) throw wrongType("max", "a safe integer", max);
  const range = max - min;
  if (range <= 0 || range >= RANDOM_INT_RANGE) throw outOfRange("max - min", "from 1 to 2 ** 48 - 1", range);
  for (;;) {
    const drawn = randomBytes(6).reduce((sum, byte) => sum * 256 + byte, 0);
    // The last, partial stretch would favour small numbers.
    if (drawn < RANDOM_INT_RANGE - (RANDOM_INT_RANGE % range)) return answer(min + (drawn % range), callback);
  }
}

/** @param {unknown} first @param {unknown} second */
function timingSafeEqual(first, second) {
  const [a, b] = [bytesOf(first, "buf1"), bytesOf(second, "buf2")];
  if (a.length !== b.length) {
    const message = "Input buffers must have the same byte length";
    throw nodeError(RangeError, "ERR_CRYPTO_TIMING_SAFE_EQUAL_LENGTH", message);
  }
  let difference = 0;
  for (let i = 0; i < a.length; i++) difference |= a[i] ^ b[i];
  return difference === 0;
}

export const crypto = { getRandomValues, randomUUID, subtle: { digest } };

export const cryptoModule = {
  ...crypto,
  webcrypto: crypto,
  createHash,
  createHmac,
  getHashes,
  hash,
  randomFillSync,
  randomInt,
  timingSafeEqual,
  /** @param {number} size @param {unknown} [callback] */
  randomBytes(size, callback) {
    const length = expectInteger(Math.floor(expectType(size, "number", "size")), "size", 0, 2 ** 31 - 1);
    return answer(asBuffer(randomBytes(length)), callback);
  },
};
