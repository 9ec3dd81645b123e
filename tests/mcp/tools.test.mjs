import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { call, everyWay, signal, textOf } from "./harness.mjs";

const namesOf = async (client) => (await client.listTools()).tools.map(({ name }) => name);

everyWay((setUp, revision) => {
  test("tools are listed with their schemas, and give structured results", async (t) => {
    const client = await (await setUp(t)).connect();
    assert.equal(client.getNegotiatedProtocolVersion(), revision);
    const [add, booking] = (await client.listTools()).tools;
    assert.equal(add.description, "Add two numbers.");
    assert.deepEqual(add.inputSchema.required, ["a", "b"]);
    assert.deepEqual(add.outputSchema.properties, { sum: { type: "number" } });
    assert.deepEqual(Object.keys(booking.inputSchema.properties), ["place"]);

    assert.deepEqual((await call(client, "add", { a: 1, b: 2 })).structuredContent, { sum: 3 });
    assert.deepEqual((await call(client, "nap", { ms: 100 })).structuredContent, { result: "rested" });
  });

  test("failures name their cause", async (t) => {
    const client = await (await setUp(t)).connect();
    for (const [name, input, cause] of [
      ["add", { a: 1 }, /invalid_input.*b is required/],
      ["nap", { ms: 0, fails: true }, /bad dream/],
      ["holdline_reply", { run: "nonsense", text: "hi" }, /unknown_run/],
    ]) {
      const result = await call(client, name, input);
      assert.ok(result.isError);
      assert.match(textOf(result), cause);
    }
    await assert.rejects(call(client, "ad"), { code: -32602, message: /no tool `ad`/ });
  });

  test("a builder saves, tests, calls and deletes a tool, and is told that the list changed", async (t) => {
    const world = await setUp(t);
    const changed = signal();
    const listChanged = { tools: { debounceMs: 0, onChanged: (_, tools) => changed.resolve(tools) } };
    const client = await world.connect({ builder: true, listChanged });
    const definition = {
      inputs: { n: "number" },
      code: "return { twice: 2 * getInput().n };",
      tests: [
        { name: "doubles", input: { n: 2 }, output: { twice: 4 } },
        { name: "is wrong", input: { n: 2 }, output: { twice: 5 } },
      ],
    };
    const save = (input) => call(client, "holdline_save_tool", { name: "twice", definition, ...input });
    const { etag } = (await save()).structuredContent;
    assert.ok((await changed).some(({ name }) => name === "twice"));
    const { passed, failed } = (await call(client, "holdline_test_tool", { name: "twice" }))
      .structuredContent;
    assert.deepEqual([passed, failed], [1, 1]);

    assert.match(textOf(await save()), /tool_exists/);
    assert.match(textOf(await save({ etag: "old" })), /stale_edit/);
    assert.match(textOf(await save({ etag, definition: { code: "\nreturn (" } })), /tools\/twice.js:2/);
    assert.deepEqual((await call(client, "twice", { n: 4 })).structuredContent, { twice: 8 });
    assert.equal(readFileSync(join(world.folder, "tools/twice.js"), "utf8"), definition.code);
    const read = await call(client, "holdline_read_tool", { name: "twice" });
    assert.deepEqual(read.structuredContent, { etag, definition });

    await call(client, "holdline_delete_tool", { name: "twice", etag });
    assert.ok(!(await namesOf(client)).includes("twice"));
  });

  test("no one else sees or can call the Builder's tools", async (t) => {
    const client = await (await setUp(t)).connect();
    assert.deepEqual(await namesOf(client), [
      "add",
      "booking",
      "hasty",
      "listen",
      "nap",
      "holdline_reply",
      "holdline_resume",
    ]);
    const refused = await call(client, "holdline_save_tool", { name: "x", definition: { code: "" } });
    assert.match(textOf(refused), /^forbidden/);
  });
});
