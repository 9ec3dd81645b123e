#!/usr/bin/env bash
# Runs an AI tool against a real server: llama.cpp with a small model, on loopback and one core.
# It needs micromamba and Python, and downloads the model. It is not part of CI.
#
#   scripts/real-model.sh [MODEL.gguf]
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
cache=${REAL_MODEL_CACHE:-$root/target/real-model}
port=${REAL_MODEL_PORT:-18471}
model=${1:-$cache/model.gguf}
holdline=${HOLDLINE:-$root/target/debug/holdline}

mkdir -p "$cache"
[ -x "$holdline" ] || cargo build --manifest-path "$root/Cargo.toml"
[ -d "$cache/env" ] || micromamba create -y -q -p "$cache/env" -c conda-forge 'llama.cpp=*=cpu*'
if [ $# = 0 ] && [ ! -f "$model" ]; then
  python3 -m venv "$cache/venv"
  "$cache/venv/bin/pip" install -q gguf huggingface_hub ml_dtypes safetensors
  "$cache/venv/bin/python" "$root/scripts/real-model.py" "$model"
fi

# The default model's own template leaves tools out.
[ $# != 0 ] || export LLAMA_ARG_CHAT_TEMPLATE_FILE=$root/scripts/real-model.jinja

project=$(mktemp -d)
key=$(basename "$project")
"$cache/env/bin/llama-server" --model "$model" --host 127.0.0.1 --port "$port" --api-key "$key" \
  --jinja --threads 1 --parallel 1 --ctx-size 2048 --temp 0 >"$cache/server.log" 2>&1 &
server=$!
trap 'kill "$server"; rm -r "$project"' EXIT
until grep -q 'listening on' "$cache/server.log" && curl -fs "http://127.0.0.1:$port/health" >/dev/null; do
  kill -0 "$server"
  sleep 1
done

mkdir "$project/tools"
cat >"$project/holdline.yaml" <<YAML
model: { name: local, baseUrl: "http://127.0.0.1:$port/v1", apiKeyEnv: MODEL_KEY, maxTokens: 150, forceCalls: true }
limits: { modelCalls: 4 }
YAML
cat >"$project/tools/ask_name.yaml" <<YAML
instructions: Ask the person for their name, and wait for the reply. Then return the name.
inputs:
  EndUserConvo: conversation
  notes: { type: text, optional: true }
outputs:
  name: text
YAML

# A small model may well fail the task, so this shows what happened and judges nothing.
show() {
  echo "== $1"
  MODEL_KEY=$3 "$holdline" --project "$project" run ask_name --item "$2" --input "$4" <<<Ada || true
  "$holdline" --project "$project" show "$2" | cut -c1-200
}
show "The task" task "$key" '{}'
show "A wrong key" key wrong-key '{}'
show "More than the context holds" long "$key" "{\"notes\": \"$(seq -s ' ' 2000)\"}"
