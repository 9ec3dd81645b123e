#!/usr/bin/env bash
# Compares the WASM sandbox's locales and local time with Node's, on generated expressions.
#
#   [NODE=path/to/node] scripts/compare-locales.sh [COUNT [SEED]]
#
# Node must have the same CLDR release as the sandbox: docs/locales.md names one.
set -euo pipefail
cd "$(dirname "$0")/.."

LOCALE_CASES=$(mktemp)
export LOCALE_CASES
trap 'rm -f "$LOCALE_CASES"' EXIT
"${NODE:-node}" scripts/compare-locales.mjs "${1:-20000}" "${2:-1}" >"$LOCALE_CASES"
cargo test -q -p holdline-runtime-js --test locale -- --ignored --nocapture
