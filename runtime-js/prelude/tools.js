// `tools`: each call is a command to the host, and a promise that a later event settles.

import {
  Error,
  Promise,
  Proxy,
  define,
  defineProperty,
  host,
  parse,
  setPrototypeOf,
  table,
} from "./bridge.js";
import { coded, noteMissingTool } from "./errors.js";
import { encode } from "./json.js";

/**
 * `site` is made at the call, so that a rejection points at the script's own line.
 * @type {Record<string, { resolve(value: unknown): void, reject(error: Error): void, site: Error }>}
 */
const unsettled = table();
let lastCall = 0;

/** @type {Record<string, Function>} */
const tools = {};
define(globalThis, { tools });

// An absent tool must stay `undefined`, yet a run that fails on calling one is told its name.
setPrototypeOf(
  tools,
  new Proxy(
    {},
    setPrototypeOf(
      {
        /** @param {any} inherited @param {string | symbol} name */
        get(inherited, name) {
          if (typeof name === "string" && name !== "then" && !(name in inherited)) noteMissingTool(name);
          return inherited[name];
        },
      },
      null,
    ),
  ),
);

/**
 * @param {object} tool
 * @param {string} tool.name
 * @param {boolean} tool.listed False for a second name of a listed tool.
 * @param {string} tool.invalid The error code for an argument that isn't JSON.
 */
export function addTool({ name, listed, invalid }) {
  const value = (input = {}) => {
    const site = new Error();
    return new Promise((resolve, reject) => {
      const json = encode(input, invalid, "input");
      unsettled[++lastCall] = { resolve, reject, site };
      host("call", lastCall, name, json);
    });
  };
  defineProperty(tools, name, { value, enumerable: listed, writable: true, configurable: true });
}

/** @param {string} id */
function take(id) {
  const call = unsettled[id];
  delete unsettled[id];
  return call;
}

/** @param {string} id @param {string} json */
export function resolveCall(id, json) {
  take(id).resolve(parse(json));
}

/** @param {string} id @param {string} json */
export function rejectCall(id, json) {
  const { code, message, status } = setPrototypeOf(parse(json), null);
  const { reject, site } = take(id);
  reject(coded(code, message, status ? define(site, { status }) : site));
}
