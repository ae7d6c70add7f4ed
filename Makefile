SHELL := bash
.SHELLFLAGS := -eo pipefail -c
.DELETE_ON_ERROR:

WASM := GOOS=js GOARCH=wasm
BROWSERS := CHROMIUM=$$(scripts/browser.sh) LIGHT_CHROMIUM=$$(scripts/browser.sh --light)
WASM_PACKAGES = $(shell $(WASM) go list -deps -f '{{if .Module}}{{if .Module.Main}}{{.Dir}}{{end}}{{end}}' ./cmd/wasm)
GO_SOURCES := $(filter-out %_test.go,$(foreach dir,$(WASM_PACKAGES),$(wildcard $(dir)/*.go))) go.mod
SHIM_SOURCES := $(shell find js -type f) scripts/build.mjs tsconfig.json
# The shim refuses a wasm that was built from other sources, or by another Go.
RELEASE = $(shell node -p 'require("./package.json").version')+$(shell cat $(GO_SOURCES) wasm_exec.js | cksum | cut -d' ' -f1)

.PHONY: dist size lint test test-go test-wasm test-e2e browser clean

dist: dist/outbox.wasm dist/index.js
	@node scripts/size.mjs

node_modules/.package-lock.json: package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund

wasm_exec.js: $(shell go env GOROOT)/lib/wasm/wasm_exec.js
	install -m 644 $< $@

# Inlining would add about 100 KB to the download. Go's runtime is hot enough to keep it.
INLINING := -gcflags=all=-l -gcflags=runtime= -gcflags=internal/runtime/...=

dist/outbox.wasm: $(GO_SOURCES) package.json wasm_exec.js scripts/shrink-data.mjs
	rm -f $@
	$(WASM) go build -trimpath $(INLINING) -ldflags='-s -w -X main.release=$(RELEASE)' -o $@ ./cmd/wasm
	node scripts/shrink-data.mjs $@

dist/index.js: $(SHIM_SOURCES) dist/outbox.wasm | node_modules/.package-lock.json
	node scripts/build.mjs '$(RELEASE)'
	npx tsc

size: dist
	node scripts/size.mjs --check

.build/golangci-lint: tools/go.mod
	cd tools && go build -o ../$@ github.com/golangci/golangci-lint/v2/cmd/golangci-lint

lint: .build/golangci-lint dist
	.build/golangci-lint run
	$(WASM) .build/golangci-lint run
	npx biome ci

# Parts that have their own targets add them to `test`.
-include $(wildcard */targets.mk */*/targets.mk)

test: test-go test-wasm test-e2e

browser: node_modules/.package-lock.json
	@scripts/browser.sh > /dev/null

# The simulation has targets of its own. It, and all but two tests of outbox, run on one goroutine, where no race can be.
test-go:
	go test ./outbox
	go test -race ./outbox -run 'Goroutines|Example'
	go test -race $$(go list ./... | grep -v -e /internal/sim -e '/outbox$$')

test-wasm: browser
	scripts/test-wasm.sh

test-e2e: dist browser
	$(BROWSERS) npx playwright test -c test/e2e

clean:
	rm -rf dist wasm_exec.js .build test-results
