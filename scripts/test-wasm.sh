#!/usr/bin/env bash
# Runs the js/wasm packages' tests in headless Chromium. Arguments go to `go test`, in place of the packages.
set -euo pipefail
cd "$(dirname "$0")/.."

[ $# -gt 0 ] || set -- ./channel ./idbstore ./internal/jscall ./leader ./internal/page

# wasmbrowsertest has no setting for the browser: it takes the first that it knows on the PATH.
# It turns the sandbox off by itself when run as root.
bin=$(mktemp -d)
trap 'rm -rf "$bin"' EXIT
printf '#!/usr/bin/env bash\nexec %q --disable-component-update "$@"\n' "$(scripts/browser.sh)" > "$bin/headless_shell"
chmod +x "$bin/headless_shell"
ln -s headless_shell "$bin/chromium"
runner=$(go tool -n wasmbrowsertest)

# The runner hands its environment to the wasm, where only a few kilobytes fit.
# Its protocol bindings are older than the browser, and complain of events that they do not know.
GOOS=js GOARCH=wasm go test -p 1 -timeout 3m -exec "env -i 'PATH=$bin:$PATH' 'HOME=$HOME' '$runner'" "$@" |
  sed '/could not unmarshal event/d'
