// The prelude for QuickJS, which has no locales or time zones of its own.

import "./locale/index.js";

export * from "./main.js";
