#!/usr/bin/env bash
# Installs the committed Holdline outside the checkout in each way that a user might, and uses it.
#
#   scripts/check-install.sh [WAY...]     ways: package, git-locked, git; the default is all three
#
# Builds are unoptimised and share one target folder, which CARGO_TARGET_DIR can name.
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target}

install_package() {
  git clone --quiet "$root" "$work/clone"
  (cd "$work/clone" && cargo package --quiet --workspace --locked --no-verify --target-dir "$work/packaged")
  mkdir "$work/crates"
  local patches=() crate name
  for crate in "$work"/packaged/package/*.crate; do
    name=$(basename "${crate%-*}")
    mkdir "$work/crates/$name"
    tar -xzf "$crate" -C "$work/crates/$name" --strip-components=1
    # These stand in for the registry's copies.
    [ "$name" = holdline ] || patches+=(--config "patch.crates-io.$name.path='$work/crates/$name'")
  done
  cargo install "$@" "${patches[@]}" --path "$work/crates/holdline"
}

install_git() { cargo install "$@" --git "file://$root" holdline; }
install_git-locked() { install_git "$@" --locked; }

[ $# -gt 0 ] || set -- package git-locked git
for way in "$@"; do
  echo "== $way"
  (cd "$work" && "install_$way" --quiet --debug --root "$work/$way")
  "$root/scripts/check-use.sh" "$work/$way/bin/holdline"
done
