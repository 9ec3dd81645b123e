// `TextEncoder`, `TextDecoder`, `atob` and `btoa`.

import { RangeError, TypeError, Uint8Array, host } from "../bridge.js";
import { bytesOf, joined, toBytes, toText, wholeCharacters } from "./bytes.js";
import { DOMException, expectArguments, expectType, nodeError, webInterface, wrongType } from "./errors.js";

export class TextEncoder {
  get encoding() {
    return "utf-8";
  }

  encode(text = "") {
    return toBytes(`${text}`);
  }

  /** @param {string} text @param {Uint8Array} destination */
  encodeInto(text, destination) {
    const bytes = toBytes(expectType(text, "string", "src"));
    if (!(destination instanceof Uint8Array)) throw wrongType("dest", "a Uint8Array", destination);
    const fitting = bytes.subarray(0, wholeCharacters(bytes, destination.length));
    destination.set(fitting);
    return { read: toText(fitting).length, written: fitting.length };
  }
}

export class TextDecoder {
  /** @type {string} */
  #encoding;
  #fatal;
  #ignoreBOM;
  /** The start of a character that the next chunk will finish. */
  #held = new Uint8Array();
  #begun = false;

  /** @param {{ fatal?: unknown, ignoreBOM?: unknown }} [options] */
  constructor(label = "utf-8", options = {}) {
    this.#encoding = host("web", "encodingName", `${label}`);
    if (!this.#encoding) {
      throw nodeError(RangeError, "ERR_ENCODING_NOT_SUPPORTED", `The "${label}" encoding is not supported`);
    }
    this.#fatal = !!options?.fatal;
    this.#ignoreBOM = !!options?.ignoreBOM;
  }

  get encoding() {
    return this.#encoding;
  }

  get fatal() {
    return this.#fatal;
  }

  get ignoreBOM() {
    return this.#ignoreBOM;
  }

  /** @param {unknown} input @param {{ stream?: unknown }} [options] */
  decode(input = new Uint8Array(), options = {}) {
    const stream = !!options?.stream;
    const given = bytesOf(input, "input");
    const bytes = this.#held.length > 0 ? joined(this.#held, given) : given;
    const atStart = !this.#begun;
    /** @type {string | undefined} */
    const answer = host("web", "decode", this.#encoding, bytes, `${this.#fatal}`, `${stream}`);
    if (answer === undefined) {
      this.#held = new Uint8Array();
      this.#begun = false;
      const message = `The encoded data was not valid for encoding ${this.#encoding}`;
      throw nodeError(TypeError, "ERR_ENCODING_INVALID_ENCODED_DATA", message);
    }
    const comma = answer.indexOf(",");
    const text = answer.slice(comma + 1);
    this.#held = bytes.slice(bytes.length - +answer.slice(0, comma));
    this.#begun = stream && (!atStart || text !== "");
    const hasMark = atStart && text[0] === "\ufeff" && this.#encoding.startsWith("utf-");
    return hasMark && !this.#ignoreBOM ? text.slice(1) : text;
  }
}

webInterface(TextEncoder);
webInterface(TextDecoder);

export const { atob, btoa } = {
  /** @param {unknown} data */
  atob(data) {
    expectArguments(arguments, "data");
    const bytes = host("web", "atob", `${data}`);
    if (!bytes) throw new DOMException("The string is not valid base64", "InvalidCharacterError");
    return toText(bytes, "latin1");
  },

  /** @param {unknown} data */
  btoa(data) {
    expectArguments(arguments, "data");
    const text = `${data}`;
    if (/[\u0100-\uffff]/.test(text)) {
      const advice = 'btoa takes only Latin-1; for any text, use Buffer.from(text).toString("base64")';
      throw new DOMException(advice, "InvalidCharacterError");
    }
    return toText(toBytes(text, "latin1"), "base64");
  },
};
