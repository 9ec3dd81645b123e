// Adds, edits and deletes tools, through the Builder API.

import { call, fieldsOf, find, submitting } from "./page.js";

const FIRST_CODE = `const name = await tools.add_message_to_enduserconvo({
  body: "What is your name?",
  waitMode: "waitForReply",
});
return { greeting: \`Hello, \${name}\` };
`;

/** @param {string} name */
const addresses = (name) => ({
  api: `/v1/tools/${encodeURIComponent(name)}`,
  page: `/console/tools/${encodeURIComponent(name)}`,
});

/**
 * @param {HTMLFormElement} form
 * @param {(action: string | undefined) => Promise<unknown>} work
 */
function onSubmit(form, work) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    // The console's own handler is for forms that name their request.
    event.stopPropagation();
    submitting(form, () => work(/** @type {HTMLButtonElement | null} */ (event.submitter)?.value));
  });
}

/** @param {HTMLFormElement} form */
async function add(form) {
  const { api, page } = addresses(find("input", form).value.trim());
  await call("PUT", api, { code: FIRST_CODE }, { "if-none-match": "*" });
  location.assign(`${page}?tab=code`);
}

/**
 * Selects the line that a message starts by naming, as in `tools/quote.js:3: …`.
 * @param {HTMLFormElement} form
 * @param {string} message
 */
function selectFault(form, message) {
  const [, file, line] = message.match(/^(.+?):(\d+):/) ?? [];
  const area = [...form.querySelectorAll("textarea")].find((area) => area.dataset.file === file);
  if (!area) return;
  const lines = area.value.split("\n").slice(0, Number(line));
  const end = lines.join("\n").length;
  area.focus();
  area.setSelectionRange(end - (lines.at(-1)?.length ?? 0), end);
}

/** @param {HTMLFormElement} form */
function edit(form) {
  const { name = "", version } = form.dataset;
  const { api, page } = addresses(name);
  const [status, result] = [find("[role=status]", form), find("#result")];
  const texts = () => Object.fromEntries(fieldsOf(form));
  let [etag, saved] = [`"${version}"`, JSON.stringify(texts())];
  const isChanged = () => JSON.stringify(texts()) !== saved;
  const showChanges = () => {
    status.textContent = isChanged() ? "Not saved" : "";
  };

  async function save() {
    const sent = texts();
    result.replaceChildren();
    const definition = { ...sent, code: String(sent.code).trim() ? sent.code : undefined };
    const response = await call("PUT", api, definition, { "if-match": etag }).catch((error) => {
      selectFault(form, error.message);
      throw error;
    });
    [etag, saved] = [response.headers.get("etag") ?? etag, JSON.stringify(sent)];
    status.textContent = isChanged() ? "Not saved" : "Saved and deployed";
  }

  async function remove() {
    if (!confirm(`Delete ${name} and its tests?`)) return;
    await call("DELETE", api, undefined, { "if-match": etag });
    saved = JSON.stringify(texts());
    location.assign("/console/tools");
  }

  onSubmit(form, async (action) => {
    if (action === "delete") return remove();
    await save();
    if (action === "test") result.innerHTML = await (await call("POST", `${page}/tests`, {})).text();
  });
  form.addEventListener("input", showChanges);
  form.addEventListener("keydown", (event) => {
    if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    form.requestSubmit();
  });
  addEventListener("beforeunload", (event) => isChanged() && event.preventDefault());
}

const [editor, newTool] = [find("#editor"), find("#new-tool")];
if (editor) edit(editor);
if (newTool) onSubmit(newTool, () => add(newTool));
