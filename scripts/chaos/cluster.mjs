// The nodes, what is done to them, and a client that tries until one of them answers.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomInt, randomUUID } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

/** Past the engine's lease on a pending event, and its claim on a timer. */
const FREEZE_MS = 6000;
/** Less than a freeze, so that a frozen node wakes with requests that others have since served. */
const REQUEST_MS = 3000;
const STUCK_MS = 120_000;

/** @typedef {{ child?: import("node:child_process").ChildProcess, url?: string, isFrozen?: boolean }} Node */
/** @typedef {{ path: string, body?: unknown, key?: string, mayConflict?: boolean }} Request */

/** @template T @param {string} what @param {() => T | Promise<T>} look Repeated until it gives something. */
export async function until(what, look) {
  for (const deadline = Date.now() + STUCK_MS; Date.now() < deadline; await sleep(20)) {
    const found = await look();
    if (found) return found;
  }
  assert.fail(`stuck waiting for ${what}`);
}

export class Cluster {
  /** How often each kind of thing has happened. @type {Record<string, number>} */
  tally = {};
  /** Set while no request may succeed. @type {symbol | undefined} */
  outage;
  /** @type {Node[]} */
  #nodes = [];
  #key = randomUUID();
  #agent = new http.Agent({ keepAlive: true });
  #thawed = Promise.resolve();
  #spawn;

  /** @param {string} binary @param {string} folder @param {string} database */
  constructor(binary, folder, database) {
    const log = fs.openSync(path.join(folder, "nodes.log"), "a");
    const args = ["serve", "--json", "--listen", "127.0.0.1:0", "--project", path.join(folder, "project")];
    const env = { HOLDLINE_API_KEY: this.#key, HOLDLINE_DB: database };
    this.#spawn = () => spawn(binary, args, { env, stdio: ["ignore", "pipe", log] });
  }

  /** @param {string} what */
  count(what) {
    this.tally[what] = (this.tally[what] ?? 0) + 1;
  }

  /** @param {number} count */
  async start(count) {
    this.#nodes = Array.from({ length: count }, () => ({}));
    for (const node of this.#nodes) this.#supervise(node);
    await this.allUp();
  }

  /** @param {Node} node */
  async #supervise(node) {
    for (;;) {
      const child = this.#spawn();
      node.child = child;
      createInterface(child.stdout).once("line", (line) => {
        if (!child.killed) node.url = JSON.parse(line).url;
      });
      const [, signal] = await once(child, "exit");
      // It may refuse to start while its database is away, but once serving it must not give up.
      assert(!node.url, `a node ended by itself (${signal ?? child.exitCode})`);
      if (!signal) await sleep(200);
    }
  }

  #serving() {
    return this.#nodes.filter((node) => node.url && !node.isFrozen);
  }

  /** Gives the nodes that are not frozen, once all of them are serving. */
  async allUp() {
    await until("the nodes to start", () => this.#nodes.every((node) => node.url));
    return this.#serving();
  }

  /** @returns {Promise<Node>} */
  #anyNode() {
    return until("a node", () => {
      const nodes = this.#serving();
      return nodes.length > 0 && nodes[randomInt(nodes.length)];
    });
  }

  /** @param {Node} node */
  #kill(node) {
    node.url = undefined;
    node.child?.kill("SIGKILL");
  }

  async kill() {
    this.#kill(await this.#anyNode());
    this.count("kills");
  }

  /** Returns once it is frozen, so that other faults can fall meanwhile. */
  async freeze() {
    await this.#thawed;
    const node = await this.#anyNode();
    node.isFrozen = true;
    node.child.kill("SIGSTOP");
    this.count("freezes");
    this.#thawed = sleep(FREEZE_MS).then(() => {
      node.child.kill("SIGCONT");
      node.isFrozen = false;
    });
  }

  async restartAll() {
    await this.#thawed;
    for (const node of await this.allUp()) this.#kill(node);
    await this.allUp();
  }

  end() {
    for (const node of this.#nodes) this.#kill(node);
  }

  /**
   * One try. The status is 0 if there was no answer.
   * @param {Node} node @param {Request} request @returns {Promise<{ status: number, body?: any }>}
   */
  async send(node, { path, body, key }) {
    const headers = { authorization: `Bearer ${this.#key}`, "content-type": "application/json" };
    const request = http.request(node.url + path, {
      method: body ? "POST" : "GET",
      headers: key ? { ...headers, "idempotency-key": key } : headers,
      agent: this.#agent,
      signal: AbortSignal.timeout(REQUEST_MS),
    });
    request.on("error", () => {}).end(JSON.stringify(body));
    try {
      const [response] = await once(request, "response");
      return { status: response.statusCode, body: await json(response) };
    } catch {
      return { status: 0 };
    }
  }

  /** Gives the body of the first success. @param {Request} request */
  insist(request) {
    return until(`an answer to ${request.path}`, async () => {
      const [node, outage] = [await this.#anyNode(), this.outage];
      if (!node.url) return;
      const { status, body } = await this.send(node, request);
      if (status === 0 || status === 503) return this.count(status ? "503s" : "unanswered requests");
      const isFine = status < 300 || (status === 409 && request.mayConflict);
      assert(isFine, `${request.path} gave ${status}: ${JSON.stringify(body)}`);
      assert(!outage || outage !== this.outage, `${request.path} succeeded with no database`);
      return body;
    });
  }
}
