// What all pages share: calling the server, and the form controls that need a script.

/**
 * The element that a page is known to have.
 * @param {string} selector
 * @param {ParentNode} within
 * @returns {any}
 */
export const find = (selector, within = document) => within.querySelector(selector);

/** The server answered, and trying again would not help. */
export class Refusal extends Error {}

/**
 * @param {string} method
 * @param {string} url
 * @param {unknown} [body]
 * @param {Record<string, string>} [headers]
 */
export async function call(method, url, body, headers) {
  const response = await fetch(url, {
    method,
    headers: { "x-holdline-page": "1", "content-type": "application/json", ...headers },
    body: JSON.stringify(body),
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({ detail: response.statusText }));
  throw response.status < 500 ? new Refusal(problem.detail) : new Error(problem.detail);
}

/**
 * Does a form's work, once at a time, and shows any error in the form.
 * @param {HTMLFormElement} form
 * @param {() => Promise<unknown>} work
 */
export async function submitting(form, work) {
  if (form.ariaBusy) return;
  const fault =
    find(".fault", form) ??
    form.appendChild(Object.assign(document.createElement("p"), { className: "fault", role: "alert" }));
  fault.textContent = "";
  form.ariaBusy = "true";
  try {
    await work();
  } catch (error) {
    fault.textContent = /** @type {Error} */ (error).message;
  } finally {
    form.ariaBusy = null;
  }
}

/**
 * Each field's name and text, for the server to give their types.
 * @param {HTMLFormElement} form
 */
export const fieldsOf = (form) => [...new FormData(form)];

/** @param {File} file */
export async function encodeFile(file) {
  /** @type {string} */
  const url = await new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
  return {
    name: file.name,
    contentType: file.type || "application/octet-stream",
    base64: url.split(";base64,")[1] ?? "",
  };
}

/**
 * Shows times in the reader's own zone, and lets them be picked in it.
 * @param {ParentNode} within
 * @param {Intl.DateTimeFormatOptions} style
 */
export function localize(within, style = { timeStyle: "short" }) {
  for (const time of within.querySelectorAll("time")) {
    time.textContent = new Date(time.dateTime).toLocaleString(undefined, style);
    time.title = time.dateTime;
  }
  for (const field of /** @type {NodeListOf<HTMLInputElement>} */ (
    within.querySelectorAll("input[data-time]")
  )) {
    if (field.value || field.type === "hidden") continue;
    const picker = Object.assign(document.createElement("input"), {
      type: "datetime-local",
      required: field.required,
    });
    picker.oninput = () => {
      field.value = picker.value && new Date(picker.value).toISOString();
    };
    field.type = "hidden";
    field.before(picker);
  }
}

document.addEventListener("change", async ({ target }) => {
  if (!(target instanceof HTMLInputElement && target.matches("[data-fills]"))) return;
  const [file] = target.files ?? [];
  /** @type {HTMLInputElement} */ (target.nextElementSibling).value = file
    ? JSON.stringify(await encodeFile(file))
    : "";
});

localize(document);
