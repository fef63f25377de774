#!/usr/bin/env bash
# The report's tests drive Chromium. Where it cannot be installed, they skip.
set -euo pipefail

if [[ -n $(type -P chromium chromium-browser google-chrome) || $EUID != 0 ]]; then
  exit 0
fi
if grep -qx ID=debian /etc/os-release; then
  echo "setup: installing chromium" >&2
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends chromium > /dev/null
fi
