.PHONY: test-teamwork

# Not part of `test`, which has no time to spare.
test-teamwork: dist browser
	$(BROWSERS) npx playwright test -c test/teamwork $(ARGS)
