// The databases to run on, and how each goes away for a while.

import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { until } from "./cluster.mjs";

/** @typedef {import("./cluster.mjs").Cluster} Cluster */
/** @typedef {{ address: string, remove(): void, outage?(cluster: Cluster): Promise<void> }} Database */

const run = promisify(execFile);
const POSTGRES = fileURLToPath(new URL("../postgres.sh", import.meta.url));

/** A request that can't succeed without a commit. */
const probe = () => ({ path: "/v1/items", body: { id: randomUUID(), tool: "survey", input: { number: 1 } } });

/** @param {string} folder @returns {Promise<Database>} */
async function postgres(folder) {
  const dir = path.join(folder, "postgres");
  const { stdout } = await run(POSTGRES, ["start", dir]);
  let crashes = false;
  return {
    address: stdout.match(/HOLDLINE_TEST_POSTGRES=(.*)/)[1],
    remove: () => execFileSync(POSTGRES, ["stop", dir, "immediate"]),
    async outage(cluster) {
      const nodes = await cluster.allUp();
      crashes = !crashes;
      await run(POSTGRES, ["stop", dir, crashes ? "immediate" : "fast"]);
      cluster.outage = Symbol();
      for (const node of nodes) {
        const { status, body } = await cluster.send(node, probe());
        assert.deepEqual([status, body?.code], [503, "store_unavailable"]);
      }
      await sleep(500);
      cluster.outage = undefined;
      await run(POSTGRES, ["start", dir]);
      cluster.count(crashes ? "database crashes" : "database restarts");
    },
  };
}

/** @param {string} folder @returns {Promise<Database>} */
async function sqlite(folder) {
  return { address: path.join(folder, "state.db"), remove() {} };
}

/** @param {string} folder @returns {Promise<Database>} */
async function fullDisk(folder) {
  const disk = path.join(folder, "disk");
  const filler = path.join(disk, "filler");
  fs.mkdirSync(disk);
  await run("mount", ["-t", "tmpfs", "-o", "size=64m", "tmpfs", disk]);
  let killsWhileFull = false;
  return {
    address: path.join(disk, "state.db"),
    remove: () => execFileSync("umount", ["--lazy", disk]),
    async outage(cluster) {
      const [node] = await until("a node", () => cluster.allUp().then((nodes) => nodes.length > 0 && nodes));
      assert.throws(() => fs.writeFileSync(filler, Buffer.alloc(64 << 20)), { code: "ENOSPC" });
      // Commits go on for as long as the database's files have room within them.
      const refusal = await until("the disk to be full", async () => {
        const answers = await Promise.all(Array.from({ length: 8 }, () => cluster.send(node, probe())));
        return answers.find(({ status }) => status >= 300);
      });
      assert.equal(refusal.status, 503);
      if (killsWhileFull) await cluster.kill();
      killsWhileFull = !killsWhileFull;
      await sleep(500);
      fs.rmSync(filler);
      cluster.count("full disks");
    },
  };
}

export const DATABASES = { postgres, sqlite, "full-disk": fullDisk };
