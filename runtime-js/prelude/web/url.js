// `URL`, and `require("url")`. The host does all of the parsing.

import { Error, TypeError, defineProperty, host, parse } from "../bridge.js";
import { CUSTOM, inspect } from "../inspect.js";
import { expectArguments, nodeError, webInterface } from "./errors.js";
import * as legacy from "./legacy-url.js";
import { URLSearchParams, follow } from "./search-params.js";

const SETTABLE = [
  "protocol",
  "username",
  "password",
  "host",
  "hostname",
  "port",
  "pathname",
  "search",
  "hash",
];

/** The parts as JSON, if it is a URL. @param {unknown} input @param {unknown} [base] @returns {string | undefined} */
const tryParse = (input, base) =>
  base === undefined ? host("web", "url", `${input}`) : host("web", "url", `${input}`, `${base}`);

/** @param {unknown} input @param {unknown} [base] @returns {Record<string, string>} */
function partsOf(input, base) {
  const json = tryParse(input, base);
  if (json) return parse(json);
  throw Object.assign(nodeError(TypeError, "ERR_INVALID_URL", "Invalid URL"), { input: `${input}` });
}

export class URL {
  #parts;
  /** @type {URLSearchParams | undefined} */
  #params;
  /** The parameters have changed. Catching up only on a read keeps many appends linear. */
  #stale = false;

  /** @param {unknown} input @param {unknown} base */
  constructor(input, base = undefined) {
    expectArguments(arguments, "url");
    this.#parts = partsOf(input, base);
  }

  /** @param {unknown} input @param {unknown} base */
  static canParse(input, base = undefined) {
    expectArguments(arguments, "url");
    return tryParse(input, base) !== undefined;
  }

  /** @param {unknown} input @param {unknown} base */
  static parse(input, base = undefined) {
    expectArguments(arguments, "url");
    return URL.canParse(input, base) ? new URL(input, base) : null;
  }

  #current() {
    if (this.#stale) {
      this.#stale = false;
      this.#set("search", `${this.#params}`);
    }
    return this.#parts;
  }

  /** @param {string} part @param {string} value */
  #set(part, value) {
    const json = host("web", "setUrl", this.#current().href, part, value);
    if (json) this.#parts = parse(json);
  }

  #refreshParams() {
    this.#stale = false;
    if (!this.#params) return;
    follow(this.#params, this.#parts.search, () => {
      this.#stale = true;
    });
  }

  get href() {
    return this.#current().href;
  }

  set href(value) {
    this.#parts = partsOf(value);
    this.#refreshParams();
  }

  get origin() {
    return this.#parts.origin;
  }

  static {
    for (const part of SETTABLE) {
      defineProperty(URL.prototype, part, {
        configurable: true,
        /** @this {URL} */
        get() {
          return this.#current()[part];
        },
        /** @this {URL} */
        set(value) {
          this.#set(part, `${value}`);
          if (part === "search") this.#refreshParams();
        },
      });
    }
  }

  get searchParams() {
    if (!this.#params) {
      this.#params = new URLSearchParams();
      this.#refreshParams();
    }
    return this.#params;
  }

  toString() {
    return this.href;
  }

  toJSON() {
    return this.href;
  }

  [CUSTOM]() {
    return `URL ${inspect(this.#current())}`;
  }
}

webInterface(URL);

export const urlModule = {
  URL,
  URLSearchParams,
  domainToASCII: (/** @type {unknown} */ domain) => host("web", "domain", "ascii", `${domain}`),
  domainToUnicode: (/** @type {unknown} */ domain) => host("web", "domain", "unicode", `${domain}`),
  parse: legacy.parse,
  resolve: legacy.resolve,
  /** @param {any} url @param {unknown} [options] */
  format(url, options) {
    if (!(url instanceof URL)) return legacy.format(typeof url === "string" ? legacy.parse(url) : url);
    if (options) throw new Error("url.format's options are not available; set the URL's parts instead");
    return url.href;
  },
};
