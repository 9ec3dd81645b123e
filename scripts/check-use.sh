#!/usr/bin/env bash
# Uses a `holdline` binary in an empty folder: init, test, run and serve, with the requests in docs/api.md.
set -euo pipefail
holdline=$(realpath "${1:?usage: scripts/check-use.sh BINARY}")
requests=$(sed -n '/^```sh$/,/^```$/{/^```/!p}' "$(dirname "$0")/../docs/api.md")
work=$(mktemp -d)
server=
trap '[ -z "$server" ] || kill "$server"; wait; rm -rf "$work"' EXIT
cd "$work"

"$holdline" init >/dev/null
"$holdline" test
[[ $(echo 2 | "$holdline" run order) == *'"total": 8'* ]]

export HOLDLINE_API_KEY=a-key-for-this-check
mkfifo said
"$holdline" serve --listen 127.0.0.1:0 --log warn >said &
server=$!
read -r greeting <said
HOLDLINE_URL=${greeting##* }
answers=$(set -e; eval "$requests")
[[ $answers == *'"total":12'*'"total":30'* ]]
echo "init, test, run and serve work"
