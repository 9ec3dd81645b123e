// QuickJS knows only UTC, and ignores locales and options. These modules read arguments as
// ECMA-402 says, and ask the host for data. What they can't get right throws.

import "./date.js";
import "./intl.js";
import "./methods.js";
