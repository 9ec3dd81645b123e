// The locale-aware methods of dates, numbers, strings and arrays.

import { TypeError, apply, define, detach, parse, table } from "../bridge.js";
import { ask, recall } from "./ask.js";
import { getTime } from "./calendar.js";
import { orderFor } from "./collator.js";
import { DateTimeFormat } from "./date-format.js";
import { NumberFormat } from "./number-format.js";
import { oneOf, tagsOf } from "./options.js";

const { Object } = globalThis;
const { floor } = Math;
const { isNaN } = Number;

/** The languages whose rules for case are not the default ones. */
const OWN_CASE = oneOf("az el lt tr");

/**
 * Keeps what is made with no options, since a loop would make it again each time round.
 * @template T
 * @param {(locales: unknown, options: unknown) => T} make
 * @returns {typeof make}
 */
function reusing(make) {
  /** @type {Record<string, T>} */
  const byLocale = table();
  /** @type {T} */
  let plain;
  return (locales, options) => {
    if (options !== undefined) return make(locales, options);
    if (typeof locales === "string") {
      byLocale[locales] ??= make(locales, options);
      return byLocale[locales];
    }
    if (locales !== undefined) return make(locales, options);
    plain ??= make(locales, options);
    return plain;
  };
}

/** @param {unknown} receiver @param {string} method */
function present(receiver, method) {
  if (receiver === undefined || receiver === null)
    throw new TypeError(`${method} called on null or undefined`);
  return receiver;
}

for (const [name, needs, defaults] of /** @type {const} */ ([
  ["toLocaleString", "any", "yMdhms"],
  ["toLocaleDateString", "date", "yMd"],
  ["toLocaleTimeString", "time", "hms"],
])) {
  const owner = `Date.prototype.${name}`;
  const formatter = reusing(
    (locales, options) => new DateTimeFormat(owner, locales, options, needs, defaults),
  );
  define(Date.prototype, {
    [name](locales = undefined, options = undefined) {
      const time = getTime(this);
      return isNaN(time) ? "Invalid Date" : formatter(locales, options).format(time);
    },
  });
}

for (const { name, prototype } of [Number, BigInt]) {
  const unwrap = detach(prototype.valueOf);
  const owner = `${name}.prototype.toLocaleString`;
  const formatter = reusing((locales, options) => new NumberFormat(owner, locales, options));
  define(prototype, {
    toLocaleString(locales = undefined, options = undefined) {
      const value = unwrap(this);
      return formatter(locales, options).format(value);
    },
  });
}

const COMPARE = "String.prototype.localeCompare";
const order = reusing((locales, options) => orderFor(COMPARE, locales, options));
define(String.prototype, {
  /** @param {unknown} other */
  localeCompare(other, locales = undefined, options = undefined) {
    const left = typeof this === "string" ? this : `${present(this, COMPARE)}`;
    const right = `${other}`;
    return order(locales, options).compare(left, right);
  },
});

for (const [name, kind, native] of /** @type {const} */ ([
  ["toLocaleUpperCase", "upper", detach(String.prototype.toUpperCase)],
  ["toLocaleLowerCase", "lower", detach(String.prototype.toLowerCase)],
])) {
  define(String.prototype, {
    [name](locales = undefined) {
      const text = `${present(this, `String.prototype.${name}`)}`;
      const tags = tagsOf(locales);
      const language = tags.length > 0 && parse(recall("canonical", [tags[0]]))[0].split("-")[0];
      return language in OWN_CASE ? ask("changeCase", [language, kind, text]) : native(text);
    },
  });
}

/** @param {any} list @param {number} length @param {unknown} locales @param {unknown} options */
function joinItems(list, length, locales, options) {
  let text = "";
  for (let i = 0; i < length; i++) {
    const item = list[i];
    if (i > 0) text += ",";
    if (item !== undefined && item !== null) text += `${item.toLocaleString(locales, options)}`;
  }
  return text;
}

define(Array.prototype, {
  toLocaleString(locales = undefined, options = undefined) {
    const list = Object(present(this, "Array.prototype.toLocaleString"));
    return joinItems(list, floor(+list.length), locales, options);
  },
});

const typedArray = Object.getPrototypeOf(Uint8Array.prototype);
const checkTyped = detach(typedArray.keys);
const typedLength = /** @type {Function} */ (Object.getOwnPropertyDescriptor(typedArray, "length")?.get);
define(typedArray, {
  toLocaleString(locales = undefined, options = undefined) {
    checkTyped(this);
    return joinItems(this, apply(typedLength, this, []), locales, options);
  },
});
