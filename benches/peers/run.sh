#!/usr/bin/env bash
# Builds Holdline, installs the peers, and measures them all. Its arguments go to driver.mjs.
set -euo pipefail
cd "$(dirname "$0")"
# Not under a home folder, since PostgreSQL runs as "nobody" when you are root.
tools=${HOLDLINE_PEER_TOOLS:-/var/tmp/holdline-peers}
[ -d "$tools" ] || micromamba create -q -y -p "$tools" -c conda-forge nodejs=24 temporalio-cli=1.7.0 postgresql=18
export PATH=$tools/bin:$PATH
[ -d node_modules ] || npm install --no-audit --no-fund --no-package-lock
if [ -z "${HOLDLINE_BIN:-}" ]; then
  cargo build --release --manifest-path ../../Cargo.toml -p holdline --bin holdline --example floor
  export HOLDLINE_BIN=$PWD/../../target/release/holdline
fi
export FLOOR_BIN=${FLOOR_BIN:-$(dirname "$HOLDLINE_BIN")/examples/floor}
exec node driver.mjs "$@"
