#!/usr/bin/env bash
# Runs the tests on the oldest stack that has wheels: JetPack 6's Python 3.10 and NumPy 1.x, with
# Jazzy's rclpy. Any arguments go to pytest.
set -eo pipefail
cd "$(dirname "$0")/.."
conda=$PWD/.venv-python3.10

# Another environment must not lend this one its ROS or its libraries.
unset PYTHONPATH LD_LIBRARY_PATH AMENT_PREFIX_PATH CMAKE_PREFIX_PATH COLCON_PREFIX_PATH ROS_DISTRO

if [[ $(uname -sm) != "Linux x86_64" || -z $(type -P micromamba python3.10) ]]; then
  echo "test-jetson: skipped, since it needs x86-64, and micromamba or python3.10" >&2
  [[ -z $CI ]]
  exit
fi
export PYTHON=python3.10
if command -v micromamba > /dev/null; then  # Its PyTorch comes without gigabytes of CUDA.
  PYTHON=$conda/bin/python
  [[ -x $PYTHON ]] ||
    micromamba create -q -y -p "$conda" -c conda-forge python=3.10 'numpy<2' 'pytorch-cpu>=2.6' pip
fi
tools/setup.sh jetson

source .venv-jetson/bin/activate
python -c 'import sys, numpy; print("Python", sys.version.split()[0], "NumPy", numpy.__version__, "Jazzy")'
# No robot trains or runs a benchmark.
OMP_NUM_THREADS=1 python -m pytest -m 'not browser and not installation and not slow' \
  --ignore test/benchmarks --ignore test/learning --durations=5 "$@"
