// Randomness that a replay repeats: all of it comes from the run's secret seed, on the host.

import { define, host } from "./bridge.js";

const { Int32Array } = globalThis;
const { imul } = Math;

let drawn = 0;

/** @param {number} length @returns {Uint8Array} */
export function randomBytes(length) {
  const bytes = host("random", drawn, length);
  drawn += length;
  return bytes;
}

// `Math.random` is too hot to ask the host each time, so the host only seeds a generator (sfc32).
let seeded = false;
let a = 0;
let b = 0;
let c = 0;
let counter = 0;

function next() {
  const result = (a + b + counter) | 0;
  counter = (counter + 1) | 0;
  a = b ^ (b >>> 9);
  b = imul(c, 9);
  c = (((c << 21) | (c >>> 11)) + result) | 0;
  return result;
}

define(Math, {
  random() {
    if (!seeded) {
      ({ 0: a, 1: b, 2: c, 3: counter } = new Int32Array(randomBytes(16).buffer));
      seeded = true;
    }
    return ((next() >>> 5) * 2 ** 26 + (next() >>> 6)) / 2 ** 53;
  },
});
