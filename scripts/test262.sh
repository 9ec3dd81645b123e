#!/usr/bin/env bash
# Runs a sample of test262 as tools, and fails if under 99% of it passes on a runtime.
#
#   scripts/test262.sh DIR [CARGO_OPTIONS]      such as --features v8
#
# DIR is the copy of test262 in Firefox's source, js/src/tests/test262. On Debian,
# `apt-get source mozjs102` gives one. EVERY=1 runs all of the chosen folders.
set -euo pipefail

project=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cd "${1:?usage: scripts/test262.sh DIR [CARGO_OPTIONS]}"
shift

# What the prelude replaces or relies on.
folders=(built-ins/{Array,ArrayBuffer,AsyncFunction,Date,Error,Function,JSON,Map,Math,NativeErrors}
  built-ins/{Number,Object,Promise,Proxy,Reflect,Set,String,Symbol,TypedArray,WeakMap,global})
# Tests that need a special host, a special way of loading, or a global that tools don't have.
unfit='^// \|reftest\|.*(skip|module|error)|\$262|\$DETACHBUFFER|SharedArrayBuffer'

find "${folders[@]}" -name '*.js' ! -name shell.js ! -name browser.js -print0 |
  LC_ALL=C sort -z | xargs -0 grep -LE "$unfit" | awk -v every="${EVERY:-10}" 'NR % every == 0' |
  cargo run -q --manifest-path "$project/Cargo.toml" -p holdline-runtime-js --example test262 "$@"
