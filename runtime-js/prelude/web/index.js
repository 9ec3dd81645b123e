// The globals that scripts written for Node or a browser expect, and what `require` gives.

import { define, table } from "../bridge.js";
import { Buffer, bufferModule } from "./buffer.js";
import { structuredClone } from "./clone.js";
import { crypto, cryptoModule } from "./crypto.js";
import { DOMException } from "./errors.js";
import { queueMicrotask } from "./microtask.js";
import { URLSearchParams } from "./search-params.js";
import { TextDecoder, TextEncoder, atob, btoa } from "./text.js";
import { URL, urlModule } from "./url.js";

define(globalThis, {
  Buffer,
  DOMException,
  TextDecoder,
  TextEncoder,
  URL,
  URLSearchParams,
  atob,
  btoa,
  crypto,
  queueMicrotask,
  structuredClone,
});

/** @type {Record<string, object>} */
export const modules = table();

for (const [name, module] of Object.entries({ buffer: bufferModule, crypto: cryptoModule, url: urlModule })) {
  modules[name] = modules[`node:${name}`] = module;
}
