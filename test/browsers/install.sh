#!/usr/bin/env bash
# Installs Debian's Firefox, WebKit driver and virtual screen, where they are missing.
set -euo pipefail

missing=()
need() { command -v "$1" > /dev/null || missing+=("$2"); }
need "${FIREFOX:-firefox-esr}" firefox-esr
need WebKitWebDriver webkit2gtk-driver
need xvfb-run xvfb
need xauth xauth
[ ${#missing[@]} = 0 ] && exit

if ! command -v apt-get > /dev/null; then
  echo "make test-browsers needs what these Debian packages hold: ${missing[*]}" >&2
  exit 1
fi
as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }
as_root apt-get update -qq
as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "${missing[@]}"
