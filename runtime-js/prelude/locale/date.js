// `Date`, with local time in the project's zone.

import { String, TypeError, apply, define, defineProperty, detach } from "../bridge.js";
import { slice } from "./ask.js";
import { FIELDS, NativeDate, compose, fieldOf, getTime, setTime } from "./calendar.js";
import { parseDate } from "./date-parse.js";
import { isUtc, labelAt, offsetAt, toUtc } from "./zone.js";

const { abs, trunc } = Math;
const { construct } = Reflect;
const { isNaN } = Number;
const { toPrimitive } = Symbol;
const { now, prototype, UTC } = NativeDate;
const ordinaryPrimitive = detach(Reflect.get(prototype, toPrimitive));
const padStart = detach(String.prototype.padStart);

/** @param {unknown} value @returns {boolean} */
const isObject = (value) => (typeof value === "object" && value !== null) || typeof value === "function";

/** A year from 0 to 99 is in the 1900s. @param {number} year */
const fullYear = (year) => (year > -1 && year < 100 ? 1900 + trunc(year) : year);

/** The time value that the constructor's one argument stands for. @param {any} value */
function timeOf(value) {
  if (!isObject(value)) return typeof value === "string" ? parseDate(value) : value;
  try {
    return getTime(value);
  } catch {
    // It is not a date, and nothing else tells that for sure.
  }
  const convert = value[toPrimitive];
  const primitive = convert == null ? ordinaryPrimitive(value, "number") : apply(convert, value, ["default"]);
  if (isObject(primitive)) throw new TypeError("Cannot convert object to primitive value");
  return timeOf(primitive);
}

/** @param {any[]} args */
function timeOfFields(args) {
  const fields = [0, 0, 1, 0, 0, 0, 0];
  for (let i = 0; i < args.length && i < 7; i++) fields[i] = +args[i];
  fields[0] = fullYear(fields[0]);
  return toUtc(compose(fields));
}

/** @param {any[]} args */
function Date(...args) {
  if (new.target === undefined) return show(now(), true, true);
  let time = args[0];
  if (args.length === 0) time = now();
  else if (args.length > 1) time = isUtc ? apply(UTC, undefined, args) : timeOfFields(args);
  else if (typeof time !== "number") time = timeOf(time);
  return new.target === Date ? new NativeDate(time) : construct(NativeDate, [time], new.target);
}

defineProperty(Date, "length", { value: 7 });
defineProperty(Date, "prototype", { value: prototype, writable: false });
define(Date, { now, parse: { parse: (/** @type {unknown} */ text) => parseDate(`${text}`) }.parse, UTC });
define(prototype, { constructor: Date });
define(globalThis, { Date });

/**
 * Replaces a method, which stays in use once the zone has turned out to be UTC.
 * @param {string} name
 * @param {(time: number, date: Date, args: any[]) => unknown} local
 */
function replace(name, local) {
  const native = Reflect.get(prototype, name);
  const inUtc = detach(native);
  const getter = {
    /** @this {any} */
    [name]() {
      return isUtc ? inUtc(this) : local(getTime(this), this, []);
    },
  };
  const setter = {
    /** @this {any} @param {any[]} args */
    [name](...args) {
      return isUtc ? apply(native, this, args) : local(getTime(this), this, args);
    },
  };
  const methods = native.length === 0 ? getter : setter;
  defineProperty(methods[name], "length", { value: native.length });
  define(prototype, methods);
}

/** @param {number} time @param {number} field */
const localField = (time, field) => (isNaN(time) ? time : fieldOf(time + offsetAt(time), field));

/** @param {number} first @param {number} most @returns {Parameters<typeof replace>[1]} */
const setFields = (first, most) => (time, date, args) => {
  const values = [+args[0]];
  for (let i = 1; i < args.length && i < most; i++) values[i] = +args[i];
  if (isNaN(time) && first !== 0) return time;
  const local = isNaN(time) ? 0 : time + offsetAt(time);
  const fields = [];
  for (let i = 0; i < 7; i++) {
    fields[i] = i >= first && i - first < values.length ? values[i - first] : fieldOf(local, i);
  }
  return setTime(date, toUtc(compose(fields)));
};

FIELDS.forEach((name, field) => {
  replace(`get${name}`, (time) => localField(time, field));
  if (name !== "Day") replace(`set${name}`, setFields(field, (field < 3 ? 3 : 7) - field));
});
replace("getYear", (time) => localField(time, 0) - 1900);
replace("setYear", (time, date, args) => setFields(0, 1)(time, date, [fullYear(+args[0])]));
replace("getTimezoneOffset", (time) => (isNaN(time) ? time : 0 - trunc(offsetAt(time) / 6e4) || 0));

/** @param {number} number */
const pad = (number, digits = 2) => padStart(`${number}`, digits, "0");
/** @param {string} names @param {number} index */
const pick = (names, index) => slice(names, 3 * index, 3 * index + 3);

/** @param {number} time @param {boolean} withDate @param {boolean} withTime @returns {string} */
function show(time, withDate, withTime) {
  if (isNaN(time)) return "Invalid Date";
  const offset = offsetAt(time);
  const field = (/** @type {number} */ index) => fieldOf(time + offset, index);
  if (withDate) {
    const weekday = pick("SunMonTueWedThuFriSat", field(7));
    const month = pick("JanFebMarAprMayJunJulAugSepOctNovDec", field(1));
    const year = field(0) < 0 ? `-${pad(-field(0), 4)}` : pad(field(0), 4);
    return `${weekday} ${month} ${pad(field(2))} ${year}${withTime ? ` ${show(time, false, true)}` : ""}`;
  }
  const minutes = trunc(offset / 6e4);
  const zone = `${minutes < 0 ? "-" : "+"}${pad(trunc(abs(minutes) / 60))}${pad(abs(minutes) % 60)}`;
  return `${pad(field(3))}:${pad(field(4))}:${pad(field(5))} GMT${zone} (${labelAt(time)})`;
}

define(prototype, {
  toString() {
    return show(getTime(this), true, true);
  },
  toDateString() {
    return show(getTime(this), true, false);
  },
  toTimeString() {
    return show(getTime(this), false, true);
  },
});
