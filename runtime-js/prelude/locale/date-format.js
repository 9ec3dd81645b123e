// The work of `Intl.DateTimeFormat`: options become a skeleton, for which the host finds a pattern.

import { RangeError, TypeError, keys } from "../bridge.js";
import { ask, askParts, recall, unsupported } from "./ask.js";
import { NativeDate } from "./calendar.js";
import { Locale, Options, inRange, oneOf, tagsOf } from "./options.js";
import { MAX_TIME } from "./zone.js";

const { abs, trunc } = Math;
const { now } = NativeDate;

const HOUR_CYCLES = oneOf("h11 h12 h23 h24");
const STYLES = oneOf("full long medium short");
const MATCHERS = oneOf("basic,best fit", ",");

/** @param {string} letter */
const words = (letter) => ({ short: letter, long: letter.repeat(4), narrow: letter.repeat(5) });
/** @param {string} letter */
const figures = (letter) => ({ numeric: letter, "2-digit": letter + letter });

/** Each option's values with their skeletons, and the letters that show it in a pattern. */
const COMPONENTS = /** @type {[string, Record<string, string>, RegExp][]} */ ([
  ["weekday", words("E"), /E+|c{3,}/g],
  ["era", { ...words("G"), short: "GGG" }, /G{3,}/g],
  ["year", figures("y"), /y+/g],
  ["month", { ...figures("M"), ...words("M"), short: "MMM" }, /M+|L+/g],
  ["day", figures("d"), /d+/g],
  ["dayPeriod", words("B"), /[Bb]+/g],
  ["hour", figures("h"), /h+|H+|k+|K+/g],
  ["minute", figures("m"), /m+/g],
  ["second", figures("s"), /s+/g],
  ["fractionalSecondDigits", { 1: "S", 2: "SS", 3: "SSS" }, /S+/g],
  [
    "timeZoneName",
    {
      short: "z",
      long: "zzzz",
      shortOffset: "O",
      longOffset: "OOOO",
      shortGeneric: "v",
      longGeneric: "vvvv",
    },
    /z+|O+|v+(?!.*[zO])/g,
  ],
]).map(([name, forms, letters]) => ({ name, forms, letters, allowed: oneOf(keys(forms).join(" ")) }));

/** @param {Options} options */
function readSkeleton(options) {
  let skeleton = "";
  for (let i = 0; i < COMPONENTS.length; i++) {
    const { name, forms, allowed } = COMPONENTS[i];
    const value =
      name === "fractionalSecondDigits"
        ? inRange(options.given[name], name, 1, 3, 0)
        : options.choice(name, allowed);
    if (value) skeleton += forms[value];
  }
  return skeleton;
}

/** @param {string} skeleton @param {string} calendar */
function checkSupport(skeleton, calendar) {
  if (skeleton.includes("v")) unsupported("a generic time zone name");
  if (/h[sS]/.test(skeleton)) unsupported("an hour and seconds without minutes");
  if (!skeleton.includes("G")) return;
  if (!skeleton.includes("y")) unsupported("an era without a year");
  if (calendar !== "gregory") unsupported(`an era in the calendar ${calendar}`);
}

/** The options that a pattern amounts to. Like V8, this looks in quoted text too. @param {string} pattern */
function componentsOf(pattern) {
  /** @type {Record<string, string | number | undefined>} */
  const found = {};
  for (const { name, forms, letters: field } of COMPONENTS) {
    const run = pattern.match(field)?.reduce((longest, run) => (run.length > longest.length ? run : longest));
    if (!run) continue;
    const sameLetter = keys(forms).filter((value) => name !== "timeZoneName" || forms[value][0] === run[0]);
    const value = sameLetter.find((value) => forms[value].length === run.length) ?? sameLetter[0];
    found[name] = name === "fractionalSecondDigits" ? run.length : value;
  }
  return found;
}

/** @param {any} date */
function timeOf(date) {
  const time = date === undefined ? now() : +date;
  if (!(abs(time) <= MAX_TIME)) throw new RangeError("Invalid time value");
  return trunc(time);
}

export class DateTimeFormat {
  /**
   * @param {string} owner @param {unknown} locales @param {unknown} given
   * @param {"date" | "time" | "any"} needs Options must name a field of this kind,
   * @param {string} defaults or else these fields are added.
   */
  constructor(owner, locales, given, needs = "any", defaults = "yMd") {
    const locale = new Locale(tagsOf(locales), "format");
    const options = new Options(owner, given);
    options.matcher();
    const calendarOption = options.keyword("calendar");
    const systemOption = options.keyword("numberingSystem");
    const hour12 = options.flag("hour12");
    const cycleOption = options.choice("hourCycle", HOUR_CYCLES);

    const calendar = locale.setting("ca", calendarOption) ?? locale.defaults.ca;
    const isJapanese = /^ja\b/.test(locale.name);
    const twelve = isJapanese || locale.name.endsWith("-JP") ? "h11" : "h12";
    const forced = hour12 ? twelve : "h23";
    const asked = hour12 === undefined ? cycleOption : forced;
    const hourCycle = locale.setting("hc", asked, HOUR_CYCLES) ?? locale.defaults.hc;
    const numberingSystem = locale.setting("nu", systemOption) ?? locale.defaults.nu;
    const timeZone = recall("zone", options.text("timeZone") ?? null);

    let skeleton = readSkeleton(options);
    options.choice("formatMatcher", MATCHERS);
    const dateStyle = options.choice("dateStyle", STYLES);
    const timeStyle = options.choice("timeStyle", STYLES);
    if (dateStyle || timeStyle) {
      if (skeleton) throw new TypeError("Invalid option : option");
      if (needs === "date" && timeStyle) throw new TypeError("Invalid option : timeStyle");
      if (needs === "time" && dateStyle) throw new TypeError("Invalid option : dateStyle");
    } else if (
      !(needs !== "time" && /[EyMd]/.test(skeleton)) &&
      !(needs !== "date" && /[BhmsS]/.test(skeleton))
    ) {
      skeleton += defaults;
      // With default fields V8 knows only the language's usual cycles, against the standard.
      if (skeleton.includes("h") && hourCycle !== "h23" && hourCycle !== (isJapanese ? "h11" : "h12")) {
        unsupported(`the hour cycle ${hourCycle} without an hour option`);
      }
    }

    checkSupport(skeleton, calendar);

    const setting = { locale: locale.name, calendar, numberingSystem };
    const tagCycle = `${locale.keywords.hc}` in HOUR_CYCLES ? locale.keywords.hc : undefined;
    const pattern = recall("datePattern", {
      ...setting,
      hourCycle,
      tagCycle,
      skeleton,
      dateStyle,
      timeStyle,
    });
    this.request = { ...setting, timeZone, pattern };
    const hasHour = timeStyle !== undefined || skeleton.includes("h");
    if (asked && !hasHour) locale.extension = locale.extension.replace(/-hc-\w+/, "");
    this.chosen = {
      tag: locale.tag,
      hourCycle: hasHour && hourCycle,
      dateStyle,
      timeStyle,
    };
  }

  resolvedOptions() {
    const { calendar, numberingSystem, timeZone, pattern } = this.request;
    const { tag, hourCycle, dateStyle, timeStyle } = this.chosen;
    return {
      locale: tag,
      calendar,
      numberingSystem,
      timeZone,
      ...(hourCycle && { hourCycle, hour12: hourCycle === "h11" || hourCycle === "h12" }),
      ...(!dateStyle && !timeStyle && componentsOf(pattern)),
      ...(dateStyle && { dateStyle }),
      ...(timeStyle && { timeStyle }),
    };
  }

  /** @param {unknown} date */
  format(date) {
    return ask("date", [this.request, timeOf(date), "text"]);
  }

  /** @param {unknown} date */
  formatToParts(date) {
    return askParts("date", this.request, timeOf(date));
  }
}
