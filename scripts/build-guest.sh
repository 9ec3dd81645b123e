#!/usr/bin/env bash
# Builds guest-wasm/ into runtime-js/guest.wasm: the same bytes from any folder.
#
#   scripts/build-guest.sh           after a change to guest-wasm/
#   scripts/build-guest.sh --check   lints the guest, and fails if the committed one is out of date
#
# The bytes depend on the compilers, so both are pinned. It installs whichever is missing: Debian's
# clang and llvm, and conda-forge's Rust with the wasm32 target (which takes micromamba).
set -euo pipefail
RUST=1.96.0
LLVM=19

root=$(realpath "$(dirname "$0")/..")
crate=$root/guest-wasm
target=$crate/target
toolchain=${XDG_CACHE_HOME:-$HOME/.cache}/guest-rust-$RUST
export CARGO_HOME=${CARGO_HOME:-$HOME/.cargo}

if ! command -v "clang-$LLVM" >/dev/null || ! command -v "llvm-ar-$LLVM" >/dev/null; then
  apt-get update
  apt-get install -y --no-install-recommends "clang-$LLVM" "llvm-$LLVM" patch
fi
[ -x "$toolchain/bin/rustc" ] ||
  micromamba create -y -q -p "$toolchain" -c conda-forge "rust=$RUST" "rust-std-wasm32-unknown-unknown=$RUST"
export PATH=$toolchain/bin:$PATH RUSTC=$toolchain/bin/rustc
unset CFLAGS RUSTFLAGS
export LC_ALL=C

cd "$crate"
cargo fetch --locked
# Panic messages embed source paths, and the registry folder's name depends on the mirror.
flags=("--remap-path-prefix=$crate=/guest" "--remap-path-prefix=$target=/target")
for dir in "$CARGO_HOME"/registry/src/*; do flags+=("--remap-path-prefix=$dir=/registry"); done
# The stack sits below the data, so overflowing it traps instead of corrupting.
flags+=(-Clink-arg=--stack-first -Clink-arg=-zstack-size=1048576)
CARGO_ENCODED_RUSTFLAGS=$(IFS=$'\x1f'; echo "${flags[*]}")
export CARGO_ENCODED_RUSTFLAGS
export GUEST_CLANG=clang-$LLVM CC_wasm32_unknown_unknown=$crate/cc.sh AR_wasm32_unknown_unknown=llvm-ar-$LLVM
# Naming the patches makes cargo compile QuickJS again when they change.
export CFLAGS_wasm32_unknown_unknown="-mbulk-memory -mnontrapping-fptoint -msign-ext -DPATCH=$(cat patches/* | cksum | cut -d" " -f1)"

options=(--release --locked --target wasm32-unknown-unknown --target-dir "$target")
cargo build "${options[@]}"
built=$target/wasm32-unknown-unknown/release/guest.wasm

if [ "${1:-}" = --check ]; then
  cargo fmt --check
  "$toolchain/bin/cargo-clippy" clippy "${options[@]}" -- -D warnings
  cmp "$built" "$root/runtime-js/guest.wasm" ||
    { echo "runtime-js/guest.wasm is out of date: run scripts/build-guest.sh" >&2; exit 1; }
else
  install -m 644 "$built" "$root/runtime-js/guest.wasm"
fi
