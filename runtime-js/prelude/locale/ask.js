// Questions for the host, which is `locale/src/lib.rs`. Every answer is journaled, so ask once.

import { Error, RangeError, detach, host, parse, stringify, table } from "../bridge.js";

export const slice = detach(String.prototype.slice);

/** @param {string} what @returns {never} */
export function unsupported(what) {
  throw new Error(`${what} is not supported in the WASM sandbox; set \`runtime: v8\` on this tool`);
}

/** @param {string} request @param {unknown} details @returns {string} */
export function ask(request, details) {
  const answer = host("locale", `{"${request}":${stringify(details)}}`);
  const text = slice(answer, 1);
  if (answer[0] === "=") return text;
  if (answer[0] === "!") throw new RangeError(text);
  return unsupported(text);
}

/** @type {Record<string, string>} */
const answers = table();

/** For questions that a script may put again and again. @param {string} request @param {unknown} details */
export function recall(request, details) {
  const key = request + stringify(details);
  answers[key] ??= ask(request, details);
  return answers[key];
}

/** @param {string} request @param {unknown} format @param {unknown} value */
export function askParts(request, format, value) {
  /** @type {[string, string][]} */
  const parts = parse(ask(request, [format, value, "parts"]));
  return parts.map(([type, value]) => ({ type, value }));
}
