// A real server on a copy of `project`, and Chromium. HOLDLINE_BIN and CHROMIUM name the two programs.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

export const KEY = "a-key-for-tests";
const BINARY = process.env.HOLDLINE_BIN ?? join(import.meta.dirname, "../../target/debug/holdline");

export async function setUp(test, viewport = { width: 1280, height: 760 }) {
  const folder = mkdtempSync(join(tmpdir(), "holdline-"));
  cpSync(join(import.meta.dirname, "project"), folder, { recursive: true });
  const world = { folder, url: "http://127.0.0.1:0" };
  let server;

  world.start = async () => {
    const args = ["serve", "--json", "--project", folder, "--listen", new URL(world.url).host];
    server = spawn(BINARY, args, { env: { HOLDLINE_API_KEY: KEY }, stdio: ["ignore", "pipe", "ignore"] });
    const [line] = await once(createInterface(server.stdout), "line");
    world.url = JSON.parse(line).url;
  };
  world.kill = async () => {
    server.kill("SIGKILL");
    await once(server, "exit");
  };
  world.api = async (path, body) => {
    const headers = { authorization: `Bearer ${KEY}` };
    return (
      await fetch(world.url + path, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) })
    ).json();
  };
  await world.start();

  const executablePath =
    process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath });
  world.page = await browser.newPage({ viewport });
  const complaints = [];
  world.page.on("pageerror", (error) => complaints.push(error.message));
  world.page.on(
    "console",
    (line) => /Content Security Policy/.test(line.text()) && complaints.push(line.text()),
  );
  world.page.on(
    "request",
    (request) => request.url().startsWith(world.url) || complaints.push(request.url()),
  );
  world.page.on("dialog", (dialog) =>
    dialog.type() === "confirm" ? dialog.accept() : complaints.push(dialog.message()),
  );

  world.signIn = async (path) => {
    await world.page.goto(world.url + path);
    await world.page.getByLabel("API key").fill(KEY);
    await world.page.keyboard.press("Enter");
    await world.page.getByRole("link", { name: "Work items" }).waitFor();
  };
  /** With SCREENSHOTS set to a folder, each test leaves pictures there. */
  world.photograph = (name) =>
    process.env.SCREENSHOTS && world.page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`) });

  test.after(async () => {
    await browser.close();
    await world.kill();
    rmSync(folder, { recursive: true });
    assert.deepEqual(complaints, []);
  });
  return world;
}
