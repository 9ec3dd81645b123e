// Between text and bytes, in each of Node's encodings.

import { TypeError, Uint8Array, apply, host, table } from "../bridge.js";
import { nodeError, wrongType } from "./errors.js";

/** @type {Record<string, string>} */
const ENCODINGS = table();
for (const names of [
  ["utf8", "utf-8"],
  ["utf16le", "utf-16le", "ucs2", "ucs-2"],
  ["latin1", "binary"],
  ["ascii"],
  ["hex"],
  ["base64"],
  ["base64url"],
]) {
  for (const name of names) ENCODINGS[name] = names[0];
}

/** As many arguments as one call can safely take. */
const CHUNK = 8192;

/** @param {unknown} name @returns {string | undefined} */
export const knownEncoding = (name) => ENCODINGS[`${name}`.toLowerCase()];

/** @param {unknown} name */
export function encodingOf(name = "utf8") {
  const encoding = knownEncoding(name);
  if (!encoding) throw nodeError(TypeError, "ERR_UNKNOWN_ENCODING", `Unknown encoding: ${name}`);
  return encoding;
}

// Half a surrogate pair can't reach the host, so encodings that keep one are done here.

/** @param {string} text @param {unknown} [name] @returns {Uint8Array} */
export function toBytes(text, name) {
  const encoding = encodingOf(name);
  const wide = encoding === "utf16le";
  if (!wide && encoding !== "latin1" && encoding !== "ascii") return host("web", "toBytes", encoding, text);
  const units = new (wide ? Uint16Array : Uint8Array)(text.length);
  for (let i = 0; i < text.length; i++) units[i] = text.charCodeAt(i);
  return new Uint8Array(units.buffer);
}

/** @param {Uint8Array} bytes @param {unknown} [name] @returns {string} */
export function toText(bytes, name) {
  const encoding = encodingOf(name);
  if (encoding !== "utf16le") return host("web", "toText", encoding, bytes);
  const units = new Uint16Array(new Uint8Array(bytes).buffer, 0, bytes.length >>> 1);
  let text = "";
  for (let at = 0; at < units.length; at += CHUNK) {
    text += apply(String.fromCharCode, undefined, units.subarray(at, at + CHUNK));
  }
  return text;
}

/** The same memory, as bytes. @param {unknown} source @param {string} name */
export function bytesOf(source, name) {
  if (ArrayBuffer.isView(source)) return new Uint8Array(source.buffer, source.byteOffset, source.byteLength);
  if (source instanceof ArrayBuffer) return new Uint8Array(source);
  throw wrongType(name, "an ArrayBuffer, Buffer, TypedArray or DataView", source);
}

/** @param {Uint8Array} first @param {Uint8Array} second */
export function joined(first, second) {
  const both = new Uint8Array(first.length + second.length);
  both.set(first);
  both.set(second, first.length);
  return both;
}

/** The most bytes of UTF-8, up to `room`, that end between characters. @param {Uint8Array} bytes @param {number} room */
export function wholeCharacters(bytes, room) {
  let length = Math.min(bytes.length, room);
  while ((bytes[length] & 0xc0) === 0x80) length--;
  return length;
}
