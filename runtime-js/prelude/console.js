// `console`, whose lines are kept with the run.

import { String, define, host, table } from "./bridge.js";
import { inspect } from "./inspect.js";

/** @param {unknown} value */
const show = (value) => (typeof value === "string" ? value : inspect(value));

/** @type {Record<string, (value: any) => string>} */
const PLACEHOLDERS = {
  s: show,
  d: (value) => inspect(typeof value === "bigint" ? value : Number(value)),
  i: (value) => inspect(parseInt(value, 10)),
  f: (value) => inspect(parseFloat(value)),
  j: (value) => JSON.stringify(value),
  o: inspect,
  O: inspect,
  c: () => "",
};

/** @param {unknown[]} args */
function format(args) {
  let next = 1;
  let line = args.length > 0 ? show(args[0]) : "";
  if (typeof args[0] === "string" && args.length > 1) {
    line = line.replace(/%([sdifjoOc%])/g, (whole, letter) => {
      if (letter === "%") return "%";
      return next < args.length ? PLACEHOLDERS[letter](args[next++]) : whole;
    });
  }
  while (next < args.length) line += ` ${show(args[next++])}`;
  return line;
}

let indent = "";

/** @param {string} level */
const writer =
  (level) =>
  (/** @type {unknown[]} */ ...args) => {
    let line = "[a value that can't be shown]";
    try {
      line = format(args);
    } catch {
      // A log line must never fail a run, whatever the script did to the built-ins.
    }
    host("log", level, indent + line);
  };

const log = writer("info");
const error = writer("error");
const debug = writer("debug");

/** @type {Record<string, number>} */
const counts = table();
/** @type {Record<string, number>} */
const started = table();

/** @param {unknown[]} label */
function group(...label) {
  if (label.length > 0) log(...label);
  indent += "  ";
}

const timeLog = (label = "default") => log(`${label}: ${Date.now() - started[label]}ms`);

define(globalThis, {
  console: {
    log,
    info: log,
    warn: writer("warn"),
    error,
    debug,
    trace: debug,
    dir: (/** @type {unknown} */ value) => log(value),
    table: (/** @type {unknown} */ value) => log(value),
    /** @param {unknown} condition @param {unknown[]} args */
    assert(condition, ...args) {
      if (!condition) error(args.length > 0 ? `Assertion failed: ${format(args)}` : "Assertion failed");
    },
    count(label = "default") {
      counts[label] = (counts[label] ?? 0) + 1;
      log(`${label}: ${counts[label]}`);
    },
    countReset: (label = "default") => void delete counts[String(label)],
    group,
    groupCollapsed: group,
    groupEnd() {
      indent = indent.slice(2);
    },
    time(label = "default") {
      started[label] = Date.now();
    },
    timeLog,
    timeEnd: timeLog,
    clear() {},
  },
});
