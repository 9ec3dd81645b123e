// What the SDK's client hides or won't send, in raw JSON-RPC, and what belongs to one transport.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { BINARY, call, KEY, NEW, OLD, setUp, signal, textOf } from "./harness.mjs";

const message = (id, method, params) => JSON.stringify({ jsonrpc: "2.0", id, method, params });
const OPENING = { protocolVersion: OLD, capabilities: {}, clientInfo: { name: "raw", version: "1" } };

test("standard output holds only the protocol, with debug logs, console.log and a line of nonsense", async (t) => {
  const { folder } = await setUp(t, "stdio");
  const server = spawn(BINARY, ["mcp", "--project", folder, "--log", "debug"], {
    stdio: ["pipe", "pipe", "ignore"],
  });
  const exit = once(server, "exit");
  const lines = [
    message(1, "initialize", OPENING),
    message(undefined, "notifications/initialized"),
    "not JSON",
    // With the experimental `task` of 2025-11-25, which a server that doesn't offer it must ignore.
    message(2, "tools/call", { name: "nap", arguments: { ms: 10 }, task: { ttl: 1000 } }),
  ];
  server.stdin.write(`${lines.join("\n")}\n`);
  const results = {};
  for await (const line of createInterface(server.stdout)) {
    const { jsonrpc, id, result } = JSON.parse(line);
    assert.equal(jsonrpc, "2.0");
    results[id] = result;
    if (id === 2) server.stdin.end();
  }
  assert.equal(results[1].capabilities.tasks, undefined);
  assert.deepEqual(results[2].structuredContent, { result: "rested" });
  assert.deepEqual(await exit, [0, null]);
});

test("one request with a key is a whole call, and with none it is refused", async (t) => {
  const { url } = await setUp(t, "http");
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": NEW,
    "io.modelcontextprotocol/clientCapabilities": {},
  };
  const post = (key) =>
    fetch(`${url}/mcp`, {
      method: "POST",
      headers: {
        authorization: `Bearer ${key}`,
        accept: "application/json, text/event-stream",
        "content-type": "application/json",
        "mcp-protocol-version": NEW,
        "mcp-method": "tools/call",
        "mcp-name": "add",
      },
      body: message(1, "tools/call", { name: "add", arguments: { a: 1, b: 2 }, _meta }),
    });
  assert.deepEqual((await (await post(KEY)).json()).result.structuredContent, { sum: 3 });
  assert.equal((await post("wrong")).status, 401);
});

test("a session outlives its server", async (t) => {
  const world = await setUp(t, "http", OLD);
  const client = await world.connect({ elicit: () => ({ action: "decline" }) });
  await world.crash();
  assert.match(textOf(await call(client, "booking", { place: "Roma" })), /^cancelled/);
});

test("a clean stop ends an open elicitation with the way to go on", async (t) => {
  const [world, asked] = [await setUp(t, "http", OLD), signal()];
  const client = await world.connect({ elicit: () => new Promise(asked.resolve) });
  const result = call(client, "booking", { place: "Roma" });
  await asked;
  assert.equal(await world.stop("SIGTERM"), 0);
  assert.match((await result).structuredContent._waiting.question.text, /Name\?/);
});

test("a client can't answer for the person of a work item that MCP didn't start", async (t) => {
  const world = await setUp(t, "http", NEW);
  const started = await fetch(`${world.url}/v1/items`, {
    method: "POST",
    headers: { authorization: `Bearer ${KEY}` },
    body: JSON.stringify({ tool: "booking", input: { place: "Roma" } }),
  });
  const input = { run: (await started.json()).run.id, text: "Ada" };
  assert.match(textOf(await call(await world.connect(), "holdline_reply", input)), /^unknown_run/);
});
