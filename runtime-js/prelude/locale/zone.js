// The project's time zone. Its offsets are fetched a span at a time, on first use.

import { parse, table } from "../bridge.js";
import { ask } from "./ask.js";

const { abs, floor } = Math;

const DAY = 864e5;
export const MAX_TIME = 864e13;
/** About a year, in milliseconds. `locale/src/zone.rs` agrees. */
const SPAN = 2 ** 25 * 1000;

/** In seconds: an offset, then the place and offset of each change. @type {Record<number, number[]>} */
const spans = table();
/** @type {Record<string, string>} */
const labels = table();

/** Whether the zone is known to be UTC, in which QuickJS's own methods are right. */
export let isUtc = false;
/** The offset of a zone that never changes. @type {number | undefined} */
let fixed;

/** How far local time is ahead of UTC, in milliseconds. @param {number} time */
export function offsetAt(time) {
  if (fixed !== undefined) return fixed;
  const span = floor(time / SPAN);
  spans[span] ??= parse(ask("offsets", span));
  const offsets = spans[span];
  if (typeof offsets === "number") {
    fixed = offsets * 1000;
    isUtc = fixed === 0;
    return fixed;
  }
  const second = (time - span * SPAN) / 1000;
  let i = 0;
  while (i + 1 < offsets.length && offsets[i + 1] <= second) i += 2;
  return offsets[i] * 1000;
}

/** A local time that is skipped or repeated takes the offset from before the change. @param {number} local */
export function toUtc(local) {
  if (!(abs(local) <= MAX_TIME + DAY)) return NaN;
  const before = offsetAt(local - DAY);
  const after = offsetAt(local - before);
  const time = local - (offsetAt(local - after) === after ? after : before);
  return abs(time) <= MAX_TIME ? time : NaN;
}

/** Such as "Eastern Daylight Time". @param {number} time */
export function labelAt(time) {
  const key = `${offsetAt(time)} ${floor(time / SPAN)}`;
  if (isUtc) return "Coordinated Universal Time";
  labels[key] ??= ask("zoneLabel", time);
  return labels[key];
}
