// Prints seeded expressions with Node's answers, a line of JSON each: [zone, expression, answer].
//
//   node scripts/compare-locales.mjs COUNT SEED

const [count, seed] = process.argv.slice(2).map(Number);

let state = seed;
function random() {
  state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
  return (Math.imul(state ^ (state >>> 15), 0x2c1b3c6d) >>> 0) / 2 ** 32;
}
/** @param {number} least @param {number} most */
const between = (least, most) => least + Math.floor(random() * (most - least + 1));
/** @template T @param {T[]} items */
const pick = (items) => items[between(0, items.length - 1)];
/** @param {TemplateStringsArray} text */
const words = ([text]) => text.trim().split(/\s+/);
/** @param {unknown} value */
const json = (value) => JSON.stringify(value) ?? "undefined";
/** Includes each option by chance. @param {number} chance @param {Record<string, unknown[]>} choices */
const some = (chance, choices) =>
  Object.fromEntries(
    Object.entries(choices).flatMap(([name, all]) => (random() < chance ? [[name, pick(all)]] : [])),
  );

const COMMON = words`en-US en-GB en-IN en-CA en-AU en-NZ en-ZA en-IE en-SG de-DE de-AT de-CH fr-FR fr-CA fr-CH fr-BE
  es-ES es-MX es-AR es-CO es-CL es-US it-IT pt-BR pt-PT nl-NL nl-BE sv-SE da-DK nb-NO fi-FI pl-PL cs-CZ sk-SK hu-HU
  ro-RO ru-RU uk-UA tr-TR el-GR he-IL ar-SA ar-EG ar-AE hi-IN th-TH vi-VN id-ID ms-MY ja-JP ko-KR zh-CN zh-TW zh-HK`;
const RARER = words`en de fr es pt zh ar no iw tl default EN-us xx en-JP en-150 en-DE en-PH en-NG es-419 es-PE it-CH
  af bg bn ca cy et eu fa fil ga gl gu hr is kn lt lv mk ml mr nn pa sl sq sr sr-Latn sw ta te ur zh-Hant zh-SG ar-MA
  ar-u-nu-latn en-u-hc-h23 de-u-hc-h12 th-u-ca-gregory fa-u-ca-gregory de-u-co-phonebk en-u-kn en-u-kf-upper am en_US`;
const ZONES = words`UTC America/New_York America/Los_Angeles America/Chicago America/Sao_Paulo America/St_Johns
  America/Santiago America/Mexico_City America/Phoenix Europe/London Europe/Dublin Europe/Berlin Europe/Paris
  Europe/Moscow Europe/Kyiv Europe/Istanbul Africa/Cairo Africa/Lagos Africa/Johannesburg Asia/Kolkata Asia/Kathmandu
  Asia/Tehran Asia/Dubai Asia/Tokyo Asia/Shanghai Asia/Singapore Australia/Sydney Australia/Lord_Howe
  Australia/Adelaide Pacific/Auckland Pacific/Chatham Pacific/Apia Pacific/Honolulu Etc/GMT+5`;
const CURRENCIES = words`USD USD EUR EUR GBP JPY INR CAD AUD CHF CNY BRL MXN SEK NOK DKK PLN CZK HUF RUB TRY ILS AED SAR
  KWD BHD KRW VND IDR THB SGD HKD TWD NZD ZAR NGN COP CLP ARS PHP PKR UAH ISK RON RSD EGP MYR BTC usd`;
const NUMBERS = words`0 -0 1 -1 2 5 21 0.5 1.5 2.5 -2.5 1.005 0.125 0.045 -0.001 1e-7 5e-324 999.9995 1000 1234 12345
  999999 999500 1e6 1234567.891 1e15 1e21 1.7976931348623157e308 NaN Infinity -Infinity 12345678901234567890123n`;
const LETTERS = [
  ..."aaAAbBcChHdzZsSeEiIlLnNoOuUvwy  --_.,'0012399äÄåöøéÉèñçüßæčšłıİžаБяёαΩאبก中文漢あア한😀",
  "ch",
  "aa",
  "e\u0301",
];
const TEXT_WIDTHS = words`long short narrow`;
const FIGURES = words`numeric 2-digit`;
const STYLES = words`full long medium short`;
const BOOLEANS = [true, false];

function locales() {
  const one = () => pick(random() < 0.75 ? COMMON : RARER);
  return json(pick([undefined, [one(), one()], ...Array.from({ length: 14 }, one)]));
}

function time() {
  if (random() < 0.03) return pick([0, -1, 864e13, -864e13, -62198755200000, 253402300800000, -3e12, -1e12]);
  const hour = between(0, 70 * 8766) * 36e5;
  return random() < 0.2 ? hour : hour + between(0, 36e5);
}

/** A time close to a change of the current zone's offset, if the year has one. */
function nearChange() {
  let at = between(0, 70 * 365) * 864e5;
  const offset = new Date(at).getTimezoneOffset();
  for (const step of [7 * 864e5, 36e5]) {
    for (let i = 0; i < 170 && new Date(at + step).getTimezoneOffset() === offset; i++) at += step;
  }
  return at + between(-4, 8) * 18e5;
}

/** Now and then, spoils an option. @param {Record<string, unknown>} options */
function spoiled(options) {
  const names = Object.keys(options);
  if (names.length && random() < 0.03) options[pick(names)] = pick(["bogus", "", -1, 200, null]);
  return json(options);
}

function dateOptions() {
  const day = () => ({
    ...some(0.3, { weekday: TEXT_WIDTHS }),
    ...some(0.8, {
      year: [...FIGURES, "numeric"],
      month: [...FIGURES, ...TEXT_WIDTHS, "long", "short"],
      day: FIGURES,
    }),
    ...some(0.04, { era: TEXT_WIDTHS }),
  });
  const clock = () => ({
    ...some(0.9, { hour: FIGURES, minute: FIGURES }),
    ...some(0.4, { second: FIGURES }),
    ...some(0.2, { timeZoneName: words`short short long long shortOffset longOffset longGeneric` }),
    ...some(0.05, { fractionalSecondDigits: [1, 2, 3], dayPeriod: TEXT_WIDTHS }),
  });
  const styles = () => some(0.7, { dateStyle: STYLES, timeStyle: STYLES });
  return spoiled({
    ...pick([day, clock, styles, () => ({ ...day(), ...clock() }), () => ({})])(),
    ...some(0.3, {
      hour12: BOOLEANS,
      timeZone: [...ZONES, ...words`US/Eastern asia/calcutta GMT EST PST +05:30`],
    }),
    ...some(0.06, { hourCycle: words`h11 h12 h23 h24` }),
    ...some(0.02, { numberingSystem: words`latn latn arab`, calendar: words`gregory gregory japanese` }),
  });
}

function numberOptions() {
  const currency = () => ({
    style: "currency",
    currency: pick(CURRENCIES),
    ...some(0.2, {
      currencyDisplay: words`code symbol narrowSymbol name`,
      currencySign: words`accounting standard`,
    }),
  });
  return spoiled({
    ...pick([currency, currency, () => ({ style: "percent" }), () => ({}), () => ({})])(),
    ...some(0.25, { minimumFractionDigits: [0, 1, 2, 2], maximumFractionDigits: [0, 1, 2, 2, 4, 20] }),
    ...some(0.2, {
      notation: words`compact compact compact scientific engineering`,
      compactDisplay: words`short long`,
    }),
    ...some(0.08, {
      minimumIntegerDigits: [2, 5],
      minimumSignificantDigits: [1, 3],
      maximumSignificantDigits: [1, 3, 5],
      useGrouping: [true, false, "min2", "always", "auto"],
      signDisplay: words`always never exceptZero negative`,
      roundingMode: words`ceil floor expand trunc halfCeil halfFloor halfTrunc halfEven`,
    }),
    ...some(0.03, {
      roundingIncrement: [5, 25, 50],
      roundingPriority: words`morePrecision lessPrecision`,
      trailingZeroDisplay: ["stripIfInteger"],
      numberingSystem: ["latn"],
    }),
  });
}

const number = () =>
  random() < 0.4
    ? pick(NUMBERS)
    : `${+((random() - 0.3) * 10 ** between(-3, 13)).toPrecision(between(1, 12))}`;
const text = () =>
  Array.from({ length: between(0, 4) }, () => pick(random() < 0.6 ? LETTERS.slice(0, 41) : LETTERS)).join("");
/** @param {number} length */
const texts = (length) => json(Array.from({ length }, text));
const collation = () =>
  spoiled({
    ...some(0.35, { numeric: BOOLEANS, sensitivity: words`base accent case variant` }),
    ...some(0.1, { caseFirst: words`upper lower false`, ignorePunctuation: BOOLEANS }),
  });
/** @param {string} method @param {string} value */
const use = (method, value) =>
  pick([`${method}(${value})`, `${method}(${value})`, `${method}ToParts(${value})`, "resolvedOptions()"]);

function dateText() {
  const [year, month, day] = [pick([between(1971, 2040), between(0, 99)]), between(1, 13), between(1, 32)];
  const [mm, dd, hh] = [month, day, between(0, 24)].map((value) => `${value}`.padStart(2, "0"));
  const name = pick(words`Jan February mar Sept. NOV December Smarch`);
  const dates = [
    `${year}-${mm}-${dd}`,
    `${year}-${mm}-${dd}`,
    `${month}/${day}/${year}`,
    `${year}/${month}/${day}`,
    `${year}-${month}-${day}`,
  ];
  dates.push(
    `${name} ${day}, ${year}`,
    `Tue, ${dd} ${name} ${year}`,
    `${dd}-${name}-${year}`,
    `${dd}.${mm}.${year}`,
  );
  dates.push(
    `${name} ${year}`,
    `${year}-${mm}`,
    `${year}`,
    `${name} ${day}th ${year}`,
    `${year}${mm}${dd}`,
    text(),
  );
  const clock = pick([
    `${hh}:30`,
    `${hh}:00:00`,
    `${hh}:05:09.12345`,
    `${+hh}:05 PM`,
    `${+hh}:05:09am`,
    `${+hh} pm`,
  ]);
  const zone = pick([
    "",
    "",
    "",
    "Z",
    " UTC",
    " GMT+0530 (IST)",
    "-08:00",
    " +0100",
    " EST",
    " PDT",
    " CET",
    "+01",
    " GMT-3",
  ]);
  return json(
    pick(dates) + pick(["", ...["T", "T", " ", " ", ", ", " at "].map((gap) => gap + clock + zone)]),
  );
}

function localFields() {
  const date = new Date(nearChange());
  return [
    date.getFullYear(),
    date.getMonth(),
    date.getDate(),
    date.getHours() + between(-1, 1),
    date.getMinutes(),
  ];
}

const GETTERS = words`FullYear Month Date Day Hours Minutes Seconds Milliseconds Year TimezoneOffset`;
const SETTERS = words`FullYear Month Date Hours Hours Minutes Seconds Milliseconds Year`;
const argument = () => pick([between(-2, 40), between(0, 3), between(0, 3), 2024, 1.9, '"3"', NaN]);
const instant = () => `new Date(${pick([time, time, nearChange])()})`;

/** Each kind of expression, with its weight. @type {[number, () => string][]} */
const KINDS = [
  [12, () => `${instant()}.toLocale${pick(["", "", "Date", "Time"])}String(${locales()}, ${dateOptions()})`],
  [4, () => `new Intl.DateTimeFormat(${locales()}, ${dateOptions()}).${use("format", `${time()}`)}`],
  [9, () => `(${number()}).toLocaleString(${locales()}, ${numberOptions()})`],
  [
    4,
    () =>
      `new Intl.NumberFormat(${locales()}, ${numberOptions()}).${use("format", pick([number(), json(number())]))}`,
  ],
  [1, () => `[${number()}, null, ${instant()}].toLocaleString(${locales()})`],
  [2, () => `${texts(12)}.sort((a, b) => a.localeCompare(b, ${locales()}, ${collation()}))`],
  [
    1,
    () =>
      `(c => [c.resolvedOptions(), ${texts(12)}.sort(c.compare)])(Intl.Collator(${locales()}, ${collation()}))`,
  ],
  [1, () => `${json(text() + text())}.toLocale${pick(["Upper", "Lower"])}Case(${locales()})`],
  [
    1,
    () =>
      `new Intl.PluralRules(${locales()}, ${spoiled(some(0.4, { type: ["ordinal"], minimumFractionDigits: [1] }))}).${pick([`select(${number()})`, `select(${between(0, 120)})`, "resolvedOptions()"])}`,
  ],
  [
    1,
    () =>
      `new Intl.ListFormat(${locales()}, ${spoiled(some(0.5, { type: words`disjunction unit`, style: TEXT_WIDTHS }))}).${use("format", texts(between(0, 4)))}`,
  ],
  [
    1,
    () =>
      `Intl.${pick(["getCanonicalLocales", "NumberFormat.supportedLocalesOf", "DateTimeFormat.supportedLocalesOf"])}(${locales()})`,
  ],
  [1, () => `(d => [${GETTERS.map((name) => `d.get${name}()`)}])(${instant()})`],
  [2, () => `${instant()}.set${pick(SETTERS)}(${Array.from({ length: between(1, 3) }, argument)})`],
  [2, () => `+new Date(${localFields().slice(0, pick([2, 3, 5, 5, 5]))})`],
  // Outside 1970 to 2037, V8 names the zone as if the date were in some other year.
  [1, () => `new Date(${Math.abs(nearChange()) % (2 ** 31 * 1000)}).to${pick(["", "", "Time"])}String()`],
  [1, () => `${instant()}.toString().split(" (")[0] + ${instant()}.toDateString()`],
  [3, () => `Date.parse(${dateText()})`],
];
const weighted = KINDS.flatMap(([weight, make]) => Array.from({ length: weight }, () => make));

/** @param {string} expression */
function answer(expression) {
  try {
    return new Function(`return ${expression}`)();
  } catch (error) {
    return { threw: /** @type {Error} */ (error).name };
  }
}

for (let i = 0; i < count; i++) {
  const zone = ZONES[Math.floor((i * ZONES.length) / count)];
  if (process.env.TZ !== zone) process.env.TZ = zone;
  const expression = pick(weighted)();
  console.log(json([zone, expression, answer(expression)]));
}
