// Prints expressions that use the web globals, each with Node's answer, as JSON lines.
//
//   node generate.mjs [DRAWS] > answers.jsonl
//
// Each template is drawn DRAWS times, and each `$name` in it becomes one of that name's values.

import { createRequire } from "node:module";
import { answer } from "./answer.js";
import { TEMPLATES, VALUES } from "./templates.mjs";

globalThis.require = createRequire(import.meta.url);

let state = 1;
function pick(choices) {
  state = (state * 48271) % (2 ** 31 - 1);
  return choices[state % choices.length];
}

const fill = (template) => template.replace(/\$([a-z]+)/g, (_, name) => fill(pick(VALUES[name])));

const draws = Number(process.argv[2] ?? 6);
const expressions = new Set(
  TEMPLATES.flatMap((template) => Array.from({ length: draws }, () => fill(template))),
);
for (const expression of expressions) console.log(JSON.stringify([expression, await answer(expression)]));
