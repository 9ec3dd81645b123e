// QuickJS ignores locales and options, and a wrong answer is worse than none.

import { Error, define } from "../bridge.js";

/** @type {[object, string[]][]} */
const LOCALE_METHODS = [
  [Date.prototype, ["toLocaleString", "toLocaleDateString", "toLocaleTimeString"]],
  [Number.prototype, ["toLocaleString"]],
  [BigInt.prototype, ["toLocaleString"]],
  [String.prototype, ["localeCompare", "toLocaleLowerCase", "toLocaleUpperCase"]],
];

for (const [prototype, names] of LOCALE_METHODS) {
  for (const name of names) {
    define(prototype, {
      [name]() {
        throw new Error(`${name} is not available: this sandbox has no locale data`);
      },
    });
  }
}
