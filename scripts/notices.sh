#!/usr/bin/env bash
# Prints the licence files of every crate that the binary or the guest can be built from.
set -euo pipefail
cd "$(dirname "$0")/.."

crates=$(mktemp -d)
trap 'rm -rf "$crates"' EXIT
cargo vendor --quiet --locked --versioned-dirs --sync guest-wasm/Cargo.toml "$crates" >/dev/null

cat NOTICE.md runtime-js/locale/data/LICENSE
cd "$crates"
find . -maxdepth 4 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) | sort | while read -r file; do
  printf '\n======== %s\n\n' "${file#./}"
  cat "$file"
done
