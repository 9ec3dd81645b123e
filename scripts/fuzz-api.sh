#!/usr/bin/env bash
# Sends a `holdline serve` of its own the requests that schemathesis makes from the OpenAPI document,
# and fails on any 5xx or any answer that the document doesn't describe.
set -euo pipefail
holdline=$(realpath "${1:?usage: scripts/fuzz-api.sh BINARY [EXAMPLES]}")
tools=${XDG_CACHE_HOME:-$HOME/.cache}/holdline-schemathesis
[ -x "$tools/bin/schemathesis" ] || { python3 -m venv "$tools" && "$tools/bin/pip" install --quiet 'schemathesis==4.*'; }

work=$(mktemp -d)
server=
trap '[ -z "$server" ] || kill "$server"; wait; rm -rf "$work"' EXIT
cd "$work"
"$holdline" init >/dev/null
export HOLDLINE_API_KEY=a-key-for-this-check
"$holdline" run order --item known --detach >/dev/null
mkfifo said
"$holdline" serve --listen 127.0.0.1:0 --log warn >said &
server=$!
read -r greeting <said

echo 'import schemathesis; schemathesis.serializer.alias("message/rfc822", "text/plain")' >hooks.py
export SCHEMATHESIS_HOOKS=hooks

# Saving is left out: a made-up HTTP tool, once run, could reach another host.
fuzz() {
  "$tools/bin/schemathesis" run "${greeting##* }/openapi.json" --header "Authorization: Bearer $HOLDLINE_API_KEY" \
    --checks not_a_server_error,response_schema_conformance --phases coverage,fuzzing --seed 1 \
    --max-examples "${2:-20}" --exclude-path-regex '/events$' --exclude-name 'PUT /v1/tools/{name}' --no-color
}
fuzz "$@"
# Again with names that exist, so that requests get past "not found".
cat >schemathesis.toml <<'END'
[parameters]
"path.id" = "known"
"path.name" = "EndUserConvo"

[[operations]]
include-method = "DELETE"
enabled = false
END
fuzz "$@"
