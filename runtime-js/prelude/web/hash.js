// Hashes and HMAC. The host keeps no state, so the input is gathered here and hashed at the end.

import { Error, TypeError, Uint8Array, host } from "../bridge.js";
import { asBuffer } from "./buffer.js";
import { bytesOf, knownEncoding, toBytes, toText } from "./bytes.js";
import { DOMException, expectType, nodeError, wrongType } from "./errors.js";

/** `src/web/hash.rs` has the same names. */
const ALGORITHMS = `md5 ripemd160 sha1 sha224 sha256 sha3-224 sha3-256 sha3-384 sha3-512 sha384 sha512
  sha512-224 sha512-256`.split(/\s+/);

export const getHashes = () => [...ALGORITHMS];

/** Takes OpenSSL's other spellings too, such as "SHA-256" and "RSA-SHA256". @param {string} name */
function algorithmOf(name) {
  const plain = expectType(name, "string", "algorithm")
    .toLowerCase()
    .replace(/^rsa-/, "")
    .replace(/^sha2?-/, "sha")
    .replace(/^(rmd|ripemd-)160$/, "ripemd160")
    .replace("/", "-");
  return ALGORITHMS.includes(plain) ? plain : undefined;
}

/** @param {string} name */
const unsupported = (name) => `Digest method not supported: ${name}; there are ${ALGORITHMS.join(", ")}`;

/** @param {unknown} data @param {unknown} [encoding] */
function inputBytes(data, encoding) {
  if (typeof data === "string") return toBytes(data, knownEncoding(encoding));
  if (ArrayBuffer.isView(data)) return bytesOf(data, "data");
  throw wrongType("data", "a string, Buffer, TypedArray or DataView", data);
}

/** @param {Uint8Array} bytes @param {unknown} encoding */
const output = (bytes, encoding) => (knownEncoding(encoding) ? toText(bytes, encoding) : asBuffer(bytes));

class Hash {
  #algorithm;
  #key;
  /** Undefined once it is digested. @type {Uint8Array | undefined} */
  #gathered = new Uint8Array();
  #length = 0;

  /** @param {string} algorithm @param {Uint8Array[]} key One for an HMAC, else none. */
  constructor(algorithm, ...key) {
    this.#algorithm = algorithm;
    this.#key = key;
  }

  #input() {
    if (!this.#gathered) throw nodeError(Error, "ERR_CRYPTO_HASH_FINALIZED", "Digest already called");
    return this.#gathered;
  }

  /** @param {unknown} data @param {unknown} [encoding] */
  update(data, encoding) {
    let gathered = this.#input();
    const bytes = inputBytes(data, encoding);
    if (this.#length + bytes.length > gathered.length) {
      gathered = new Uint8Array(2 * this.#length + bytes.length);
      gathered.set(this.#input().subarray(0, this.#length));
    }
    gathered.set(bytes, this.#length);
    this.#gathered = gathered;
    this.#length += bytes.length;
    return this;
  }

  copy() {
    return new Hash(this.#algorithm, ...this.#key).update(this.#input().subarray(0, this.#length));
  }

  /** @param {unknown} [encoding] */
  digest(encoding) {
    const bytes = host("web", "hash", this.#algorithm, this.#input().subarray(0, this.#length), ...this.#key);
    this.#gathered = undefined;
    return output(bytes, encoding);
  }
}

/** @param {string} name */
export function createHash(name) {
  const algorithm = algorithmOf(name);
  if (!algorithm) throw new Error(unsupported(name));
  return new Hash(algorithm);
}

/** @param {string} name @param {unknown} key @param {{ encoding?: string }} [options] */
export function createHmac(name, key, options) {
  const algorithm = algorithmOf(name);
  const bytes = typeof key === "string" ? toBytes(key, options?.encoding) : bytesOf(key, "key").slice();
  if (!algorithm) throw nodeError(TypeError, "ERR_CRYPTO_INVALID_DIGEST", unsupported(name));
  return new Hash(algorithm, bytes);
}

/** @param {string} name @param {unknown} data */
export const hash = (name, data, encoding = "hex") => createHash(name).update(data).digest(encoding);

/** `crypto.subtle.digest`. @param {string | { name: string }} algorithm @param {unknown} data */
export async function digest(algorithm, data) {
  const bytes = bytesOf(data, "data");
  const name = typeof algorithm === "object" ? algorithm.name : algorithm;
  if (!/^(SHA-1|SHA3?-(256|384|512))$/i.test(name)) {
    throw new DOMException(`Unrecognized algorithm name: ${name}`, "NotSupportedError");
  }
  return host("web", "hash", `${algorithmOf(name)}`, bytes).buffer;
}
