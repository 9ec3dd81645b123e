import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setUp } from "./harness.mjs";

const CODE = "\nreturn { twice: 2 * getInput().n }; // </textarea> & <b>\n";

test("a tool is added, edited, tested and deleted in the console", async (t) => {
  const { page, signIn, folder, photograph } = await setUp(t, { width: 1280, height: 900 });
  const [script, press] = [
    join(folder, "tools/twice.js"),
    (name) => page.getByRole("button", { name, exact: true }).click(),
  ];
  const area = (name) => page.locator(`textarea[name=${name}]`);
  await signIn("/console/tools");
  await page.getByLabel("Name of a new tool").fill("twice");
  await photograph("tools");
  await press("Add a tool");

  await area("code").fill("const a = 1;\nreturn a +* 2;\n");
  await press("Save");
  await page.getByRole("alert").getByText("tools/twice.js:2").waitFor();
  const selected = await area("code").evaluate((its) =>
    its.value.slice(its.selectionStart, its.selectionEnd),
  );
  assert.equal(selected, "return a +* 2;");

  await area("code").fill(CODE);
  await area("manifest").fill("# Kept.\ninputs:\n  n: number\n");
  await area("tests").fill("- name: doubles\n  input: { n: 2 }\n  output: { twice: 4 }\n");
  await press("Save and run tests");
  await page.getByText("1 passed, 0 failed").waitFor();
  await photograph("editor");
  await page.reload();
  assert.equal(await area("code").inputValue(), CODE);
  assert.match(await area("manifest").inputValue(), /^# Kept/);

  writeFileSync(script, "return 'by hand';");
  await area("code").press("Control+s");
  await page.getByRole("alert").getByText("has changed since it was read").waitFor();
  assert.equal(readFileSync(script, "utf8"), "return 'by hand';");

  await page.reload();
  await press("Delete");
  await page.getByRole("heading", { name: "Tools" }).waitFor();
  assert.ok(!existsSync(script));
});
