// `getConversationTranscript`. Messages never change, so each is fetched once, and copied
// for each transcript in which the script looks at it.

import { String, define, host, keys, parse, setPrototypeOf, stringify, table } from "./bridge.js";
import { coded } from "./errors.js";
import { lazily } from "./lazy-array.js";

/**
 * @typedef {{ name: string, contentType: string, file: number }} StoredFile
 * @typedef {{ id: string, from: string, body: string, at: string }} Said
 * @typedef {Said & { attachments: StoredFile[], form: string | null }} Stored The form is JSON text.
 * @typedef {{ conversation: number, after: number, messages: Stored[] }} Thread
 */

/** @type {Record<string, Thread>} */
const threads = table();

/** @param {string} name @param {number} conversation */
export function addConversation(name, conversation) {
  threads[name] = { conversation, after: 0, messages: [] };
}

/** @param {object} request */
const read = (request) => host("read", stringify(setPrototypeOf(request, null)));

/** A file's content is fetched only if the script asks for it. @param {StoredFile} stored */
const attachment = ({ name, contentType, file }) => ({
  name,
  contentType,
  get base64() {
    return read({ file });
  },
});

/** @param {Stored} stored */
function copy({ id, from, body, at, attachments, form }) {
  const files = [];
  for (let i = 0; i < attachments.length; i++) files[i] = attachment(attachments[i]);
  return { id, from, body, at, attachments: files, form: form === null ? null : parse(form) };
}

/** @this {ReturnType<typeof copy>[]} */
function toString() {
  return this.map(({ from, body, form, attachments }) => {
    const values = from === "person" && form ? [stringify(form)] : [];
    const files = attachments.map(({ name }) => `[${name}]`);
    return `${from}: ${[body, ...values, ...files].filter(Boolean).join(" ")}`;
  }).join("\n");
}

/** @param {unknown} name */
function getConversationTranscript(name) {
  const thread = threads[String(name)];
  if (!thread) {
    const names = keys(threads).map((bound) => `"${bound}"`);
    const bound = names.length > 0 ? `its conversations are ${names.join(", ")}` : "it has none bound";
    throw coded("unknown_conversation", `this tool has no conversation "${String(name)}": ${bound}`);
  }
  const { messages } = thread;
  const news = parse(read({ conversation: thread.conversation, after: thread.after }));
  thread.after = news.through;
  for (let i = 0; i < news.messages.length; i++) messages[messages.length] = news.messages[i];

  return lazily(define([], { toString }), messages.length, (index) => copy(messages[index]));
}

define(globalThis, { getConversationTranscript });
