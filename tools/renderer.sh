#!/usr/bin/env bash
# MuJoCo renders without a display through EGL, which pip cannot install.
set -euo pipefail

if [[ $(/sbin/ldconfig -p) =~ libEGL_(mesa|nvidia) || -n ${MUJOCO_GL:-} ]]; then
  exit 0
fi
packages=(libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri)
if [[ $EUID != 0 ]] || ! command -v apt-get > /dev/null; then
  echo "The simulated house needs EGL. On Ubuntu: sudo apt install ${packages[*]}" >&2
  exit 2
fi
echo "setup: installing ${packages[*]}" >&2
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${packages[@]}" > /dev/null
