// The `Intl` that scripts see: built-in shapes around the classes that do the work.

import { TypeError, define, defineProperty, parse } from "../bridge.js";
import { recall, unsupported } from "./ask.js";
import { Collator } from "./collator.js";
import { DateTimeFormat } from "./date-format.js";
import { ListFormat } from "./list-format.js";
import { NumberFormat, PluralRules } from "./number-format.js";
import { Options, tagsOf } from "./options.js";

/** @param {object} target @param {string} value */
const tag = (target, value) => defineProperty(target, Symbol.toStringTag, { value, configurable: true });

const Intl = define(tag({}, "Intl"), {
  /** @param {unknown} locales */
  getCanonicalLocales: (locales) => parse(recall("canonical", tagsOf(locales))),
  /** @param {unknown} _key */
  supportedValuesOf: (_key) => unsupported("Intl.supportedValuesOf"),
});

/**
 * @param {new (owner: string, locales: unknown, options: unknown) => any} Worker
 * @param {object} shape
 * @param {string} [shape.bound] A method that is given out bound. These older services need no `new`.
 * @param {string[]} [shape.methods]
 * @param {string[]} [shape.lacking] Methods that throw.
 */
function expose(Worker, { bound, methods = [], lacking = [] }) {
  const owner = `Intl.${Worker.name}`;
  const workers = new WeakMap();
  const [find, keep] = [workers.get.bind(workers), workers.set.bind(workers)];
  /** @param {object} receiver @param {string} name */
  const workerOf = (receiver, name) => {
    const worker = find(receiver);
    if (worker) return worker;
    throw new TypeError(`Method ${owner}.prototype.${name} called on incompatible receiver`);
  };

  /** @this {any} @param {unknown} locales @param {unknown} options @returns {any} */
  function Service(locales = undefined, options = undefined) {
    if (new.target) keep(this, new Worker(owner, locales, options));
    else if (bound) return new /** @type {any} */ (Service)(locales, options);
    else throw new TypeError(`Constructor ${owner} requires 'new'`);
  }
  const prototype = tag(Service.prototype, owner);
  defineProperty(Service, "name", { value: Worker.name });
  defineProperty(Service, "prototype", { writable: false });
  define(Service, {
    /** @param {unknown} locales @param {unknown} options */
    supportedLocalesOf(locales, options = undefined) {
      const supported = parse(recall("supported", tagsOf(locales)));
      new Options(`${owner}.supportedLocalesOf`, options).matcher();
      return supported;
    },
  });
  for (const name of ["resolvedOptions", ...methods]) {
    const method = {
      /** @param {unknown} value */
      [name](value) {
        return workerOf(this, name)[name](value);
      },
    };
    defineProperty(method[name], "length", { value: Worker.prototype[name].length });
    define(prototype, method);
  }
  for (const name of lacking) define(prototype, { [name]: () => unsupported(`${owner}.prototype.${name}`) });
  if (bound) {
    const accessor = {
      get [bound]() {
        const worker = workerOf(this, bound);
        worker.bound ??= defineProperty(worker[bound].bind(worker), "name", { value: "" });
        return worker.bound;
      },
    };
    defineProperty(prototype, bound, {
      ...Object.getOwnPropertyDescriptor(accessor, bound),
      enumerable: false,
    });
  }
  define(Intl, { [Worker.name]: Service });
}

const FORMAT = {
  bound: "format",
  methods: ["formatToParts"],
  lacking: ["formatRange", "formatRangeToParts"],
};
expose(DateTimeFormat, FORMAT);
expose(NumberFormat, FORMAT);
expose(Collator, { bound: "compare" });
expose(PluralRules, { methods: ["select"], lacking: ["selectRange"] });
expose(ListFormat, { methods: ["format", "formatToParts"] });

for (const name of ["RelativeTimeFormat", "Locale", "DisplayNames", "Segmenter", "DurationFormat"]) {
  function refuse() {
    unsupported(`Intl.${name}`);
  }
  define(Intl, { [name]: defineProperty(refuse, "name", { value: name }) });
  if (name !== "Locale") define(refuse, { supportedLocalesOf: () => refuse() });
}

define(globalThis, { Intl });
