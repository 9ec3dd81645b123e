// The work of `Intl.Collator`. A sort compares each string many times, so each gets a key once:
// from the locale's alphabet if that is enough, and otherwise from the host.

import { detach, table } from "../bridge.js";
import { ask, unsupported } from "./ask.js";
import { Locale, Options, oneOf, tagsOf } from "./options.js";

const { Map } = globalThis;
const { fromCharCode } = String;
const get = detach(Map.prototype.get);
const set = detach(Map.prototype.set);

const USAGES = oneOf("sort search");
const CASE_FIRSTS = oneOf("upper lower false");
const SENSITIVITIES = oneOf("base accent case variant");
const BOOLEANS = oneOf("true false");
const COLLATIONS = oneOf("de:phonebk es:trad zh:pinyin zh:stroke zh:zhuyin");

/** The host compares longer strings itself, as their keys would swell the journal. */
const LONGEST_KEYED = 256;
/** How many characters of strings an order keeps keys for, counting some for each entry. */
const KEPT = 4 << 20;
const ENTRY = 64;

/** Keys by their strings, forgotten when there are too many. */
class Keys {
  /** @param {(text: string) => string} make */
  constructor(make) {
    this.make = make;
    this.known = new Map();
    this.size = 0;
  }

  /** @param {string} text */
  add(text) {
    if (this.size > KEPT) {
      this.known = new Map();
      this.size = 0;
    }
    const key = this.make(text);
    this.size += ENTRY + text.length;
    set(this.known, text, key);
    return key;
  }
}

/**
 * Makes keys of base letters alone, or "" for text with a character that the alphabet lacks.
 * @param {string} alphabet @param {boolean} numeric
 */
function baseKeyMaker(alphabet, numeric) {
  /** @type {Record<string, string>} */
  const ranks = table();
  for (let i = 0, rank = 1; i < alphabet.length; i++) {
    if (alphabet[i] === "\n") rank++;
    else ranks[alphabet[i]] = fromCharCode(rank);
  }
  return (/** @type {string} */ text) => {
    let key = " ";
    for (let i = 0; i < text.length; i++) {
      if (!(text[i] in ranks)) return "";
      if (numeric && text[i] >= "0" && text[i] <= "9") {
        let digits = "";
        for (; text[i] >= "0" && text[i] <= "9"; i++) if (digits || text[i] !== "0") digits += text[i];
        i--;
        key += ranks[0] + fromCharCode(digits.length) + digits;
      } else {
        key += ranks[text[i]];
      }
    }
    return key;
  };
}

/** @param {{ numeric: boolean, sensitivity: string }} order @returns {(left: string, right: string) => number} */
function comparer(order) {
  const base = new Keys(baseKeyMaker(ask("alphabet", order), order.numeric));
  const full = new Keys((text) => ask("sortKey", [order, text]));
  /** @param {string} left @param {string} right */
  const byHost = (left, right) => +ask("compare", [order, left, right]);
  return (left, right) => {
    if (left === right) return 0;
    if (left.length > LONGEST_KEYED || right.length > LONGEST_KEYED) return byHost(left, right);
    let a = get(base.known, left) ?? base.add(left);
    let b = get(base.known, right) ?? base.add(right);
    if (!a || !b || (a === b && order.sensitivity !== "base")) {
      a = get(full.known, left) ?? full.add(left);
      b = get(full.known, right) ?? full.add(right);
      if (!a || !b) return byHost(left, right);
    }
    return a < b ? -1 : a === b ? 0 : 1;
  };
}

/** @param {string[]} tags @param {Record<string, any>} asked */
function open(tags, asked) {
  const locale = new Locale(tags, "collator");
  const [language] = locale.name.split("-");
  const collation = locale.setting("co", asked.collation);
  if (collation && !(`${language}:${collation}` in COLLATIONS)) unsupported(`the collation ${collation}`);
  if (collation) locale.extension = `-co-${collation}`;
  const caseFirst = locale.setting("kf", asked.caseFirst, CASE_FIRSTS);
  const numeric = locale.setting("kn", asked.numeric?.toString(), BOOLEANS);
  const chinese = /Hant|TW|HK|MO/.test(locale.name) && !locale.name.includes("Hans") ? "stroke" : "pinyin";
  const resolved = {
    locale: locale.tag,
    usage: "sort",
    sensitivity: asked.sensitivity,
    ignorePunctuation: asked.ignorePunctuation ?? language === "th",
    collation: collation ?? (language === "zh" ? chinese : "default"),
    numeric: numeric === "true",
    caseFirst: caseFirst ?? (language === "da" ? "upper" : "false"),
  };
  return { resolved, compare: comparer(resolved) };
}

/** `localeCompare` makes a collator for each comparison. @type {Record<string, ReturnType<typeof open>>} */
const orders = table();

export class Collator {
  /** @param {string} owner @param {unknown} locales @param {unknown} given */
  constructor(owner, locales, given) {
    const tags = tagsOf(locales);
    const options = new Options(owner, given);
    if (options.choice("usage", USAGES) === "search") unsupported("collation for searching");
    options.matcher();
    const collation = options.keyword("collation");
    const numeric = options.flag("numeric");
    const caseFirst = options.choice("caseFirst", CASE_FIRSTS);
    const sensitivity = options.choice("sensitivity", SENSITIVITIES, "variant");
    const ignorePunctuation = options.flag("ignorePunctuation");
    const key = `${collation} ${numeric} ${caseFirst} ${sensitivity} ${ignorePunctuation} ${tags.length} ${tags}`;
    orders[key] ??= open(tags, { collation, numeric, caseFirst, sensitivity, ignorePunctuation });
    this.order = orders[key];
  }

  resolvedOptions() {
    return { ...this.order.resolved };
  }

  /** @param {unknown} left @param {unknown} right */
  compare(left, right) {
    return this.order.compare(`${left}`, `${right}`);
  }
}

/** @type {{ locales: unknown, options: Record<string, unknown>, order: Collator["order"] } | undefined} */
let last;

/**
 * The order for one call of `localeCompare`. A sort gives the same options every time.
 * @param {string} owner @param {unknown} locales @param {any} given
 */
export function orderFor(owner, locales, given) {
  if (!given || typeof locales === "object") return new Collator(owner, locales, given).order;
  const { usage, localeMatcher, collation, numeric, caseFirst, sensitivity, ignorePunctuation } = given;
  if (
    !last ||
    last.locales !== locales ||
    last.options.usage !== usage ||
    last.options.localeMatcher !== localeMatcher ||
    last.options.collation !== collation ||
    last.options.numeric !== numeric ||
    last.options.caseFirst !== caseFirst ||
    last.options.sensitivity !== sensitivity ||
    last.options.ignorePunctuation !== ignorePunctuation
  ) {
    const options = { usage, localeMatcher, collation, numeric, caseFirst, sensitivity, ignorePunctuation };
    last = { locales, options, order: new Collator(owner, locales, options).order };
  }
  return last.order;
}
