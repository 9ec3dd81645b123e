// Makes all that would read the real clock show the time of the event being delivered.

import { apply, define, defineProperty, detach } from "../bridge.js";
import { intercept } from "./intercept.js";

const RealDate = Date;
const { construct } = Reflect;
const dateToString = detach(Date.prototype.toString);

let time = 0;

/** @param {string} at */
export function setClock(at) {
  time = +at;
}

/** @type {DateConstructor} */
export const StillDate = intercept(RealDate, {
  apply: () => dateToString(new RealDate(time)),
  construct: (_, args, target) =>
    construct(RealDate, args.length > 0 ? args : [time], target === StillDate ? RealDate : target),
});

define(RealDate, { now: () => time });
define(RealDate.prototype, { constructor: StillDate });

/** @param {Function} format Takes a date, and would read the clock if given none. */
const defaultingToNow = (format) =>
  intercept(format, {
    apply: (_, receiver, args) =>
      apply(format, receiver, [args.length > 0 && args[0] !== undefined ? args[0] : time]),
  });

const { prototype } = Intl.DateTimeFormat;
define(prototype, { formatToParts: defaultingToNow(prototype.formatToParts) });

/** A formatter gives the same `format` function each time. */
const wrappers = new WeakMap();
const wrapperOf = WeakMap.prototype.get.bind(wrappers);
const keepWrapper = WeakMap.prototype.set.bind(wrappers);
const getFormat = /** @type {() => Function} */ (Object.getOwnPropertyDescriptor(prototype, "format")?.get);

defineProperty(prototype, "format", {
  get: intercept(getFormat, {
    apply(_, formatter) {
      const format = apply(getFormat, formatter, []);
      if (!wrapperOf(format)) keepWrapper(format, defaultingToNow(format));
      return wrapperOf(format);
    },
  }),
});
