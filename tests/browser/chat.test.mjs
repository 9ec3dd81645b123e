import assert from "node:assert/strict";
import test from "node:test";
import { setUp } from "./harness.mjs";

const HOSTILE = `<img src=x onerror=alert(1)></textarea><script>alert(2)</script> & "A-17"`;

async function begin(t) {
  const world = await setUp(t, { width: 390, height: 760 });
  await world.page.goto(`${world.url}/chat`);
  await world.page.getByRole("button", { name: "Start a conversation" }).click();
  await world.page.getByText("Which order").waitFor();
  return world;
}

async function say(page, text) {
  await page.getByLabel("Your message").fill(text);
  await page.keyboard.press("Enter");
}

test("a chat on a phone survives a restart and a reload, and HTML stays text", async (t) => {
  const world = await begin(t);
  const { page } = world;
  await world.kill();
  await say(page, HOSTILE);
  await page.getByText("Reconnecting").waitFor();
  await world.start();
  await page.getByText(`What is wrong with ${HOSTILE}?`).waitFor();

  await page.goto(`${world.url}/chat`);
  assert.equal(await page.getByLabel("Reason").inputValue(), "");
  await world.photograph("chat-form");
  await page.getByLabel("Reason").selectOption("Damaged");
  await page.getByLabel("How many").fill("0");
  await page.getByRole("button", { name: "Submit" }).click();
  await page.getByText("less than the minimum").waitFor();
  await page.getByLabel("How many").fill("2");
  await page.getByRole("button", { name: "Submit" }).click();

  await page.getByText("attach a photo").waitFor();
  await page
    .getByLabel("Attach files")
    .setInputFiles({ name: "box.png", mimeType: "image/png", buffer: Buffer.from("png") });
  await say(page, "Here it is");
  await page.getByText("Got box.png. We will refund 2 items.").waitFor();
  assert.equal(await page.locator(".bubble").count(), 7);
  assert.equal(await page.locator("#messages img, #messages script").count(), 0);
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));

  await page.getByRole("button", { name: "End conversation" }).click();
  await page.getByText("This conversation has ended").waitFor();
  await say(page, "One more thing");
  await page.getByText("This request is closed.").waitFor();
  await world.photograph("chat");
});

test("a message begun before a new question came doesn't answer it", async (t) => {
  const { page, api } = await begin(t);
  await page.getByLabel("Your message").fill("A-1");
  const [{ id }] = (await api("/v1/items")).data;
  await api(`/v1/items/${id}/conversations/EndUserConvo/messages`, { body: "B-2" });
  await page.getByText("What is wrong with B-2?").waitFor();
  await page.keyboard.press("Enter");
  await page.getByText("still needs an answer").waitFor();
  assert.match((await api(`/v1/items/${id}`)).waitingFor[0].message.body, /What is wrong/);
});

test("submitting an earlier form leaves the open one to be filled in", async (t) => {
  const { page, api, url } = await setUp(t);
  await api("/v1/items", { id: "t", tool: "two_forms" });
  await page.goto(url + (await api("/v1/items/t/conversations/EndUserConvo")).chatUrl);
  await page.getByLabel("feedback").fill("Quick service");
  await page.getByRole("button", { name: "Submit" }).first().click();
  await page.getByText("still needs an answer").waitFor();
  await page.reload();
  await page.getByText("Quick service").waitFor();
  assert.equal(await page.getByLabel("feedback").isVisible(), false);
  assert.equal(await page.getByLabel("address").isVisible(), true);
});
