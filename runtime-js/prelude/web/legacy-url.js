// Node's older `url.parse`, `url.format` and `url.resolve`, which follow no standard and are still much used.

import { Error, TypeError, create, host, isArray } from "../bridge.js";
import { expectType, nodeError } from "./errors.js";
import { URLSearchParams } from "./search-params.js";

const FIELDS = "protocol slashes auth host port hostname hash search query pathname path href".split(" ");
const NEEDS_SLASHES = /^(https?|ftp|gopher|file|wss?):$/;
const BRACKETED = /^\[.*\]$/;
const PLAIN_PATH = /^\/\/?(?!\/)[^?#@\s]*(\?[^#\s]*)?$/;

/** @param {string} character */
const percent = (character) => `%${character.charCodeAt(0).toString(16).toUpperCase().padStart(2, "0")}`;

/** @param {string} text */
export function parse(text, parseQuery = false, slashesDenoteHost = false) {
  /** @type {Record<string, any>} */
  const url = Object.fromEntries(FIELDS.map((field) => [field, null]));
  let rest = expectType(text, "string", "url")
    .trim()
    .replace(/^[^?#]*/, (start) => start.replaceAll("\\", "/"));
  if (slashesDenoteHost || !PLAIN_PATH.test(rest)) {
    rest = takeOrigin(url, rest, slashesDenoteHost);
    if (url.protocol !== "javascript:") rest = rest.replace(/[\t\n\r "'<>\\^`{|}]/g, percent);
  }
  const [, pathname, search = null, hash = null] = rest.match(/^([^?#]*)(\?[^#]*)?(#.*)?$/s) ?? [];
  url.hash = hash;
  url.search = search;
  url.query = parseQuery ? queryObject(search ?? "") : (search?.slice(1) ?? null);
  url.pathname = pathname || (url.hostname && NEEDS_SLASHES.test(url.protocol) ? "/" : null);
  url.path = (url.pathname ?? "") + (search ?? "") || null;
  url.href = format(url);
  return url;
}

/**
 * Fills in all that comes before the path, and returns the rest.
 * @param {Record<string, any>} url @param {string} text @param {boolean} slashesDenoteHost
 */
function takeOrigin(url, text, slashesDenoteHost) {
  url.protocol = text.match(/^[a-z\d.+-]+:/i)?.[0].toLowerCase() ?? null;
  let rest = text.slice(url.protocol?.length);
  if (url.protocol === "javascript:") return rest;
  if (rest.startsWith("//") && (url.protocol || slashesDenoteHost || /^\/\/[^@/]+@[^@/]/.test(rest))) {
    url.slashes = true;
    rest = rest.slice(2);
  } else if (!url.protocol || NEEDS_SLASHES.test(url.protocol)) {
    return rest;
  }

  const [authority = "", auth, place] = rest.match(/^(?:([^/?#]*)@)?([^/?# "%';<>\\^`{|}]*)/) ?? [];
  const [, name, port] = place.replace(/[\t\n\r]/g, "").match(/^(.*?)(?::(\d*))?$/s) ?? [];
  const isAddress = BRACKETED.test(name);
  const ascii = /^[\0-\x7f]*$/.test(name) ? name.toLowerCase() : host("web", "domain", "ascii", name);
  if (!isAddress && name.includes(":"))
    throw nodeError(TypeError, "ERR_INVALID_ARG_VALUE", "Invalid port in URL");
  if (!isAddress && name && !/^[^[\]]+$/.test(ascii))
    throw nodeError(TypeError, "ERR_INVALID_URL", "Invalid URL");
  url.auth = auth === undefined ? null : decodeURIComponent(auth);
  url.port = port || null;
  url.host = port ? `${ascii}:${port}` : ascii;
  url.hostname = isAddress ? ascii.slice(1, -1) : ascii;
  rest = rest.slice(authority.length);
  return isAddress && !rest.startsWith("/") ? `/${rest}` : rest;
}

/** A name that is repeated gets an array. @param {string} search */
function queryObject(search) {
  const query = create(null);
  for (const [name, value] of new URLSearchParams(search).entries()) {
    if (isArray(query[name])) query[name].push(value);
    else query[name] = name in query ? [query[name], value] : value;
  }
  return query;
}

/** @param {object} query */
function queryText(query) {
  const isWritten = (/** @type {any} */ value) =>
    ["string", "boolean", "bigint"].includes(typeof value) || Number.isFinite(value);
  const pairs = Object.entries(query).flatMap(([name, values]) =>
    [values].flat().map((value) => [name, isWritten(value) ? value : ""].map(encodeURIComponent).join("=")),
  );
  return pairs.join("&");
}

/** @param {Record<string, any>} url */
export function format({
  protocol,
  slashes,
  auth,
  host: place,
  hostname,
  port,
  pathname,
  search,
  query,
  hash,
}) {
  /** @param {string} mark @param {string | undefined} text */
  const led = (mark, text) => (!text || text.startsWith(mark) ? (text ?? "") : mark + text);

  const scheme = protocol ? protocol.replace(/:?$/, ":") : "";
  const name = hostname?.includes(":") && !BRACKETED.test(hostname) ? `[${hostname}]` : hostname;
  let authority = place || (name ? `${name}${port ? `:${port}` : ""}` : "");
  if (authority && auth) authority = `${encodeURIComponent(auth).replaceAll("%3A", ":")}@${authority}`;
  let path = (pathname ?? "").replace(/[#?]/g, percent);
  if (slashes || (authority && NEEDS_SLASHES.test(scheme)))
    [authority, path] = [`//${authority}`, led("/", path)];
  else if (scheme === "file:") authority = "//";
  const asked = search || (typeof query === "object" && query ? queryText(query) : "");
  return scheme + authority + path + led("?", asked).replaceAll("#", "%23") + led("#", hash);
}

/** @param {string} from @param {string} to */
export function resolve(from, to) {
  const [base, target] = [from, to].map((text) => parse(text, false, true));
  if (!target.href) return format({ ...base, hash: null });
  if (target.slashes && !target.protocol) return format(withRoot({ ...target, protocol: base.protocol }));
  const isOtherScheme = target.protocol && target.protocol !== base.protocol;
  if (isOtherScheme && (target.host || !NEEDS_SLASHES.test(target.protocol))) return target.href;
  // For the rest, Node takes a host from the path, or a path from the host.
  const isOdd = (/** @type {Record<string, any>} */ url) =>
    (url.protocol || url.slashes) && !url.host && !(url.protocol === "file:" && url.pathname);
  if (isOdd(base) || isOdd(target) || (base.protocol && !NEEDS_SLASHES.test(base.protocol))) {
    throw new Error("url.resolve is not available for such URLs; use new URL(to, from).href");
  }
  if (isOtherScheme) return format({ ...target, slashes: true });

  /** @type {Record<string, any>} */
  const url = { ...base, hash: target.hash };
  if (target.host !== null) {
    const auth = target.auth || (target.host === base.host ? base.auth : null);
    Object.assign(url, { host: target.host, hostname: target.hostname, auth, pathname: "/" });
  }
  if (target.pathname || target.search) url.search = target.search;
  if (target.pathname || !target.search) {
    url.pathname = resolvePath(url.pathname ?? (url.host && target.pathname ? "/" : ""), target.pathname);
  }
  return format(url);
}

/** @param {Record<string, any>} url */
const withRoot = (url) =>
  url.hostname && NEEDS_SLASHES.test(url.protocol) ? { ...url, pathname: url.pathname || "/" } : url;

/** As RFC 3986, but a relative path may climb past its start. @param {string} from @param {string | null} to */
function resolvePath(from, to) {
  const path = !to ? from : to.startsWith("/") ? to : from.slice(0, from.lastIndexOf("/") + 1) + to;
  const isRooted = path.startsWith("/");
  const segments = path.replace(/^\//, "").split("/");
  /** @type {string[]} */
  const kept = [];
  for (const segment of segments) {
    if (segment === ".." && kept.length > 0 && kept.at(-1) !== "..") kept.pop();
    else if (segment !== "." && (segment !== ".." || !isRooted)) kept.push(segment);
  }
  const resolved = (isRooted ? "/" : "") + kept.join("/");
  const isFolder = path.endsWith("/") || (resolved !== "" && /\/\.\.?$/.test(path));
  return isFolder && !resolved.endsWith("/") ? `${resolved}/` : resolved;
}
