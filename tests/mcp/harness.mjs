// The official SDK's client, and a real Holdline on a copy of `project`. HOLDLINE_BIN names the binary.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { describe } from "node:test";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

export const KEY = "a-key-for-tests";
export const BINARY = process.env.HOLDLINE_BIN ?? join(import.meta.dirname, "../../target/debug/holdline");
export const [OLD, NEW] = ["2025-11-25", "2026-07-28"];

/** Declares some tests once for each transport and revision. */
export function everyWay(declare, revisions = [OLD, NEW]) {
  for (const transport of ["stdio", "http"]) {
    for (const revision of revisions) {
      describe(`${transport}, ${revision}`, () => declare((t) => setUp(t, transport, revision), revision));
    }
  }
}

export async function setUp(test, transport, revision) {
  const folder = mkdtempSync(join(tmpdir(), "holdline-"));
  cpSync(join(import.meta.dirname, "project"), folder, { recursive: true });
  const world = { folder, url: "http://127.0.0.1:0" };
  const clients = [];
  let server;

  async function serve() {
    const args = ["serve", "--json", "--project", folder, "--listen", new URL(world.url).host];
    server = spawn(BINARY, args, { env: { HOLDLINE_API_KEY: KEY }, stdio: ["ignore", "pipe", "ignore"] });
    const [line] = await once(createInterface(server.stdout), "line");
    world.url = JSON.parse(line).url;
  }

  world.stop = async (signal) => {
    const stopping = server;
    server = undefined;
    stopping?.kill(signal);
    return stopping && (await once(stopping, "exit"))[0];
  };

  world.runKey = () =>
    JSON.parse(execFileSync(BINARY, ["keys", "create", "--json", "--project", folder], { env: {} })).key;

  function link(builder) {
    if (transport === "stdio") {
      const args = ["mcp", "--project", folder, ...(builder ? ["--builder"] : [])];
      return new StdioClientTransport({ command: BINARY, args });
    }
    const headers = { authorization: `Bearer ${builder ? KEY : world.runKey()}` };
    return new StreamableHTTPClientTransport(new URL("/mcp", world.url), { requestInit: { headers } });
  }

  /** With `elicit`, the client has elicitation, and that is its user. */
  world.connect = async ({ builder, elicit, ...options } = {}) => {
    const client = new Client(
      { name: "tests", version: "1" },
      {
        capabilities: elicit ? { elicitation: { form: {} } } : {},
        versionNegotiation: { mode: revision === NEW ? { pin: NEW } : "legacy" },
        ...options,
      },
    );
    if (elicit)
      client.setRequestHandler("elicitation/create", ({ params }, context) => elicit(params, context));
    await client.connect(link(builder));
    clients.push(client);
    // From here on, the client checks results against their output schemas.
    await client.listTools();
    return client;
  };

  /** Kills the server with no warning. On stdio, the next client starts its own. */
  world.crash = async (client) => {
    if (transport === "stdio") process.kill(client.transport.pid, "SIGKILL");
    else await world.stop("SIGKILL").then(serve);
  };

  if (transport === "http") await serve();
  test.after(async () => {
    await Promise.all(clients.map((client) => client.close()));
    await world.stop("SIGKILL");
    rmSync(folder, { recursive: true });
  });
  return world;
}

export const call = (client, name, input = {}, options) =>
  client.callTool({ name, arguments: input }, options);
export const textOf = (result) => result.content.map(({ text }) => text).join("\n");

/** A promise with its `resolve`. */
export function signal() {
  let resolve;
  const promise = new Promise((its) => {
    resolve = its;
  });
  return Object.assign(promise, { resolve });
}
