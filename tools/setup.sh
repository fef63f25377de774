#!/usr/bin/env bash
# Makes .venv: the package, the test tools, ROS 2 (a sourced one, or else wheels) and the interfaces.
# Each part is redone only when what it is made from has changed.
set -euo pipefail
cd "$(dirname "$0")/.."
venv=$PWD/.venv
python=${PYTHON:-python3}

# A sourced ROS 2 sets ROS_DISTRO. Our own activation script does not.
ros=${ROS_DISTRO:-wheels}

# Runs a step unless it last succeeded with the same files.
step() {
  local name=$1 stamp
  shift
  stamp=$({ echo "$ros $venv"; sha256sum tools/setup.sh "$@"; } | sha256sum)
  if [[ $stamp != "$(cat "$venv/.$name" 2>/dev/null)" ]]; then
    echo "setup: $name" >&2
    "$name"
    echo "$stamp" > "$venv/.$name"
  fi
}

has() { "$venv/bin/python" -c "import importlib.util as u, sys; sys.exit(not u.find_spec('$1'))"; }

make_environment() {
  rm -rf "$venv"
  if [[ $ros == wheels ]]; then
    if [[ $(uname -sm) != "Linux x86_64" ]]; then
      echo "setup: ROS wheels exist only for Linux on x86-64. Install ROS 2 and source it." >&2
      exit 2
    fi
    "$python" -m venv "$venv"
  else
    if ! "$python" -c "import rclpy"; then
      echo "setup: ROS 2 $ros is sourced, but not for $python. Try PYTHON=/usr/bin/python3." >&2
      exit 2
    fi
    "$python" -m venv --system-site-packages "$venv"
  fi
  touch "$venv/COLCON_IGNORE"
  cat >> "$venv/bin/activate" <<'END'

export AMENT_PREFIX_PATH="$VIRTUAL_ENV${AMENT_PREFIX_PATH:+:$AMENT_PREFIX_PATH}"
export CMAKE_PREFIX_PATH="$VIRTUAL_ENV${CMAKE_PREFIX_PATH:+:$CMAKE_PREFIX_PATH}"
if [ -f "$VIRTUAL_ENV/ros/local_setup.sh" ]; then
    COLCON_CURRENT_PREFIX="$VIRTUAL_ENV/ros"
    . "$VIRTUAL_ENV/ros/local_setup.sh"
fi
END
  echo "$ros $venv" > "$venv/.made_for"
}

install_libraries() {
  # A Jetson's own builds of ONNX Runtime and PyTorch are kept.
  local extras=torch,vision,test wanted=(-r requirements/development.txt)
  has onnxruntime || extras+=,cpu
  has torch || wanted+=(torch==2.13.0)
  if [[ $ros == wheels ]]; then
    wanted+=(-r requirements/ros-wheels.txt)
  elif has numpy; then  # A distribution's messages are compiled against its own NumPy.
    wanted+=("numpy==$("$venv/bin/python" -c 'import numpy; print(numpy.__version__[0])').*")
  fi
  "$venv/bin/python" -m pip install -qq --upgrade pip
  "$venv/bin/python" -m pip install -qq "${wanted[@]}" -e ".[$extras]"
  [[ $ros != wheels ]] || "$venv/bin/python" tools/repair_ros_wheels.py
}

build_interfaces() (
  rm -rf "$venv/ros" "$venv/ros-build"
  set +u
  source "$venv/bin/activate"
  python -m colcon --log-base "$venv/ros-build/log" build --base-paths interfaces \
    --build-base "$venv/ros-build" --install-base "$venv/ros" --merge-install \
    --cmake-args --no-warn-unused-cli -Wno-dev -DPython3_EXECUTABLE="$venv/bin/python"
)

for tool in cmake c++; do
  if ! command -v "$tool" > /dev/null; then
    echo "setup: $tool is missing. On Ubuntu: apt install build-essential cmake python3-dev python3-venv" >&2
    exit 2
  fi
done
[[ "$ros $venv" == "$(cat "$venv/.made_for" 2>/dev/null)" ]] || make_environment
step install_libraries setup.py requirements/*.txt tools/repair_ros_wheels.py
step build_interfaces interfaces/*.* interfaces/*/*
