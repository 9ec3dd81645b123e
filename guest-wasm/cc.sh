#!/usr/bin/env bash
# The C compiler for the guest. rquickjs compiles a fresh copy of quickjs.c, which this patches first.
set -euo pipefail
for argument in "$@"; do
  if [[ $argument == */out/quickjs.c ]]; then
    cat "$(dirname "$0")"/patches/* | patch --silent --forward --fuzz=0 --no-backup-if-mismatch "$argument"
  fi
done
exec "$GUEST_CLANG" "$@"
