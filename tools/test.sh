#!/usr/bin/env bash
# Runs every test on the newest stack, and beside that those of tools/test_jetson.sh on the oldest.
set -eo pipefail
cd "$(dirname "$0")/.."
log=$(mktemp)
trap 'rm -f "$log"' EXIT

tools/test_jetson.sh > "$log" 2>&1 &
status=0
source .venv/bin/activate
OMP_NUM_THREADS=1 python -m pytest -n 2 --dist loadgroup --no-loadscope-reorder --durations=10 || status=$?
wait $! || status=$?
cat "$log"
exit $status
