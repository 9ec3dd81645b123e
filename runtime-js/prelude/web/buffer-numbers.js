// A `Buffer`'s `readUInt8`, `writeDoubleBE`, `swap16` and their kin.

import { RangeError } from "../bridge.js";
import { expectInteger, expectType, nodeError, outOfRange } from "./errors.js";

/** @type {Record<string, (this: Uint8Array, ...args: any[]) => unknown>} */
export const numberMethods = {};

/** @param {Uint8Array} bytes @param {number} offset @param {number} size */
function checked(bytes, offset, size) {
  if (Math.floor(expectType(offset, "number", "offset")) === offset && bytes.length < size) {
    throw nodeError(RangeError, "ERR_BUFFER_OUT_OF_BOUNDS", "Attempt to access memory outside buffer bounds");
  }
  return expectInteger(offset, "offset", 0, bytes.length - size);
}

/** @param {Uint8Array} bytes @param {number} offset @param {number} size @returns {any} */
const view = (bytes, offset, size) =>
  new DataView(bytes.buffer, bytes.byteOffset + checked(bytes, offset, size), size);

/** @param {number | bigint} value @param {number} size @param {boolean} signed */
function expectFit(value, size, signed) {
  const limit = 2 ** (size * 8 - (signed ? 1 : 0));
  const start = signed ? -limit : 0;
  const [least, largest] = size === 8 ? [BigInt(start), BigInt(limit) - 1n] : [start, limit - 1];
  if (value > largest || value < least) throw outOfRange("value", `from ${least} to ${largest}`, value);
}

/** @param {Uint8Array} bytes @param {number} offset @param {number} size @param {boolean} signed @param {boolean} little */
function readInteger(bytes, offset, size, signed, little) {
  checked(bytes, offset, size);
  let value = 0;
  for (let i = 0; i < size; i++) value = value * 256 + bytes[offset + (little ? size - 1 - i : i)];
  return signed && value >= 2 ** (size * 8 - 1) ? value - 2 ** (size * 8) : value;
}

/** @param {Uint8Array} bytes @param {number} value @param {number} offset @param {number} size @param {boolean} signed @param {boolean} little */
function writeInteger(bytes, value, offset, size, signed, little) {
  expectFit(value, size, signed);
  checked(bytes, offset, size);
  for (let i = 0, rest = Math.trunc(value); i < size; i++, rest = Math.floor(rest / 256)) {
    bytes[offset + (little ? i : size - 1 - i)] = rest;
  }
  return offset + size;
}

/** @param {string} name @param {typeof numberMethods} pair */
function add(name, { read, write }) {
  for (const spelling of [name, name.replace("UInt", "Uint")]) {
    numberMethods[`read${spelling}`] = read;
    numberMethods[`write${spelling}`] = write;
  }
}

/** @param {string} name @param {boolean} signed @param {boolean} little @param {number} [size] Else an argument. */
function addInteger(name, signed, little, size) {
  const sizeFrom = (/** @type {unknown} */ given) => size ?? expectInteger(given, "byteLength", 1, 6);
  const start = size && 0;
  add(name, {
    read(offset = start, given = undefined) {
      return readInteger(this, expectType(offset, "number", "offset"), sizeFrom(given), signed, little);
    },
    write(value, offset = start, given = undefined) {
      return writeInteger(this, +value, offset, sizeFrom(given), signed, little);
    },
  });
}

/** @param {string} name @param {string} type As `DataView` has it. @param {boolean} little @param {number} size */
function addViewed(name, type, little, size) {
  add(name, {
    read(offset = 0) {
      return view(this, offset, size)[`get${type}`](0, little);
    },
    write(value, offset = 0) {
      if (type.startsWith("Big")) expectFit(value, size, type === "BigInt64");
      view(this, offset, size)[`set${type}`](0, value, little);
      return offset + size;
    },
  });
}

for (const order of ["LE", "BE"]) {
  const little = order === "LE";
  for (const kind of ["Int", "UInt"]) {
    addInteger(`${kind}8`, kind === "Int", little, 1);
    addInteger(`${kind}16${order}`, kind === "Int", little, 2);
    addInteger(`${kind}32${order}`, kind === "Int", little, 4);
    addInteger(`${kind}${order}`, kind === "Int", little);
  }
  addViewed(`BigInt64${order}`, "BigInt64", little, 8);
  addViewed(`BigUInt64${order}`, "BigUint64", little, 8);
  addViewed(`Float${order}`, "Float32", little, 4);
  addViewed(`Double${order}`, "Float64", little, 8);
}

for (const size of [2, 4, 8]) {
  numberMethods[`swap${size * 8}`] = function () {
    if (this.length % size !== 0) {
      const message = `Buffer size must be a multiple of ${size * 8}-bits`;
      throw nodeError(RangeError, "ERR_INVALID_BUFFER_SIZE", message);
    }
    for (let at = 0; at < this.length; at += size) {
      for (let i = at, j = at + size - 1; i < j; i++, j--) [this[i], this[j]] = [this[j], this[i]];
    }
    return this;
  };
}
