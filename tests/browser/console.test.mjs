import assert from "node:assert/strict";
import test from "node:test";
import { setUp } from "./harness.mjs";

test("Try it makes a form from the tool's inputs, and shows the result", async (t) => {
  const { page, signIn, photograph } = await setUp(t);
  await signIn("/console/tools");
  await page.getByRole("link", { name: "refund" }).click();
  await page.getByLabel("order").first().fill("<b>A-17</b>");
  await page.getByLabel("express").selectOption("Yes");
  await page.getByRole("button", { name: "Run" }).click();
  assert.deepEqual(JSON.parse(await page.locator("#output").textContent()), {
    order: "<b>A-17</b>",
    amount: 25,
  });
  await page.getByText("refunding <b>A-17</b>").waitFor();
  await photograph("try");
});

test("the Tests tab runs a tool's tests, and shows a failure with its diff", async (t) => {
  const { page, signIn, photograph } = await setUp(t);
  await signIn("/console/tools/refund?tab=tests");
  await page.getByRole("button", { name: "Run tests" }).click();
  await page.getByText("1 passed, 1 failed").waitFor();
  await page.getByText("tools/refund.test.yaml:8").waitFor();
  assert.match(await page.locator(".expected").textContent(), /"amount": 30/);
  assert.match(await page.locator(".found").textContent(), /"amount": 25/);
  await photograph("tests");
});

test("a trial chat talks to one tool", async (t) => {
  const { page, signIn, photograph } = await setUp(t);
  await signIn("/console/tools/take_return?tab=chat");
  await page.getByRole("button", { name: "Start a trial chat" }).click();
  const chat = page.frameLocator("iframe");
  await chat.getByText("Which order").waitFor();
  await chat.getByLabel("Your message").fill("A-17");
  await chat.getByRole("button", { name: "Send" }).click();
  await chat.getByText("What is wrong with A-17?").waitFor();
  await photograph("trial");
});

test("an operator sees who is waiting, and can reply, edit, cancel and finish", async (t) => {
  const { page, api, signIn, photograph } = await setUp(t);
  for (const id of ["return-1041", "<i>a/b</i>", "return-1042"]) await api("/v1/items", { id });
  await signIn("/");
  await page.getByText("on EndUserConvo: Hello!").first().waitFor();
  await photograph("waiting");
  await page.getByRole("link", { name: "<i>a/b</i>" }).click();
  await page.getByRole("button", { name: "Cancel" }).click();
  await page.getByText("needs a teammate").waitFor();

  await page.getByRole("link", { name: "Work items" }).click();
  await page.getByRole("link", { name: "return-1042" }).click();
  await page.getByLabel("Reply for the person").fill("A-17");
  await page.getByRole("button", { name: "Reply" }).click();
  await page.getByText("What is wrong with A-17?").waitFor();

  const thread = "/v1/items/return-1042/conversations/EndUserConvo/messages";
  await api(thread, { form: { reason: "Damaged", count: 2 } });
  await api(thread, {
    body: "Here it is",
    attachments: [{ name: "box.png", contentType: "image/png", base64: "AA==" }],
  });
  await page.getByText("Step approve").waitFor();
  await photograph("item");
  await page.getByLabel("reason").selectOption("Wrong size");
  await page.getByRole("button", { name: "Save" }).click();
  await page.getByText(`{"reason":"Wrong size"}`).waitFor();
  await page.getByRole("button", { name: "Finish step" }).click();
  await page.getByText("its last step is finished").waitFor();
});

test("an operator's reply doesn't answer a question that came while it was written", async (t) => {
  const { page, api, signIn } = await setUp(t);
  await api("/v1/items", { id: "t" });
  await signIn("/console/items/t");
  await page.getByLabel("Reply for the person").fill("A-1");
  await api("/v1/items/t/conversations/EndUserConvo/messages", { body: "B-2" });
  await page.getByText("What is wrong with B-2?").waitFor();
  await page.getByRole("button", { name: "Reply" }).click();
  await page.locator(".said", { hasText: "A-1" }).waitFor();
  assert.match((await api("/v1/items/t")).waitingFor[0].message.body, /What is wrong/);
});
