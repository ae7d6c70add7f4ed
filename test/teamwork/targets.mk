.PHONY: test-teamwork test-devices

test-teamwork: dist browser
	$(BROWSERS) npx playwright test -c test/teamwork $(ARGS)

test-devices:
	go test ./internal/sim/devices -count=1 -seeds=1000
