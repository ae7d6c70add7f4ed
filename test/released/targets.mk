# The last release, which users may still have open in a tab when this one arrives.
RELEASED := ba40d1b

.PHONY: test-released

.build/released/dist/index.js:
	rm -rf .build/released
	mkdir -p .build/released
	git archive $(RELEASED) | tar -x -C .build/released
	$(MAKE) -C .build/released dist

test-released: dist browser .build/released/dist/index.js
	$(BROWSERS) npx playwright test -c test/released
