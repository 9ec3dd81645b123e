// Errors that carry one of Holdline's codes, and how an uncaught throw ends the run.

import { Error, String, define, detach, host } from "./bridge.js";
import { inspect } from "./inspect.js";

/** A script can give its own errors a `code`, so ours are told apart here. */
const codes = new WeakMap();
const codeOf = WeakMap.prototype.get.bind(codes);
const remember = WeakMap.prototype.set.bind(codes);
const includes = detach(String.prototype.includes);

/** The last name that the script looked for on `tools` and didn't find. */
let missingTool = "";

/** @param {string} name */
export function noteMissingTool(name) {
  missingTool = name;
}

/**
 * @param {string} code
 * @param {string} message
 * @param {Error} error Made earlier, if its stack should point at an earlier call.
 */
export function coded(code, message, error = new Error()) {
  remember(error, code);
  return define(error, { code, message });
}

/**
 * Ends the run at once. The script can't catch this.
 * @param {any} thrown
 */
export function fail(thrown) {
  const code = codeOf(thrown);
  let message = "the script threw a value that can't be shown";
  let stack = "";
  try {
    if (code) message = String(thrown.message);
    else message = thrown instanceof Error ? String(thrown) : `Uncaught ${inspect(thrown)}`;
    stack = String(thrown?.stack ?? "");
  } catch {
    // Its getters threw in turn; the default message stands.
  }
  const blamed = !code && includes(message, "not a function") ? missingTool : "";
  host("throw", code ?? "script_error", message, stack, blamed);
}
