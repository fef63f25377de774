#!/usr/bin/env bash
# Checks the code and the manual, and runs every test. tools/test_jetson.sh runs beside that.
set -eo pipefail
cd "$(dirname "$0")/.."
log=$(mktemp)

set -m  # It gets a process group, so that all of it can be ended.
tools/test_jetson.sh < /dev/null > "$log" 2>&1 &
jetson=$!
set +m
trap 'kill -INT -- -$jetson 2> /dev/null || true; rm -f "$log"' EXIT

make lint docs llama
source .venv/bin/activate
status=0
OMP_NUM_THREADS=1 python -m pytest -n 2 --dist loadgroup --no-loadscope-reorder --durations=10 || status=$?
wait $jetson || status=$?
cat "$log"
exit $status
