.PHONY: test-teamwork test-devices

# Not part of `test`, which has no time to spare.
test-teamwork: dist browser
	$(BROWSERS) npx playwright test -c test/teamwork $(ARGS)

test-devices:
	go test ./internal/sim/devices -count=1 -seeds=1000
