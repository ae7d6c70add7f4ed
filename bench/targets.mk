.PHONY: bench

bench/node_modules/.package-lock.json: bench/package-lock.json
	cd bench && npm ci --ignore-scripts --no-audit --no-fund

bench: dist browser sqlite-deps bench/node_modules/.package-lock.json
	CHROMIUM=$$(scripts/browser.sh --light) node bench/run.mjs
