#!/usr/bin/env bash
# The tests of the report and the console drive Chromium, and speak to it with eSpeak NG.
# Where those cannot be installed, the tests skip.
set -euo pipefail

missing=()
[[ -n $(type -P chromium chromium-browser google-chrome) ]] || missing+=(chromium)
[[ -n $(type -P espeak-ng) ]] || missing+=(espeak-ng)
if [[ ${#missing[@]} != 0 && $EUID == 0 ]] && grep -qx ID=debian /etc/os-release; then
  echo "setup: installing ${missing[*]}" >&2
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" > /dev/null
fi
