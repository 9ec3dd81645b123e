// Each way that a wait can reach a user. `booking` asks three questions, the second with a form.

import assert from "node:assert/strict";
import { test } from "node:test";
import { TasksClientExtension } from "@modelcontextprotocol/client/ext/tasks";
import { call, everyWay, NEW, OLD, signal, textOf } from "./harness.mjs";

const BOOKING = { name: "booking", arguments: { place: "Roma" } };
const BOOKED = { place: "Roma", name: "Ada", guests: 4, extras: { cake: true }, day: "Friday" };
const ANSWERS = {
  "Welcome.\n\nName?": { reply: "Ada" },
  "How many?": { guests: 4, extras: '{"cake": true}' },
  "Which day?": { reply: "Friday" },
};

const user = ({ message }) => ({ action: "accept", content: ANSWERS[message] });
const answers = ({ inputRequests }) =>
  Object.fromEntries(Object.entries(inputRequests).map(([id, { params }]) => [id, user(params)]));
const waiting = (result) => result.structuredContent._waiting;

function assertBooked(result) {
  assert.deepEqual(result.structuredContent, BOOKED);
  assert.equal(result.content.at(-1).text, "Booked.");
}

everyWay((setUp) => {
  test("elicitation holds a conversation, with a form as its schema", async (t) => {
    const asked = [];
    const elicit = (question) => asked.push(question) && user(question);
    assertBooked(await (await (await setUp(t)).connect({ elicit })).callTool(BOOKING));
    assert.deepEqual(
      asked.map(({ message }) => message),
      Object.keys(ANSWERS),
    );
    const { properties, required } = asked[1].requestedSchema;
    assert.deepEqual(Object.keys(properties), ["guests", "seat", "extras"]);
    assert.deepEqual(
      [properties.guests.type, properties.seat.enum, required],
      ["integer", ["in", "out"], ["guests"]],
    );
  });

  test("an answer that the form refuses is asked for again, with the reason", async (t) => {
    function elicit({ message }) {
      if (message === "How many?") return { action: "accept", content: { guests: 3 } };
      return user({ message: /not accepted: form.guests/.test(message) ? "How many?" : message });
    }
    assertBooked(await (await (await setUp(t)).connect({ elicit })).callTool(BOOKING));
  });

  test("declining cancels the run, and dismissing leaves it waiting", async (t) => {
    let action = "decline";
    const client = await (await setUp(t)).connect({
      elicit: (question) => (action ? { action } : user(question)),
    });
    assert.match(textOf(await client.callTool(BOOKING)), /^cancelled/);
    action = "cancel";
    const { run } = waiting(await client.callTool(BOOKING));
    action = null;
    assertBooked(await call(client, "holdline_resume", { run }));
  });

  test("a client with neither replies with a tool, over a crash, and never twice", async (t) => {
    const world = await setUp(t);
    let client = await world.connect();
    const first = await client.callTool(BOOKING);
    assert.match(textOf(first), /Name\?[^$]*holdline_reply/);
    const { run, question } = waiting(first);
    const reply = (input) => call(client, "holdline_reply", { run, ...input });
    const second = waiting(await reply({ question: question.id, text: "Ada" })).question;
    assert.deepEqual([second.text, second.form.required], ["How many?", ["guests"]]);

    await world.crash(client);
    client = await world.connect();
    assert.match(textOf(await reply({ question: question.id, text: "Ada" })), /^no_question/);
    assert.match(textOf(await reply({ form: { guests: 3 } })), /^invalid_form/);
    await reply({ form: { guests: 4, extras: { cake: true } } });
    assertBooked(await reply({ text: "Friday" }));
  });

  test("a wait that sends nothing doesn't put the last question again", async (t) => {
    const asked = [];
    const elicit = ({ message }) => ({ action: "accept", content: { reply: String(asked.push(message)) } });
    const result = await call(await (await setUp(t)).connect({ elicit }), "listen");
    assert.deepEqual(result.structuredContent, { result: ["1", "2"] });
    assert.deepEqual(asked, ["Well?", "listen is waiting for a message."]);
  });

  test("a long timer gives the run's id at once", async (t) => {
    const client = await (await setUp(t)).connect();
    const { run, wakesAt } = waiting(await call(client, "nap", { ms: 86_400_000 }));
    assert.ok(Date.parse(wakesAt) > Date.now());
    assert.equal(waiting(await call(client, "holdline_resume", { run })).wakesAt, wakesAt);
  });
});

everyWay(
  (setUp) => {
    test("a call that a crash cut off in mid-elicitation is found and resumed", async (t) => {
      const [world, asked] = [await setUp(t), signal()];
      const elicit = (question) =>
        question.message === "How many?" ? new Promise(asked.resolve) : user(question);
      const first = await world.connect({ elicit });
      first.callTool(BOOKING).catch(() => {});
      await asked;
      await world.crash(first);

      const client = await world.connect({ elicit: user });
      const cutOff = async () => (await call(client, "holdline_resume")).structuredContent.calls;
      const [{ run, question }] = await cutOff();
      assert.equal(question.text, "How many?");
      assertBooked(await call(client, "holdline_resume", { run }));
      assert.deepEqual(await cutOff(), []);
    });

    test("a question that times out is withdrawn", async (t) => {
      const withdrawn = signal();
      const elicit = (_, { mcpReq }) =>
        new Promise(() => mcpReq.signal.addEventListener("abort", withdrawn.resolve));
      const client = await (await setUp(t)).connect({ elicit });
      assert.deepEqual((await call(client, "hasty")).structuredContent, { result: "silence" });
      await withdrawn;
    });
  },
  [OLD],
);

everyWay(
  (setUp) => {
    test("a round trip goes on after a crash, and a repeated one answers nothing", async (t) => {
      const world = await setUp(t);
      const connect = () => world.connect({ elicit: user, inputRequired: { autoFulfill: false } });
      let client = await connect();
      const send = (more) => client.callTool({ ...BOOKING, ...more }, { allowInputRequired: true });
      const answer = (asked) => send({ requestState: asked.requestState, inputResponses: answers(asked) });
      const first = await send();
      const second = await answer(first);

      await world.crash(client);
      client = await connect();
      assert.deepEqual((await answer(first)).inputRequests, second.inputRequests);
      assertBooked(await answer(await answer(second)));
    });

    async function withTasks(world) {
      const tasks = new TasksClientExtension();
      await world.connect({ elicit: user, extensions: [tasks] });
      return tasks;
    }

    test("a task holds a conversation, over a crash", async (t) => {
      const world = await setUp(t);
      let tasks = await withTasks(world);
      const { taskId } = (await tasks.callTool(BOOKING)).task;
      await tasks.update(taskId, answers(await tasks.get(taskId)));

      await world.crash(tasks.client);
      tasks = await withTasks(world);
      const asked = [];
      async function onUpdate(task) {
        if (task.status !== "input_required") return;
        asked.push(task.statusMessage);
        await tasks.update(taskId, answers(task));
      }
      assertBooked((await tasks.waitFor(taskId, { pollIntervalMs: 20, onUpdate })).result);
      assert.deepEqual(asked, ["How many?", "Which day?"]);
    });

    test("only a call that pauses is a task, and it keeps time or is cancelled", async (t) => {
      const tasks = await withTasks(await setUp(t));
      assert.equal((await tasks.callTool({ name: "add", arguments: { a: 1, b: 1 } })).kind, "result");
      const { task } = await tasks.callTool({ name: "hasty", arguments: {} });
      const { result } = await tasks.waitFor(task.taskId, { pollIntervalMs: 50 });
      assert.deepEqual(result.structuredContent, { result: "silence" });

      const { taskId } = (await tasks.callTool(BOOKING)).task;
      await tasks.cancel(taskId);
      assert.equal((await tasks.get(taskId)).status, "cancelled");
    });
  },
  [NEW],
);
