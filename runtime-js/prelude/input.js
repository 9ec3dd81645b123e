// `getInput` and `getTypedInput`. Each parses on first use, so an unread input costs nothing.

import { define, isArray, keys, parse } from "./bridge.js";

const { Date } = globalThis;

/**
 * Where the input holds dates: here, in each item, or in some fields.
 * @typedef {"date" | { items: Dates } | { fields: Record<string, Dates> } | null} Dates
 */

let json = "null";
/** @type {Dates} */
let dates = null;
/** @type {unknown} */
let plain;
/** @type {unknown} */
let typed;

/** @param {string} inputJson @param {Dates} inputDates */
export function setInput(inputJson, inputDates) {
  json = inputJson;
  dates = inputDates;
}

/** @param {any} value @param {Dates} where @returns {unknown} */
function revive(value, where) {
  if (where === null || value === null || value === undefined) return value;
  if (where === "date") return new Date(value);
  if ("items" in where) {
    for (let i = 0; isArray(value) && i < value.length; i++) value[i] = revive(value[i], where.items);
    return value;
  }
  const names = keys(where.fields);
  for (let i = 0; i < names.length; i++) {
    if (value[names[i]] !== undefined) value[names[i]] = revive(value[names[i]], where.fields[names[i]]);
  }
  return value;
}

export function getInput() {
  plain ??= parse(json);
  return plain;
}

function getTypedInput() {
  typed ??= revive(parse(json), dates);
  return typed;
}

define(globalThis, { getInput, getTypedInput });
