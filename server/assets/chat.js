// The hosted chat. The server renders each message; this sends what the person writes.

import { Refusal, call, encodeFile, fieldsOf, find, localize, submitting } from "./page.js";

/** Where this browser keeps the conversation that it began at /chat. */
const REMEMBERED = "holdline-chat";
const RETRY_MS = 1000;
const MOST_ATTEMPTS = 60;
const LATE = "That was sent, but a newer question still needs an answer.";

/** The id of the message that a form came in. @param {any} form */
const messageOf = (form) => form.closest(".bubble").dataset.id;

/** A submission's id starts with this, so any later page can tell which form it used. @param {Element} form */
const submissionPrefix = (form) => `${messageOf(form)}:`;

/** @param {HTMLFormElement} form */
async function welcome(form) {
  form.onsubmit = (event) => {
    event.preventDefault();
    submitting(form, async () => {
      const { url } = await (await call("POST", "/chat")).json();
      localStorage.setItem(REMEMBERED, url);
      location.replace(url);
    });
  };
  const remembered = localStorage.getItem(REMEMBERED);
  if (remembered && (await fetch(remembered, { method: "HEAD" })).ok) location.replace(remembered);
}

/** @param {string} base @param {string} first An id that is before every message. */
function converse(base, first) {
  const [messages, compose, connection] = ["#messages", "#compose", "#connection"].map((id) => find(id));
  const [text, files] = [find("textarea", compose), find("[type=file]", compose)];
  let lastShown = first;
  let lastEvent = 0;
  /** The last message shown when the person began this one. @type {string | undefined} */
  let inReplyTo;

  /**
   * A retry has the same id, so it is stored once however often it is sent.
   * @param {object} message
   * @param {string} prefix Of its id.
   */
  async function send(message, prefix = "") {
    const id = prefix + crypto.getRandomValues(new Uint32Array(4)).join("-");
    for (let attempt = 1; ; attempt++) {
      try {
        return await (await call("POST", `${base}/messages`, { ...message, id })).json();
      } catch (error) {
        if (error instanceof Refusal || attempt === MOST_ATTEMPTS) throw error;
        await new Promise((wake) => setTimeout(wake, RETRY_MS));
      }
    }
  }

  /** @param {MessageEvent} event */
  function show({ data, lastEventId }) {
    // A new stream starts from the beginning.
    if (Number(lastEventId) <= lastEvent) return;
    lastEvent = Number(lastEventId);
    const wasAtEnd = messages.scrollHeight - messages.scrollTop - messages.clientHeight < 80;
    messages.insertAdjacentHTML("beforeend", JSON.parse(data));
    const bubble = messages.lastElementChild;
    lastShown = bubble.dataset.id;
    localize(bubble);
    for (const form of messages.querySelectorAll(".bubble > form")) {
      const isUsed = lastShown.startsWith(submissionPrefix(form));
      if (isUsed && !("reusableForms" in document.body.dataset)) find("fieldset", form).hidden = true;
    }
    if (wasAtEnd || bubble.matches(".person")) messages.scrollTop = messages.scrollHeight;
  }

  function showClosed() {
    find("#closed").hidden = false;
    find("#end").hidden = true;
    if (localStorage.getItem(REMEMBERED) !== base) return;
    find("#closed a").hidden = false;
    find("#closed a").onclick = () => localStorage.removeItem(REMEMBERED);
  }

  function listen() {
    const events = new EventSource(`${base}/events`);
    events.onmessage = show;
    events.addEventListener("closed", showClosed);
    events.onopen = () => connection.replaceChildren();
    events.onerror = () => {
      connection.textContent = "Reconnecting…";
      // A browser gives up by itself if it is answered with an error, as by a proxy during a restart.
      if (events.readyState === EventSource.CLOSED) setTimeout(listen, 3 * RETRY_MS);
    };
  }

  compose.oninput = () => {
    inReplyTo = text.value || files.files.length > 0 ? (inReplyTo ?? lastShown) : undefined;
    find("#chosen").textContent = [...files.files].map((file) => file.name).join(", ");
  };
  text.onkeydown = (/** @type {KeyboardEvent} */ event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    compose.requestSubmit();
  };
  compose.onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    if (!text.value.trim() && files.files.length === 0) return;
    submitting(compose, async () => {
      const body = text.value;
      const attachments = await Promise.all([...files.files].map(encodeFile));
      const { isLate } = await send({ body, attachments, inReplyTo: inReplyTo ?? lastShown });
      // What they typed while it was on its way stays.
      text.value = text.value.startsWith(body) ? text.value.slice(body.length) : text.value;
      files.value = "";
      inReplyTo = undefined;
      compose.oninput();
      if (isLate) throw new Error(LATE);
    });
  };
  messages.onsubmit = (/** @type {SubmitEvent & { target: any }} */ event) => {
    event.preventDefault();
    const form = event.target;
    submitting(form, async () => {
      const submission = { fields: fieldsOf(form), inReplyTo: messageOf(form) };
      const { isLate } = await send(submission, submissionPrefix(form));
      find(".fault", compose).textContent = isLate ? LATE : "";
    });
  };
  find("#end").onclick = () => {
    if (confirm("End this conversation?")) submitting(compose, () => call("POST", `${base}/end`));
  };
  listen();
  if (window === top) text.focus();
}

const { chat, first } = document.body.dataset;
if (chat && first) converse(chat, first);
else welcome(find("#start"));
