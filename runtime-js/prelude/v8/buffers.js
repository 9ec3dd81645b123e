// V8 grows a resizable buffer without asking the worker's allocator, so only the kernel's cap on
// the process stops it. V8 then throws, and a script must not be able to catch a breach.

import { String, apply, define, detach, host } from "../bridge.js";
import { intercept } from "./intercept.js";

const endsWith = detach(String.prototype.endsWith);

define(ArrayBuffer.prototype, {
  resize: intercept(ArrayBuffer.prototype.resize, {
    apply(resize, buffer, args) {
      try {
        return apply(resize, buffer, args);
      } catch (/** @type {any} */ error) {
        if (typeof error?.message === "string" && endsWith(error.message, "resize: Out of memory")) {
          host("outOfMemory");
        }
        throw error;
      }
    },
  }),
});
