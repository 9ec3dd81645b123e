// The work of `Intl.ListFormat`.

import { String, TypeError } from "../bridge.js";
import { ask, askParts } from "./ask.js";
import { Locale, Options, oneOf, tagsOf } from "./options.js";

const TYPES = oneOf("conjunction disjunction unit");
const STYLES = oneOf("long short narrow");

/** @param {Iterable<unknown>} list */
function stringsOf(list = []) {
  const strings = [];
  for (const item of list) {
    if (typeof item !== "string")
      throw new TypeError(`Iterable yielded ${String(item)} which is not a string`);
    strings[strings.length] = item;
  }
  return strings;
}

export class ListFormat {
  /** @param {string} owner @param {unknown} locales @param {unknown} given */
  constructor(owner, locales, given) {
    const locale = new Locale(tagsOf(locales), "format").name;
    const options = new Options(owner, given);
    if (given !== undefined && options.given !== given)
      throw new TypeError("Incorrect options information provided");
    options.matcher();
    const type = options.choice("type", TYPES, "conjunction");
    this.request = { locale, type, style: options.choice("style", STYLES, "long") };
  }

  resolvedOptions() {
    return { ...this.request };
  }

  /** @param {any} list */
  format(list) {
    return ask("list", [this.request, stringsOf(list), "text"]);
  }

  /** @param {any} list */
  formatToParts(list) {
    return askParts("list", this.request, stringsOf(list));
  }
}
