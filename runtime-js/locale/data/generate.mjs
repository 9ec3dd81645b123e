// Extracts from Unicode's CLDR what ICU4X lacks: ECMA-402's date and number patterns, and the
// names that they use. docs/locales.md says how to run it. `src/cldr.rs` reads what it writes.

import { readFileSync, writeFileSync } from "node:fs";

const LANGUAGES = `af ar bg bn ca cs cy da de el en es et fa fi fil fr ga gl gu he hi hr hu id is it ja kn ko
  lt lv mk ml mr ms nb nl nn no pa pl pt ro ru sk sl sq sr sv sw ta te th tr uk ur vi zh`.split(/\s+/);
/** Names in words for every currency would double the table. */
const NAMED_CURRENCIES = "AUD BRL CAD CHF CNY EUR GBP INR JPY MXN USD".split(" ");
/** ICU resolves these differently from CLDR's JSON, so they are refused. */
const REFUSED = ["fr-ML", "sr-Cyrl-ME", "zh-MY"];
const STYLES = ["full", "long", "medium", "short"];
const WIDTHS = ["abbreviated", "wide", "narrow"];

/** @param {string} file @returns {any} */
const read = (file) => JSON.parse(readFileSync(`${process.argv[2]}/cldr-${file}.json`, "utf8"));
/** @param {string} name */
const supplemental = (name) => read(`core/supplemental/${name}`).supplemental;
/** @param {string} kind @param {string} tag @param {string} file */
const main = (kind, tag, file) => read(`${kind}-full/main/${tag}/${file}`).main[tag];
/** Maps each entry to a new one, or to nothing. @param {any} object @param {(key: string, value: any) => any} change */
const remap = (object, change) =>
  Object.fromEntries(
    Object.entries(object ?? {})
      .map(([key, value]) => change(key, value))
      .filter(Boolean),
  );
/** @param {string} tag */
const truncated = (tag) => tag.split("-").slice(0, -1).join("-");

const { timeData } = supplemental("timeData");
const { dayPeriodRuleSet } = supplemental("dayPeriods");
const { parentLocale } = supplemental("parentLocales").parentLocales;

const { currencyData } = supplemental("currencyData");

/** @param {string} tag @returns {string[]} The locale and those that it inherits from. */
const ancestry = (tag) =>
  tag === "und" ? [tag] : [tag, ...ancestry(parentLocale[tag] ?? (truncated(tag) || "und"))];
/** @param {string} tag */
const gregorianOf = (tag) => main("dates", tag, "ca-gregorian").dates.calendars.gregorian;

/** @param {any} calendar @param {any[]} inherited The Gregorian calendars of its ancestry. */
function calendarOf({ dateFormats, timeFormats, dateTimeFormats, eras }, inherited) {
  /** How far from the root a pattern is set. ICU gives ties to the farthest. @param {string} skeleton */
  const depth = (skeleton) => {
    const patterns = inherited.map((other) => other.dateTimeFormats.availableFormats[skeleton]);
    const changed = patterns.findIndex((pattern) => pattern !== patterns[0]);
    return changed < 0 ? 0 : patterns.length - changed;
  };
  /** @param {any} formats */
  const byStyle = (formats) => STYLES.map((style) => formats[style]._value ?? formats[style]);
  return {
    dates: byStyle(dateFormats),
    times: byStyle(timeFormats),
    joins: byStyle(inherited[0]["dateTimeFormats-atTime"].standard),
    skeletons: remap(
      dateTimeFormats.availableFormats,
      (skeleton, pattern) =>
        !/[-QwW]/.test(skeleton) && [skeleton, [depth(skeleton), pattern._value ?? pattern]],
    ),
    appends: dateTimeFormats.appendItems,
    eras: [eras.eraAbbr, eras.eraNames, eras.eraNarrow].map((names) => [names[0], names[1] ?? names[0]]),
  };
}

/** @param {string} tag */
function datesOf(tag) {
  const inherited = ancestry(tag).map(gregorianOf);
  const [gregorian] = inherited;
  const { fields } = main("dates", tag, "dateFields").dates;
  /** @param {any} names */
  const byWidth = (names) => WIDTHS.map((width) => Object.values(names[width]));
  const [language] = tag.split("-");
  const rules = dayPeriodRuleSet[tag] ?? dayPeriodRuleSet[truncated(tag)] ?? dayPeriodRuleSet[language];
  const calendars = { gregory: calendarOf(gregorian, inherited) };
  if (tag === "th") {
    const { buddhist } = main("cal-buddhist", tag, "ca-buddhist").dates.calendars;
    Object.assign(calendars, { buddhist: calendarOf(buddhist, inherited) });
  }
  return {
    calendars,
    months: byWidth(gregorian.months.format),
    loneMonths: byWidth(gregorian.months["stand-alone"]),
    weekdays: byWidth(gregorian.days.format),
    loneWeekdays: byWidth(gregorian.days["stand-alone"]),
    periods: WIDTHS.map((width) =>
      remap(
        gregorian.dayPeriods.format[width],
        (period, name) => (/^[ap]m$/.test(period) || rules?.[period]) && [period, name],
      ),
    ),
    periodHours: remap(
      rules,
      (period, { _from, _before }) => _from && [period, [_from, _before].map((at) => +at.slice(0, 2))],
    ),
    fieldNames: remap(
      fields,
      (name, field) => /^(month|day|hour|minute|second)$/.test(name) && [name, field.displayName],
    ),
  };
}

/** Flattens a tree of zones, keyed by the parts of their names. @param {any} tree @returns {[string, any][]} */
const zonesIn = (tree, prefix = "") =>
  Object.entries(tree).flatMap(([name, node]) =>
    Array.isArray(node) || node._type ? [[prefix + name, node]] : zonesIn(node, `${prefix}${name}/`),
  );

/** @param {string} tag */
function zoneNamesOf(tag) {
  const { zone, metazone, gmtFormat, hourFormat } = main("dates", tag, "timeZoneNames").dates.timeZoneNames;
  const zoneNames = remap({ ...Object.fromEntries(zonesIn(zone)), ...metazone }, (name, { long, short }) => {
    const names = [long?.standard, long?.daylight, short?.standard, short?.daylight];
    const kept = names.slice(0, names.findLastIndex(Boolean) + 1);
    return kept.length > 0 && [name, kept.join("|")];
  });
  return { gmtFormat, offsetFormats: hourFormat.split(";"), zoneNames };
}

/** Keeps the patterns that differ from "other". @param {any} patterns @param {string} prefix */
const byCount = (patterns, prefix) =>
  remap(patterns, (key, pattern) => {
    const count = key.startsWith(`${prefix}-count-`) && key.slice(`${prefix}-count-`.length);
    const needed = count === "other" || pattern !== patterns[`${prefix}-count-other`];
    return count && needed && !count.includes("-") && [count, pattern];
  });

/** @param {any} patterns */
const byMagnitude = (patterns) =>
  remap(patterns, (key) => {
    const [, power] = key.match(/^(10+)-count-other$/) ?? [];
    return power && [power.length - 1, byCount(patterns, power)];
  });

/** @param {any} numbers @param {string} system @param {any} home The region's currency. ICU uses its forms for all. */
function numbersOf(numbers, system, home) {
  const [symbols, decimal, percent, currency] = [
    "symbols",
    "decimalFormats",
    "percentFormats",
    "currencyFormats",
  ].map((kind) => numbers[`${kind}-numberSystem-${system}`]);
  const used = /^(decimal|group|.*(us|percent)Sign|exponential|infinity|nan)$/;
  return {
    ...remap(symbols, (name, symbol) => used.test(name) && [name, symbol]),
    decimalPattern: decimal.standard,
    percentPattern: percent.standard,
    currencyPattern: home?.pattern ?? currency.standard,
    accountingPattern: home?.pattern ?? currency.accounting,
    currencyDecimal: home?.decimal ?? symbols.currencyDecimal,
    currencyGroup: home?.group ?? symbols.currencyGroup,
    namePatterns: byCount({ ...numbers["currencyFormats-numberSystem-latn"], ...currency }, "unitPattern"),
    compactShort: byMagnitude(decimal.short.decimalFormat),
    compactLong: byMagnitude(decimal.long.decimalFormat),
    compactCurrency: byMagnitude(
      (currency.short ?? numbers["currencyFormats-numberSystem-latn"].short).standard,
    ),
  };
}

/** @type {Record<string, any>} */
const currencyTables = {};
/** @param {string} tag */
function currencyTable(tag) {
  currencyTables[tag] ??= main("numbers", tag, "currencies").numbers.currencies;
  return currencyTables[tag];
}

/**
 * If a currency has any form of its own, ICU takes the rest from the locale that set it.
 * @param {string} tag @param {string} code
 */
function formsOf(tag, code) {
  const own = (/** @type {string} */ other) =>
    remap(currencyTable(other)[code], (key, value) => /^(pattern|decimal|group)$/.test(key) && [key, value]);
  if (Object.keys(own(tag)).length === 0) return {};
  const setter = ancestry(tag).findLast((other) => patch(own(other), own(tag)) === undefined);
  const { numbers } = main("numbers", String(setter), "numbers");
  const { decimal, group } = numbers["symbols-numberSystem-latn"];
  return { pattern: numbers["currencyFormats-numberSystem-latn"].standard, decimal, group, ...own(tag) };
}

/** @param {string} tag */
function currenciesOf(tag) {
  return remap(currencyTable(tag), (code, currency) => {
    const { symbol = code, "symbol-alt-narrow": narrow = symbol } = currency;
    const names = { other: currency.displayName ?? code, ...byCount(currency, "displayName") };
    const kept = {
      symbol: symbol !== code && symbol,
      narrow: narrow !== symbol && narrow,
      names: NAMED_CURRENCIES.includes(code) && names,
      ...formsOf(tag, code),
    };
    return Object.values(kept).some(Boolean) && [code, remap(kept, (key, value) => value && [key, value])];
  });
}

/** What V8 calls a locale for formats, collation and plurals. @param {string} tag */
const namesOf = (tag) =>
  [Intl.NumberFormat, Intl.Collator, Intl.PluralRules].map(
    (Service) => new Service(tag).resolvedOptions().locale,
  );

/** @param {string} tag The locale as scripts name it. @param {string} source As CLDR does. */
function localeOf(tag, source) {
  const { numbers } = main("numbers", source, "numbers");
  const { language, region = "001" } = new Intl.Locale(tag).maximize();
  const hour = (timeData[`${language}-${region}`] ?? timeData[region] ?? timeData["001"])._preferred;
  const system = numbers.defaultNumberingSystem;
  const currencies = currenciesOf(source);
  const [tender] = currencyData.region[new Intl.Locale(tag).region ?? ""] ?? [{}];
  const home = currencies[Object.keys(tender)[0]];
  return {
    names: namesOf(tag),
    calendar: new Intl.DateTimeFormat(tag).resolvedOptions().calendar,
    hourCycle: hour === "h" ? "h12" : "h23",
    numberingSystem: system,
    minimumGrouping: +numbers.minimumGroupingDigits,
    numbers: { latn: numbersOf(numbers, "latn", home), [system]: numbersOf(numbers, system, home) },
    currencies,
    ...zoneNamesOf(source),
    ...datesOf(source),
  };
}

/** A JSON merge patch (RFC 7386), or undefined if there is no change. @param {any} from @param {any} to @returns {any} */
function patch(from, to) {
  if (to?.constructor !== Object || from?.constructor !== Object) {
    return JSON.stringify(from) === JSON.stringify(to) ? undefined : (to ?? null);
  }
  const changes = remap({ ...from, ...to }, (key) => [key, patch(from[key], to[key])]);
  return JSON.stringify(changes) === "{}" ? undefined : changes;
}

const { full } = read("core/availableLocales").availableLocales;
/** Each tag, with the CLDR locale that holds its data. @type {Map<string, string>} */
const sources = new Map();
for (const tag of [...full, ...read("core/defaultContent").defaultContent, "nb-NO"].sort()) {
  let source = tag;
  while (source && !full.includes(source)) source = truncated(source);
  const { language, script, region } = new Intl.Locale(tag);
  if (!LANGUAGES.includes(language)) continue;
  sources.set(tag, source);
  const short = `${language}-${region}`;
  if (region && new Intl.Locale(short).maximize().script === script) sources.set(short, source);
}
const tags = [...sources.keys()].filter((tag) => namesOf(tag).includes(tag) && !REFUSED.includes(tag));
const locales = new Map(tags.sort().map((tag) => [tag, localeOf(tag, String(sources.get(tag)))]));

const lines = tags.map((tag) => {
  const bases = [sources.get(tag), parentLocale[tag], truncated(tag), "en"];
  const base = tag === "en" ? "" : bases.find((other) => other !== tag && locales.has(other));
  return `${tag}\t${base}\t${JSON.stringify(patch(locales.get(base), locales.get(tag)) ?? {})}\n`;
});
writeFileSync(`${import.meta.dirname}/locales.tsv`, lines.join(""));

const { numberingSystems } = supplemental("numberingSystems");
const systems = [...locales.values()].map((locale) => locale.numberingSystem);
const languages = full.filter((/** @type {string} */ tag) => !tag.includes("-") && !locales.has(tag));
const shared = {
  lacking: [...Intl.NumberFormat.supportedLocalesOf(languages), ...REFUSED],
  digits: remap(numberingSystems, (name, { _digits }) => systems.includes(name) && [name, [..._digits]]),
  currencyDigits: remap(currencyData.fractions, (code, { _digits }) => _digits !== "2" && [code, +_digits]),
};
writeFileSync(`${import.meta.dirname}/shared.json`, `${JSON.stringify(shared)}\n`);

/** V8 accepts these too, though they are not IANA's. */
const ABBREVIATIONS =
  "ACT AET AGT ART AST BET BST CAT CNT CST CTT EAT ECT IET IST JST MIT NET NST PLT PNT PRT PST SST VST";
const known = Object.values(read("bcp47/bcp47/timezone").keyword.u.tz).flatMap(
  (zone) => zone._alias?.split(" ") ?? [],
);
const aliases = [...known, ...ABBREVIATIONS.split(" ")].flatMap((timeZone) => {
  try {
    const name = new Intl.DateTimeFormat("en", { timeZone }).resolvedOptions().timeZone;
    return name === timeZone ? [] : [[timeZone.toLowerCase(), name]];
  } catch {
    return []; // CLDR also lists names that are no zone, such as Etc/Unknown.
  }
});
/** @param {string} text */
const second = (text) => Date.parse(`${text}Z`) / 1000;
const metazones = zonesIn(supplemental("metaZones").metaZones.metazoneInfo.timezone).map(([zone, uses]) => [
  zone,
  uses.map(
    (/** @type {any} */ { usesMetazone: { _mzone, _from = "1970-01-01 00:00", _to, _dstOffset } }) => ({
      name: _mzone,
      from: second(_from),
      until: _to && second(_to),
      daylight: _dstOffset && !_to ? Number.parseInt(_dstOffset, 10) * 3600 : undefined,
    }),
  ),
]);
const zones = { aliases: Object.fromEntries(aliases), metazones: Object.fromEntries(metazones) };
writeFileSync(`${import.meta.dirname}/zones.json`, `${JSON.stringify(zones)}\n`);
