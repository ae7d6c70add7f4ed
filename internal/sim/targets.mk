SOAK_SEEDS ?= 1000000
FUZZ_TIME ?= 30s
FUZZ_FLAGS = -fuzztime=$(FUZZ_TIME) -fuzzminimizetime=100x

.PHONY: test-sim test-sabotage lint-sabotage soak fuzz

test: test-sim
lint: lint-sabotage

# A seed runs on one goroutine, so these go without the race detector, and ten times as fast.
test-sim:
	go test ./internal/sim -count=1 -seeds=3000

soak:
	go test ./internal/sim -count=1 -v -timeout=0 -run='^TestSimulation$$' -seeds=$(SOAK_SEEDS)

test-sabotage:
	go test ./internal/sim/sabotage -count=1 -v -tags=sabotage

lint-sabotage:
	go test ./internal/sim/sabotage -count=1 -short -tags=sabotage

fuzz:
	go test ./outbox -run='^$$' -fuzz='^FuzzStoredRecords$$' $(FUZZ_FLAGS)
	go test ./outbox -run='^$$' -fuzz='^FuzzDoorbellMessages$$' $(FUZZ_FLAGS)
	go test ./internal/bridge -run='^$$' -fuzz='^FuzzReceive$$' $(FUZZ_FLAGS)
