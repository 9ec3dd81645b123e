// Shows any value on one line, much as Node does.

const MAX_DEPTH = 4;
const MAX_ITEMS = 100;

/** The method by which an object shows itself. */
export const CUSTOM = Symbol.for("nodejs.util.inspect.custom");

/** @param {string} text */
const quote = (text) => (/['\\\p{Cc}]/u.test(text) ? JSON.stringify(text) : `'${text}'`);

/**
 * @param {any} value
 * @param {object[]} parents
 * @returns {string}
 */
export function inspect(value, parents = []) {
  if (typeof value === "string") return quote(value);
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value === "function") return value.name ? `[Function: ${value.name}]` : "[Function (anonymous)]";
  if (Object.is(value, -0)) return "-0";
  if (typeof value !== "object" || value === null) return String(value);
  const isPrototype = value.constructor?.prototype === value;
  if (typeof value[CUSTOM] === "function" && !isPrototype) return String(value[CUSTOM]());
  if (value instanceof Date) return value.toJSON() ?? "Invalid Date";
  if (value instanceof Error || value instanceof RegExp) return String(value);
  if (parents.includes(value)) return "[Circular]";

  const kind = Object.getPrototypeOf(value)?.constructor?.name ?? "Object";
  if (parents.length > MAX_DEPTH) return `[${kind}]`;
  const inner = (/** @type {unknown} */ child) => inspect(child, [...parents, value]);

  if (Array.isArray(value)) return list("[", value, value.length, inner, "]");
  if (value instanceof Set) return list(`Set(${value.size}) {`, value, value.size, inner, "}");
  if (value instanceof Map) {
    return list(`Map(${value.size}) {`, value, value.size, ([k, v]) => `${inner(k)} => ${inner(v)}`, "}");
  }
  if (value instanceof Object.getPrototypeOf(Uint8Array) && !isPrototype) {
    return list(`${kind}(${value.length}) [`, value, value.length, inner, "]");
  }
  const names = Object.keys(value);
  const field = (/** @type {string} */ name) =>
    `${/^[A-Za-z_$][\w$]*$/.test(name) ? name : quote(name)}: ${inner(value[name])}`;
  return list(kind === "Object" ? "{" : `${kind} {`, names, names.length, field, "}");
}

/**
 * @template T
 * @param {string} open
 * @param {Iterable<T>} items
 * @param {number} count
 * @param {(item: T) => string} show
 * @param {string} close
 */
function list(open, items, count, show, close) {
  const shown = [];
  for (const item of items) {
    if (shown.length === MAX_ITEMS) {
      shown.push(`... ${count - MAX_ITEMS} more items`);
      break;
    }
    shown.push(show(item));
  }
  return count === 0 ? open + close : `${open} ${shown.join(", ")} ${close}`;
}
