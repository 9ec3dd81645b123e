// Calendar arithmetic by QuickJS's UTC methods, for local times that may lie past their range.

import { detach } from "../bridge.js";

export const NativeDate = Date;
export const getTime = detach(Date.prototype.getTime);
export const setTime = detach(Date.prototype.setTime);
const { UTC } = Date;

/** The calendar repeats after 400 years. */
const CYCLE = 146097 * 864e5;
const scratch = new Date(0);

/** In the order of `Date`'s arguments, then the weekday. */
export const FIELDS = ["FullYear", "Month", "Date", "Hours", "Minutes", "Seconds", "Milliseconds", "Day"];
const getters = FIELDS.map((name) => detach(Reflect.get(Date.prototype, `getUTC${name}`)));

/** @param {number} local @param {number} field An index into `FIELDS`. @returns {number} */
export function fieldOf(local, field) {
  const cycles = local > 8e15 ? 1 : local < -8e15 ? -1 : 0;
  setTime(scratch, local - cycles * CYCLE);
  return getters[field](scratch) + (field === 0 ? cycles * 400 : 0);
}

/** Like `Date.UTC`, but a year means itself. @param {number[]} fields */
export function compose(fields) {
  const year = fields[0] - (fields[0] % 1);
  const cycles = year >= 1000 ? 1 : year >= 0 || year < -1000 ? -1 : 0;
  const time = UTC(year - cycles * 400, fields[1], fields[2], fields[3], fields[4], fields[5], fields[6]);
  return time + cycles * CYCLE;
}
