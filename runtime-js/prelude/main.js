// What a sandbox's host calls. For each event: `deliver`, then every pending job, then `idle`.

import { RangeError, detach, host, parse } from "./bridge.js";
import { startClock } from "./confine.js";
import { fail } from "./errors.js";
import { getInput, setInput } from "./input.js";
import { encode } from "./json.js";
import { fireTimer } from "./timers.js";
import { addTool, rejectCall, resolveCall } from "./tools.js";
import { addConversation } from "./transcript.js";
import "./console.js";
import "./random.js";

export { fail };

const { Map } = globalThis;
const set = detach(Map.prototype.set);
const remove = detach(Map.prototype.delete);
const forEach = detach(Map.prototype.forEach);

/** @type {(getInput: () => unknown) => Promise<unknown>} */
let script;
/** The script's result as JSON, once it has returned. @type {string | undefined} */
let output;
/** Rejected promises that nothing has handled yet, with their reasons. */
const unhandled = new Map();

/** True after `deliver` only if the engine threw an error that nothing can catch. */
let cutShort = false;

/** @param {typeof script} compiled */
export function load(compiled) {
  script = compiled;
}

/** @param {string} scopeJson @param {string} inputJson */
async function start(scopeJson, inputJson) {
  const { tools, conversations, dates } = parse(scopeJson);
  for (let i = 0; i < tools.length; i++) addTool(tools[i]);
  for (let i = 0; i < conversations.length; i++) addConversation(conversations[i][0], conversations[i][1]);
  setInput(inputJson, dates);
  startClock();
  try {
    output = encode(await script(getInput), "invalid_output", "output");
  } catch (thrown) {
    fail(thrown);
  }
}

/** @param {string} kind @param {string} first @param {string} second */
export function deliver(kind, first, second) {
  cutShort = true;
  try {
    if (kind === "start") start(first, second);
    else if (kind === "resolve") resolveCall(first, second);
    else if (kind === "reject") rejectCall(first, second);
    else fireTimer(first);
  } catch (thrown) {
    fail(thrown);
  }
  cutShort = false;
}

/** @param {Promise<unknown>} promise @param {unknown} reason @param {boolean} handled */
export function trackRejection(promise, reason, handled) {
  if (handled) remove(unhandled, promise);
  else set(unhandled, promise, reason);
}

export function idle() {
  if (cutShort) fail(new RangeError("the script passed a bound of its engine, such as a string's length"));
  if (output === undefined) return;
  forEach(unhandled, fail);
  host("return", output);
}
