// `queueMicrotask`.

import { fail } from "../errors.js";
import { expectType } from "./errors.js";

/** @param {() => void} callback */
async function runAsJob(callback) {
  await undefined;
  try {
    callback();
  } catch (thrown) {
    fail(thrown);
  }
}

/** @param {() => void} callback */
export function queueMicrotask(callback) {
  runAsJob(expectType(callback, "function", "callback"));
}
