#!/usr/bin/env bash
# Runs the ROS-free tests under Python 3.10 with NumPy 1.x, as JetPack 6 has them.
set -euo pipefail
cd "$(dirname "$0")/.."
venv=$PWD/.venv-jetson
stamp=$(sha256sum setup.py requirements/*.txt tools/test_jetson.sh | sha256sum)

# The wheels of another environment must not lend this one their libraries.
unset PYTHONPATH LD_LIBRARY_PATH

if [[ $stamp != "$(cat "$venv/.made_from" 2>/dev/null)" ]]; then
  rm -rf "$venv"
  if command -v micromamba > /dev/null; then  # Its PyTorch comes without gigabytes of CUDA.
    micromamba create -q -y -p "$venv" -c conda-forge python=3.10 'numpy<2' 'pytorch-cpu>=2.6' pip
  elif ! python3.10 -m venv "$venv"; then
    echo "test-jetson: this needs python3.10 or micromamba on the PATH" >&2
    exit 2
  fi
  flock . "$venv/bin/python" -m pip install -qq --no-compile 'numpy<2' -e '.[cpu,torch,copilot,demo,test]'
  echo "$stamp" > "$venv/.made_from"
fi

"$venv/bin/python" -c 'import sys, numpy; print("Python", sys.version.split()[0], "NumPy", numpy.__version__)'
OMP_NUM_THREADS=1 "$venv/bin/python" -m pytest --ignore test/ros -m 'not browser and not installation and not slow'
