// Holds conversations with real nodes while they are killed and frozen and their database goes
// away, and fails if anything acknowledged is lost or doubled. The defaults are a small size.
//
//   node scripts/chaos.mjs [--binary PATH] [--db postgres|sqlite|full-disk] [--nodes N] [--clients N]
//                          [--conversations N] [--kills N] [--freezes N] [--outages N]
//
// `full-disk` is SQLite on a small tmpfs, which needs root. Its outage is that disk filling up.

import assert from "node:assert/strict";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { Cluster } from "./chaos/cluster.mjs";
import { check, converse, TOOLS } from "./chaos/conversation.mjs";
import { DATABASES } from "./chaos/databases.mjs";

const DEFAULTS = {
  binary: "target/debug/holdline",
  db: "postgres",
  nodes: "3",
  clients: "32",
  conversations: "600",
  kills: "15",
  freezes: "1",
  outages: "2",
};
const { values } = parseArgs({
  options: Object.fromEntries(
    Object.entries(DEFAULTS).map(([name, value]) => [name, { type: "string", default: value }]),
  ),
});
/** @param {keyof typeof DEFAULTS} name */
function count(name) {
  assert.match(values[name], /^\d+$/, `--${name} takes a number`);
  return Number(values[name]);
}
assert(Object.hasOwn(DATABASES, values.db), `--db is one of ${Object.keys(DATABASES).join(", ")}`);

const folder = fs.mkdtempSync(path.join(os.tmpdir(), "holdline-chaos-"));
// PostgreSQL may run as another user.
fs.chmodSync(folder, 0o711);
fs.mkdirSync(path.join(folder, "project/tools"), { recursive: true });
for (const [name, text] of Object.entries(TOOLS)) {
  fs.writeFileSync(path.join(folder, "project/tools", name), text);
}
const database = await DATABASES[values.db](folder);
const cluster = new Cluster(path.resolve(values.binary), folder, database.address);
process.on("exit", (status) => {
  cluster.end();
  database.remove();
  if (status === 0) fs.rmSync(folder, { recursive: true });
  else console.error(`The logs are in ${folder}`);
});
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));
await cluster.start(count("nodes"));

const total = count("conversations");
/** Each kind of fault is spread evenly over the conversations. @param {number} times @param {() => Promise<void>} fault */
const spread = (times, fault) =>
  Array.from({ length: times }, (_, index) => ({ at: Math.floor(((index + 0.5) / times) * total), fault }));
const faults = [
  ...spread(count("kills"), () => cluster.kill()),
  ...spread(count("freezes"), () => cluster.freeze()),
  ...spread(database.outage ? count("outages") : 0, () => database.outage(cluster)),
].sort((a, b) => a.at - b.at);

/** @param {(number: number) => Promise<void>} work */
async function forEachConversation(work) {
  let next = 0;
  const client = async () => {
    while (next < total) await work(next++);
  };
  await Promise.all(Array.from({ length: count("clients") }, client));
}

const began = performance.now();
/** @type {import("./chaos/conversation.mjs").Told[]} */
const told = [];
let reached = 0;
async function inflict() {
  for (; faults.length > 0; faults.shift()) {
    while (reached < faults[0].at) await sleep(2);
    await faults[0].fault();
  }
}
await Promise.all([
  inflict(),
  forEachConversation(async (number) => {
    // The load never runs far ahead, so every fault falls among conversations.
    while (number > (faults[0]?.at ?? total) + count("clients")) await sleep(5);
    reached = Math.max(reached, number);
    told[number] = await converse(cluster, number);
  }),
]);
const seconds = (performance.now() - began) / 1000;

// What is checked must have come from the database, and not from a node's memory.
await cluster.restartAll();
await forEachConversation((number) => check(cluster, number, told[number]));
console.log(`${total} conversations in ${seconds.toFixed(1)} s lost and doubled nothing.`);
console.table(cluster.tally);
process.exit(0);
