.PHONY: test-clients

test/clients/node_modules/.package-lock.json: test/clients/package-lock.json
	cd test/clients && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error

test: test-clients

test-clients: dist browser test/clients/node_modules/.package-lock.json
	npx tsc -p test/clients
	$(BROWSERS) npx playwright test -c test/clients
