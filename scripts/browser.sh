#!/usr/bin/env bash
# Prints the path of a Chromium, and installs one if there is none. CHROMIUM overrides it.
set -euo pipefail

found() {
  local name
  for name in "${CHROMIUM:-}" chromium chromium-browser google-chrome \
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome" \
    "$(node -p 'require("@playwright/test").chromium.executablePath()')"; do
    [ -n "$name" ] && command -v "$name" && return
  done
  return 1
}

found && exit
if [ "$(id -u)" = 0 ] && grep -qs '^ID=debian' /etc/os-release; then
  apt-get update -qq >&2
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq chromium >&2
else
  npx playwright install --with-deps --no-shell chromium >&2
fi
found
