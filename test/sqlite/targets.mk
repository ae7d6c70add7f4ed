.PHONY: sqlite-deps test-sqlite

sqlite-deps: test/sqlite/node_modules/.package-lock.json

test/sqlite/node_modules/.package-lock.json: test/sqlite/package-lock.json
	cd test/sqlite && npm ci --ignore-scripts --no-audit --no-fund

# Go hands its environment to the wasm, where only a few kilobytes fit.
test-sqlite: dist browser sqlite-deps
	npx tsc -p test/sqlite
	$(WASM) go test -count=1 -exec "env -i 'PATH=$$PATH' '$$(go env GOROOT)/lib/wasm/go_js_wasm_exec'" ./internal/ipcstore
	$(BROWSERS) npx playwright test -c test/sqlite
