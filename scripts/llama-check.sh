#!/usr/bin/env bash
# Serves three small models with conda-forge's llama.cpp, on free loopback ports, and runs the
# tests that need them. Arguments go to pytest. LLAMA_FOLDER keeps the program and the models.
set -euo pipefail

cd "$(dirname "$0")/.."
folder=${LLAMA_FOLDER:-$PWD/.tools/llama}
server=$folder/env/bin/llama-server
mkdir -p "$folder"
[ -x "$server" ] || micromamba create --yes --quiet --prefix "$folder/env" \
    --override-channels --channel conda-forge 'llama.cpp=*=cpu*'
if ! [ -f "$folder/chat.gguf" ] || ! [ -f "$folder/embed.gguf" ] || ! [ -f "$folder/rerank.gguf" ]; then
    uv run --quiet --no-project --isolated --with gguf --with huggingface-hub --with safetensors \
        python scripts/gguf_models.py "$folder"
fi

started=()
trap 'kill "${started[@]}" 2>/dev/null || true' EXIT

serve() {
    local variable=$1 model=$2 port
    shift 2
    port=$(python -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
    "$server" --model "$folder/$model.gguf" --host 127.0.0.1 --port "$port" --parallel 1 "$@" \
        </dev/null >"$folder/$model.log" 2>&1 &
    started+=($!)
    python - "$port" <<'PYTHON' || { tail "$folder/$model.log" >&2; exit 1; }
import contextlib, http.client, sys, time
for _ in range(300):
    with contextlib.suppress(OSError):
        connection = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]), timeout=2)
        connection.request("GET", "/health")
        if connection.getresponse().status == 200:
            sys.exit()
    time.sleep(0.2)
sys.exit("llama-server did not start:")
PYTHON
    export "$variable=http://127.0.0.1:$port/v1"
}

serve MEMORY_LEDGER_TEST_LLAMA chat --ctx-size 4096
serve MEMORY_LEDGER_TEST_LLAMA_EMBEDDINGS embed --embeddings
serve MEMORY_LEDGER_TEST_LLAMA_RERANKING rerank --reranking
pytest tests/*/test_llama.py "$@"
