.PHONY: sqlite-deps test-sqlite

SQLITE_ADDON := test/sqlite/node_modules/better-sqlite3/build/Release/better_sqlite3.node

sqlite-deps: $(SQLITE_ADDON)

# Compiles SQLite, with less optimisation than usual to save time.
$(SQLITE_ADDON): test/sqlite/package-lock.json
	cd test/sqlite && npm ci --ignore-scripts --no-audit --no-fund
	cd test/sqlite/node_modules/better-sqlite3 && CFLAGS=-O1 CXXFLAGS=-w JOBS=max npm run --silent build-release > /dev/null
	@touch $@

test: test-sqlite

# Go hands its environment to the wasm, where only a few kilobytes fit.
test-sqlite: dist browser sqlite-deps
	npx tsc -p test/sqlite
	$(WASM) go test -count=1 -exec "env -i 'PATH=$$PATH' '$$(go env GOROOT)/lib/wasm/go_js_wasm_exec'" ./internal/ipcstore
	$(BROWSERS) npx playwright test -c test/sqlite
