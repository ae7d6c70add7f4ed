SAMPLE_TESTS = $(BROWSERS) npx playwright test -c test/sample

.PHONY: test-sample chaos

test-sample: web browser
	$(SAMPLE_TESTS)

# CHAOS_SEED=n repeats a run's choices of writes and faults, though not its timing.
chaos: web browser
	CHAOS_WRITES=10000 $(SAMPLE_TESTS) chaos.spec
