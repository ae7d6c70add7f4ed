.PHONY: test-rows

test/rows/node_modules/.package-lock.json: test/rows/package-lock.json
	cd test/rows && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error

# Not part of `test`, which has no time to spare. `.ci/run` runs it.
test-rows: dist browser test/rows/node_modules/.package-lock.json
	$(BROWSERS) npx playwright test -c test/rows $(ARGS)
