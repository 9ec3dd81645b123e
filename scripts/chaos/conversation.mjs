// One conversation: three questions, of which a nested tool asks the second.

import assert from "node:assert/strict";
import { until } from "./cluster.mjs";

/** @typedef {import("./cluster.mjs").Cluster} Cluster */
/** The run, and the ids of the questions, that the person was given. @typedef {{ run: string, questions: string[] }} Told */

const ASK = `const ask = (body) => tools.add_message_to_enduserconvo({ body, waitMode: "waitForReply" });`;

/** Some runs also wait for a timer, and some compute for long enough to need a lease. */
export const TOOLS = {
  "survey.yaml": "inputs: { EndUserConvo: conversation, number: integer }\nuses: [second]",
  "survey.js": `${ASK}
    const { number } = getInput(), answers = [await ask("question 0")];
    if (number % 10 === 3) await new Promise((wake) => setTimeout(wake, 50));
    answers.push(await tools.second());
    if (number % 100 === 7) for (let i = 0; i < 1e6; i++) globalThis.last = i;
    return [...answers, await ask("question 2")];`,
  "second.js": `${ASK} return await ask("question 1");`,
};

const TURNS = [0, 1, 2];
/** @param {number} number */
const thread = (number) => `/v1/items/c${number}/conversations/EndUserConvo/messages`;
/** @param {number} number @param {number} turn */
const answer = (number, turn) => `answer-${number}-${turn}`;

/** @param {Cluster} cluster @param {number} number @returns {Promise<Told>} */
export async function converse(cluster, number) {
  const start = { id: `c${number}`, tool: "survey", input: { number } };
  let update = await cluster.insist({ path: "/v1/items?wait=2s", body: start, key: `start-${number}` });
  const told = { run: update.run.id, questions: [] };

  /** Looks for what an update was too early to hold. @template T @param {(run: any) => T} look */
  const poll = (look) =>
    until(`conversation ${number}`, async () => {
      const run = await cluster.insist({ path: `/v1/runs/${told.run}` });
      if (run.error?.code === "attempts_died") {
        cluster.count("held runs");
        await cluster.insist({ path: `/v1/runs/${told.run}/retry`, body: {}, mayConflict: true });
      }
      return look(run);
    });

  for (const turn of TURNS) {
    /** @param {any} message */
    const ifNext = (message) => message?.body === `question ${turn}` && message;
    const question = ifNext(update.messages[0]) || (await poll((run) => ifNext(run.waitingFor[0]?.message)));
    told.questions.push(question.id);
    const body = { id: answer(number, turn), body: answer(number, turn) };
    update = await cluster.insist({ path: `${thread(number)}?wait=2s`, body });
  }
  if (update.run?.status !== "completed") await poll((run) => run.status === "completed");
  return told;
}

/** @param {Cluster} cluster @param {number} number @param {Told} told */
export async function check(cluster, number, told) {
  const messages = await cluster.insist({ path: thread(number) });
  assert.deepEqual(
    messages.data.map(({ id, body }) => [id, body]),
    TURNS.flatMap((turn) => [
      [told.questions[turn], `question ${turn}`],
      [answer(number, turn), answer(number, turn)],
    ]),
  );
  const runs = await cluster.insist({ path: `/v1/runs?item=c${number}` });
  assert.deepEqual(
    runs.data.map(({ id, status, output }) => [id, status, output]),
    [[told.run, "completed", TURNS.map((turn) => answer(number, turn))]],
  );
}
