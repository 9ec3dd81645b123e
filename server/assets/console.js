// The console. A form's `data-call` names its request, and parts marked `data-live` keep up to date.

import { Refusal, call, fieldsOf, find, localize, submitting } from "./page.js";

/** @type {Intl.DateTimeFormatOptions} */
const TIMES = {
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  second: "2-digit",
  hourCycle: "h23",
};

/** Each form's fields as they were shown. @type {WeakMap<HTMLFormElement, unknown>} */
const shown = new WeakMap();

/** @param {ParentNode} part */
function prepare(part) {
  localize(part, TIMES);
  for (const form of part.querySelectorAll("form")) shown.set(form, fieldsOf(form));
}

/** @param {Element} part */
const isBeingEdited = (part) =>
  [...part.querySelectorAll("form")].some(
    (form) => String(shown.get(form)) !== String(fieldsOf(form)) || form.matches(":has(input:focus)"),
  );

async function refresh() {
  const response = await fetch(location.href);
  if (!response.ok) return;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const part of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(part.id);
    if (!fresh || isBeingEdited(part)) continue;
    part.replaceWith(fresh);
    prepare(fresh);
  }
}

/** @param {HTMLFormElement} form */
async function act(form) {
  const { call: request = "", body, into, then, fields } = form.dataset;
  const [method, url] = request.split(" ");
  const values =
    fields === undefined
      ? Object.fromEntries(fieldsOf(form))
      : { fields: fieldsOf(form), before: shown.get(form) };
  const response = await call(method, url, body ? JSON.parse(body) : values);
  if (into) find(`#${into}`).innerHTML = await response.text();
  else if (then) location.assign(then);
  else if (form.closest("[data-live]")) {
    form.reset();
    shown.set(form, fieldsOf(form));
    /** @type {HTMLElement} */ (document.activeElement).blur();
    await refresh();
  } else location.reload();
}

/** @param {HTMLFormElement} form */
async function signIn(form) {
  await call(
    "POST",
    "/console/session",
    {},
    { authorization: `Bearer ${find("input", form).value.trim()}` },
  ).catch((error) => {
    throw error instanceof Refusal ? new Error("That key is not valid.") : error;
  });
  location.reload();
}

document.addEventListener("submit", (event) => {
  event.preventDefault();
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (form.dataset.confirm && !confirm(form.dataset.confirm)) return;
  submitting(form, () => (form.id === "sign-in" ? signIn(form) : act(form)));
});

/** @param {string} url */
function follow(url) {
  let isPending = false;
  const soon = () => {
    if (isPending) return;
    isPending = true;
    setTimeout(() => {
      isPending = false;
      refresh();
    }, 150);
  };
  const events = new EventSource(url);
  for (const kind of "started ended message ignored undelivered model step updated closed log".split(" ")) {
    events.addEventListener(kind, soon);
  }
}

prepare(document);
const eventsUrl = find("[data-events]")?.dataset.events;
if (eventsUrl) follow(eventsUrl);

const links = /** @type {NodeListOf<HTMLAnchorElement>} */ (
  document.querySelectorAll("body > nav > a:not(.brand)")
);
const here = [...links].findLast((link) => location.pathname.startsWith(link.pathname));
if (here) here.ariaCurrent = "page";
