#!/usr/bin/env bash
# Makes .venv: the package, the test tools, ROS 2 (a sourced one, or else wheels) and the interfaces.
# Each part is redone only when what it is made from has changed.
# With the argument `jetson` it makes .venv-jetson: NumPy 1.x and Jazzy's wheels, on $PYTHON.
set -euo pipefail
cd "$(dirname "$0")/.."
jetson=${1:-}
venv=$PWD/.venv${jetson:+-jetson}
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
    "$python" -m venv ${jetson:+--system-site-packages} "$venv"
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
for COLCON_CURRENT_PREFIX in "$VIRTUAL_ENV/ros" "$VIRTUAL_ENV/stand-ins"; do
    [ ! -f "$COLCON_CURRENT_PREFIX/local_setup.sh" ] || . "$COLCON_CURRENT_PREFIX/local_setup.sh"
done
unset COLCON_CURRENT_PREFIX
END
  echo "$ros $venv" > "$venv/.made_for"
}

install_libraries() {
  # A Jetson's own builds of ONNX Runtime and PyTorch are kept.
  local extras=torch,copilot,demo,test wanted=(-r requirements/development.txt)
  has onnxruntime || extras+=,cpu
  has torch || wanted+=(torch==2.13.0)
  if [[ $jetson ]]; then
    wanted=(-r requirements/ros-wheels-jazzy.txt 'numpy<2' catkin_pkg colcon-common-extensions)
  elif [[ $ros == wheels ]]; then
    wanted+=(-r requirements/ros-wheels.txt)
  elif has numpy; then  # A distribution's messages are compiled against its own NumPy.
    wanted+=("numpy==$("$venv/bin/python" -c 'import numpy; print(numpy.__version__[0])').*")
  fi
  "$venv/bin/python" -m pip install -qq --upgrade pip
  # Two editable installs at once would both write the package's metadata.
  flock . "$venv/bin/python" -m pip install -qq --no-compile "${wanted[@]}" -e ".[$extras]"
  [[ $ros != wheels ]] || "$venv/bin/python" tools/repair_ros_wheels.py
}

build() {
  # Compiling the generated files as one is known to work with the wheels' generators, though it
  # warns of each declaration that they repeat. The wheels have no rclcpp to use C++ messages.
  local options=()
  [[ $ros != wheels ]] || options=(
    -DPYTHON_ONLY=ON -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 -DCMAKE_CXX_FLAGS=-w
  )
  python -m colcon --log-base "$2-build/log" build --base-paths "$1" --build-base "$2-build/build" \
    --install-base "$2" --merge-install \
    --cmake-args --no-warn-unused-cli -Wno-dev -DPython3_EXECUTABLE="$venv/bin/python" "${options[@]}"
}

build_interfaces() (
  rm -rf "$venv/ros" "$venv/ros-build"
  set +u
  source "$venv/bin/activate"
  build interfaces "$venv/ros"
)

# Other people's messages, from their field lists. They are built only where the real ones are absent.
build_stand_ins() (
  rm -rf "$venv/stand-ins" "$venv/stand-ins-build"
  set +u
  source "$venv/bin/activate"
  for name in $(ls tools/stand_ins); do
    has "$name" && continue
    package=$venv/stand-ins-build/src/$name
    mkdir -p "$package"
    cp -r "tools/stand_ins/$name"/* "$package"
    for file in CMakeLists.txt package.xml; do
      sed "s/vln_copilot_interfaces/$name/" "interfaces/$file" > "$package/$file"
    done
  done
  [[ ! -d $venv/stand-ins-build ]] || build "$venv/stand-ins-build/src" "$venv/stand-ins"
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
step build_stand_ins tools/stand_ins/*/*/*
