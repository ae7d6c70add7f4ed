#!/usr/bin/env bash
# Prints the path of a Chromium, and installs one if there is none. CHROMIUM overrides it.
# With --light it prefers Debian's headless shell, which opens tabs several times as fast.
set -euo pipefail

found() {
  local name
  for name in "$@"; do
    [ -n "$name" ] && command -v "$name" && return
  done
  return 1
}

install_from_debian() {
  [ "$(id -u)" = 0 ] && grep -qs '^ID=debian' /etc/os-release &&
    apt-get update -qq >&2 && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "$1" >&2
}

if [ "${1:-}" = --light ]; then
  found chromium-headless-shell && exit
  install_from_debian chromium-headless-shell && found chromium-headless-shell && exit
fi

names=("${CHROMIUM:-}" chromium chromium-browser google-chrome
  "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"
  "$(node -p 'require("@playwright/test").chromium.executablePath()')")
found "${names[@]}" && exit
install_from_debian chromium || npx playwright install --with-deps --no-shell chromium >&2
found "${names[@]}"
