.PHONY: test-limits

test-limits: dist browser
	CHROMIUM=$$(scripts/browser.sh) npx playwright test -c test/limits
