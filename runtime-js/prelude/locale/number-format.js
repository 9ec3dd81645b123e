// The work of `Intl.NumberFormat` and `Intl.PluralRules`, which share their digit options.

import { RangeError, TypeError, parse } from "../bridge.js";
import { ask, askParts, recall, unsupported } from "./ask.js";
import { Locale, Options, inRange, oneOf, outOfRange, tagsOf } from "./options.js";

const { max, min } = Math;
const { isFinite } = Number;

const STYLES = oneOf("decimal percent currency unit");
const CURRENCY_DISPLAYS = oneOf("code symbol narrowSymbol name");
const CURRENCY_SIGNS = oneOf("standard accounting");
const UNIT_DISPLAYS = oneOf("short narrow long");
const NOTATIONS = oneOf("standard scientific engineering compact");
const COMPACT_DISPLAYS = oneOf("short long");
const GROUPINGS = oneOf("min2 auto always");
const SIGN_DISPLAYS = oneOf("auto never always exceptZero negative");
const INCREMENTS = oneOf("1 2 5 10 20 25 50 100 200 250 500 1000 2000 2500 5000");
const MODES = oneOf("ceil floor expand trunc halfCeil halfFloor halfExpand halfTrunc halfEven");
const PRIORITIES = oneOf("auto morePrecision lessPrecision");
const TRAILING_ZEROS = oneOf("auto stripIfInteger");
const PLURAL_TYPES = oneOf("cardinal ordinal");

/** @param {unknown} givenLeast @param {unknown} givenMost @param {number} least @param {number} most */
function fractionDigits(givenLeast, givenMost, least, most) {
  const low = inRange(givenLeast, "minimumFractionDigits", 0, 100, undefined);
  const high = inRange(givenMost, "maximumFractionDigits", 0, 100, max(most, low ?? 0));
  if ((low ?? 0) > high) outOfRange("maximumFractionDigits");
  return { minimumFractionDigits: low ?? min(least, high), maximumFractionDigits: high };
}

/** @param {unknown} givenLeast @param {unknown} givenMost */
function significantDigits(givenLeast, givenMost) {
  const low = inRange(givenLeast, "minimumSignificantDigits", 1, 21, 1);
  const high = inRange(givenMost, "maximumSignificantDigits", low, 21, 21);
  return { minimumSignificantDigits: low, maximumSignificantDigits: high };
}

/** @param {Options} options @param {number} least @param {number} most The default fraction digits. @param {string} notation */
function readDigits(options, least, most, notation) {
  const { given } = options;
  const minimumIntegerDigits = inRange(given.minimumIntegerDigits, "minimumIntegerDigits", 1, 21, 1);
  const { minimumFractionDigits: lowFraction, maximumFractionDigits: highFraction } = given;
  const { minimumSignificantDigits: lowSignificant, maximumSignificantDigits: highSignificant } = given;
  const roundingIncrement = inRange(given.roundingIncrement, "roundingIncrement", 1, 5000, 1);
  if (!(roundingIncrement in INCREMENTS)) outOfRange("roundingIncrement");
  const rounding = {
    roundingIncrement,
    roundingMode: options.choice("roundingMode", MODES, "halfExpand"),
    roundingPriority: options.choice("roundingPriority", PRIORITIES, "auto"),
    trailingZeroDisplay: options.choice("trailingZeroDisplay", TRAILING_ZEROS, "auto"),
  };
  const usesBoth = rounding.roundingPriority !== "auto";
  const hasSignificant = lowSignificant !== undefined || highSignificant !== undefined;
  const hasFraction = lowFraction !== undefined || highFraction !== undefined;
  let significant =
    usesBoth || hasSignificant ? significantDigits(lowSignificant, highSignificant) : undefined;
  let fraction;
  if (notation === "compact" && !significant && !hasFraction) {
    significant = significantDigits(1, 2);
    fraction = fractionDigits(0, 0, 0, 0);
    rounding.roundingPriority = "morePrecision";
  } else if (usesBoth || !hasSignificant) {
    fraction = fractionDigits(lowFraction, highFraction, least, most);
  }
  if (roundingIncrement !== 1) {
    if (significant) throw new TypeError("RoundingType is not fractionDigits");
    if (fraction?.minimumFractionDigits !== fraction?.maximumFractionDigits)
      outOfRange("maximumFractionDigits");
  }
  return { digits: { minimumIntegerDigits, ...fraction, ...significant }, rounding };
}

/** @param {Options} options @returns {{ style: string, currency?: string, currencyDisplay?: string, currencySign?: string }} */
function readStyle(options) {
  const style = options.choice("style", STYLES, "decimal");
  const code = options.text("currency");
  if (code === undefined) {
    if (style === "currency") throw new TypeError("Currency code is required with currency style.");
  } else if (!/^[a-z]{3}$/i.test(code)) {
    throw new RangeError(`Invalid currency code : ${code}`);
  }
  const currencyDisplay = options.choice("currencyDisplay", CURRENCY_DISPLAYS, "symbol");
  const currencySign = options.choice("currencySign", CURRENCY_SIGNS, "standard");
  if (options.text("unit") !== undefined) unsupported("formatting with a unit");
  if (style === "unit") throw new TypeError("Unit is required with unit style.");
  options.choice("unitDisplay", UNIT_DISPLAYS);
  return style === "currency"
    ? { style, currency: code?.toUpperCase(), currencyDisplay, currencySign }
    : { style };
}

/** @param {Options} options @param {string} fallback */
function readGrouping(options, fallback) {
  const value = options.given.useGrouping;
  if (value === true) return "always";
  if (!value) return value === undefined && fallback;
  const text = `${value}`;
  return text === "true" || text === "false" ? fallback : options.check("useGrouping", text, GROUPINGS);
}

/** A number as text that loses nothing. A decimal string keeps all of its digits. @param {any} value @returns {string} */
function exactly(value) {
  if (typeof value === "bigint") return `${value}`;
  const number = typeof value === "string" ? +value : -(-value);
  const decimal = typeof value === "string" && /^\s*\+?(-?)(\d*)\.?(\d*)(e[+-]?\d+)?\s*$/i.exec(value);
  if (decimal && number && isFinite(number))
    return `${decimal[1]}0${decimal[2]}.${decimal[3]}0${decimal[4] ?? ""}`;
  return number === 0 && 1 / number < 0 ? "-0" : `${number}`;
}

export class NumberFormat {
  /** @param {string} owner @param {unknown} locales @param {unknown} given */
  constructor(owner, locales, given) {
    const locale = new Locale(tagsOf(locales), "format");
    const options = new Options(owner, given);
    options.matcher();
    const numberingSystem = locale.setting("nu", options.keyword("numberingSystem")) ?? locale.defaults.nu;
    if (numberingSystem !== "latn" && numberingSystem !== locale.defaults.nu) {
      unsupported(`the numbering system ${numberingSystem} in this locale`);
    }
    const style = readStyle(options);
    const notation = options.choice("notation", NOTATIONS, "standard");
    const isCompact = notation === "compact";
    const cents =
      style.currency && notation === "standard" ? +recall("currencyDigits", style.currency) : undefined;
    const { digits, rounding } = readDigits(
      options,
      cents ?? 0,
      cents ?? (style.style === "percent" ? 0 : 3),
      notation,
    );
    const compactDisplay = options.choice("compactDisplay", COMPACT_DISPLAYS, "short");
    this.resolved = {
      locale: locale.tag,
      numberingSystem,
      ...style,
      ...digits,
      useGrouping: readGrouping(options, isCompact ? "min2" : "auto"),
      notation,
      ...(isCompact && { compactDisplay }),
      signDisplay: options.choice("signDisplay", SIGN_DISPLAYS, "auto"),
      ...rounding,
    };
    if (style.currency && this.resolved.signDisplay === "never") this.resolved.currencySign = "standard";
    if (isCompact && style.style === "percent") unsupported("a compact percentage");
    this.request = locale.extension ? { ...this.resolved, locale: locale.name } : this.resolved;
  }

  resolvedOptions() {
    // V8 reports no priority once trailing zeros are stripped.
    return {
      ...this.resolved,
      ...(this.resolved.trailingZeroDisplay !== "auto" && { roundingPriority: "auto" }),
    };
  }

  /** @param {unknown} value */
  format(value) {
    return ask("number", [this.request, exactly(value), "text"]);
  }

  /** @param {unknown} value */
  formatToParts(value) {
    return askParts("number", this.request, exactly(value));
  }
}

export class PluralRules {
  /** @param {string} owner @param {unknown} locales @param {unknown} given */
  constructor(owner, locales, given) {
    const locale = new Locale(tagsOf(locales), "plurals").name;
    const options = new Options(owner, given);
    options.matcher();
    const type = options.choice("type", PLURAL_TYPES, "cardinal");
    const notation = options.choice("notation", NOTATIONS, "standard");
    if (notation !== "standard") unsupported(`plural rules for ${notation} notation`);
    const { digits, rounding } = readDigits(options, 0, 3, notation);
    this.request = { locale, type, notation, ...digits, pluralCategories: [], ...rounding };
  }

  resolvedOptions() {
    return { ...this.request, pluralCategories: parse(recall("plural", [this.request, null])) };
  }

  /** @param {any} value */
  select(value) {
    return ask("plural", [this.request, exactly(+value)]);
  }
}
