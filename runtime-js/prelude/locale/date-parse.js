// `Date.parse`. Beyond ISO 8601 the standard leaves it open, so this accepts what V8 does.

import { detach } from "../bridge.js";
import { slice } from "./ask.js";
import { NativeDate, compose } from "./calendar.js";
import { MAX_TIME, toUtc } from "./zone.js";

const exec = detach(RegExp.prototype.exec);
const toLowerCase = detach(String.prototype.toLowerCase);
const nativeParse = NativeDate.parse;
const { abs, floor } = Math;

/** What `toISOString` gives: by far the commonest, and QuickJS reads it faster. */
const PLAIN =
  /^\d{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01])(?:T(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{3})?Z)?$/;
const ISO_DATE =
  /^(?!-000000)([+-]\d{6}|\d{4})(?!\d)(?:-(0[1-9]|1[0-2])(?!\d)(?:-(0[1-9]|[12]\d|3[01])(?!\d))?)?/;
const ISO_TIME = /^T(\d\d):(\d\d)(?::(\d\d)(?:\.(\d+))?)?(?:(Z)|([+-])([01]\d|2[0-3]):?([0-5]\d))?$/i;
/** A number, a word, or any other character. */
const TOKEN = /(\d+)|([^\0-@\s]+)|\s+|./y;

/** @param {string} names @param {(index: number) => number} value @returns {Record<string, number>} */
const numbered = (names, value) =>
  Object.setPrototypeOf(Object.fromEntries(names.split(" ").map((name, i) => [name, value(i)])), null);
const MONTHS = numbered("jan feb mar apr may jun jul aug sep oct nov dec", (i) => i + 1);
const ZONES = numbered("z ut utc gmt edt est cdt cst mdt mst pdt pst", (i) =>
  i < 4 ? 0 : -240 - 60 * floor((i - 3) / 2),
);

/** @param {string} fraction */
const milliseconds = (fraction) => +slice(`${fraction}00`, 0, 3);

/**
 * @param {number[]} date The year, month and day.
 * @param {number[]} time
 * @param {number | undefined} offset In minutes, or none for local time.
 */
function finish(date, time, offset) {
  const { 0: hour = 0, 1: minute = 0, 2: second = 0, 3: rest = 0 } = time;
  const isTime =
    hour < 24 ? minute < 60 && second < 60 && rest < 1000 : hour === 24 && !(minute + second + rest);
  if (!isTime || date[1] < 1 || date[1] > 12 || date[2] < 1 || date[2] > 31) return NaN;
  const local = compose([date[0], date[1] - 1, date[2], hour, minute, second, rest]);
  const utc = offset === undefined ? toUtc(local) : local - offset * 6e4;
  return abs(utc) <= MAX_TIME ? utc : NaN;
}

/** @param {string} text @returns {number} */
export function parseDate(text) {
  if (exec(PLAIN, text)) return nativeParse(text);
  const iso = exec(ISO_DATE, text);
  if (!iso) return new LooseDate(text, []).read();
  const date = [+iso[1], +(iso[2] ?? 1), +(iso[3] ?? 1)];
  const rest = slice(text, iso[0].length);
  if (rest === "") return finish(date, [], 0);
  if (!exec(/^t(?![^\0-@\s])/i, rest)) {
    date.length = iso[3] ? 3 : iso[2] ? 2 : 1;
    return new LooseDate(!iso[3] && rest[0] === "-" ? slice(rest, 1) : rest, date).read();
  }
  const time = exec(ISO_TIME, rest);
  if (!time) return NaN;
  const offset = time[5] ? 0 : time[6] && (time[6] === "-" ? -1 : 1) * (time[7] * 60 + +time[8]);
  return finish(date, [+time[1], +time[2], +(time[3] ?? 0), milliseconds(time[4] ?? "")], offset);
}

/** Sorts the numbers and words of a text into a date, a time and a zone. */
class LooseDate {
  /** @param {string} text @param {number[]} date What has been read of the date so far. */
  constructor(text, date) {
    this.text = text;
    this.at = 0;
    this.date = date;
    this.hasNumber = date.length > 0;
    this.month = 0;
    /** @type {number[]} */
    this.time = [];
    /** 0 for AM and 12 for PM. @type {number | undefined} */
    this.halfDay = undefined;
    /** @type {number | undefined} */
    this.offset = undefined;
    /** The sign of an offset whose minutes are still to come. */
    this.offsetSign = 0;
  }

  /** @param {RegExp} sticky @returns {string[] | null} */
  take(sticky) {
    sticky.lastIndex = this.at;
    const match = exec(sticky, this.text);
    if (match) this.at = sticky.lastIndex;
    return match;
  }

  /** @param {string} character */
  skip(character) {
    return this.text[this.at] === character && ++this.at > 0;
  }

  read() {
    for (let token = this.take(TOKEN); token; token = this.take(TOKEN)) {
      const isValid = token[1]
        ? this.number(+token[1])
        : token[2]
          ? this.word(token[2])
          : this.mark(token[0]);
      if (!isValid) return NaN;
    }
    if (this.date.length === 0 || this.date.length > 3 || this.time.length > 4) return NaN;
    const { 0: a, 1: b = 1, 2: c = 1 } = this.date;
    const isYearFirst = a < 1 || a > 31;
    let date = isYearFirst ? [a, b, c] : [c, a, b];
    if (this.month) date = isYearFirst ? [a, this.month, b] : [b, this.month, a];
    if (date[0] >= 0 && date[0] < 100) date[0] += date[0] < 50 ? 2000 : 1900;
    if (this.halfDay !== undefined) {
      if (this.time[0] > 12) return NaN;
      this.time[0] = (this.time[0] % 12) + this.halfDay;
    }
    return finish(date, this.time, this.offset);
  }

  /** @param {number} number */
  number(number) {
    const { date, time } = this;
    const fitsTime = time.length > 0 && time.length < 4 && number < (time.length === 3 ? 1000 : 60);
    this.hasNumber = true;
    if (this.skip(":")) {
      time[time.length] = number;
      if (!this.skip(":")) this.skip(".");
      else if (time.length === 1) time[1] = 0;
      else return false;
    } else if (this.skip(".") && fitsTime) {
      const fraction = this.take(/\d+/y);
      if (!fraction) return false;
      time[time.length] = number;
      if (time.length < 4) time[time.length] = milliseconds(fraction[0]);
      time.length = 4;
    } else if (this.offsetSign && number < 60) {
      this.offset = (this.offset ?? 0) + this.offsetSign * number;
      this.offsetSign = 0;
    } else if (fitsTime) {
      time[time.length] = number;
      time.length = 4;
      return this.take(/(?=$|[\s+-]|z(?![^\0-@\s]))/iy) !== null;
    } else {
      date[date.length] = number;
      this.skip("-");
    }
    return date.length <= 3 && time.length <= 4;
  }

  /** @param {string} text */
  word(text) {
    const word = toLowerCase(text);
    if ((word === "am" || word === "pm") && this.time.length > 0) {
      this.halfDay = word === "am" ? 0 : 12;
    } else if (slice(word, 0, 3) in MONTHS) {
      this.month = MONTHS[slice(word, 0, 3)];
      this.skip("-");
    } else if (word in ZONES && this.hasNumber) {
      this.offset = ZONES[word];
      this.offsetSign = 0;
    } else {
      // Other words, such as a weekday, may only come first.
      return !this.hasNumber && !this.take(/\d/y);
    }
    return true;
  }

  /** @param {string} mark */
  mark(mark) {
    const isSign = mark === "+" || mark === "-";
    if (isSign && ((this.offset === 0 && !this.offsetSign) || this.time.length > 0)) {
      const sign = mark === "-" ? -1 : 1;
      const digits = this.take(/\d+/y)?.[0] ?? "";
      const hasColon = this.text[this.at] === ":";
      const isHours = hasColon || digits.length <= 2;
      this.offset = sign * (isHours ? +digits * 60 : floor(+digits / 100) * 60 + (+digits % 100));
      this.offsetSign = hasColon ? sign : 0;
      this.hasNumber = true;
      return hasColon || (digits.length >= 1 && digits.length <= 4);
    }
    for (let depth = mark === "(" ? 1 : 0; depth > 0 && this.at < this.text.length; this.at++) {
      if (this.text[this.at] === "(") depth++;
      else if (this.text[this.at] === ")") depth--;
    }
    return !(this.hasNumber && (isSign || mark === ")"));
  }
}
