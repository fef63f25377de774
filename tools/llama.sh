#!/usr/bin/env bash
# The copilot's tests ask a real llama-server. Where it cannot be installed, they skip.
set -euo pipefail
cd "$(dirname "$0")/.."

if [[ -z $(type -P llama-server) && ! -x .venv-llama/bin/llama-server && -n $(type -P micromamba) ]]; then
  echo "setup: installing llama.cpp" >&2
  micromamba create -q -y -p "$PWD/.venv-llama" -c conda-forge 'llama.cpp=9222=cpu*'
fi
