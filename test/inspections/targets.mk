POCKETBASE := .build/pocketbase
# Without optimisation or its dashboard, PocketBase builds sooner. The standard library stays as Go has cached it.
QUICK_BUILD := -tags no_ui -ldflags='-s -w' $(foreach host,github.com modernc.org,-gcflags='$(host)/...=-N -l -dwarf=false')

.PHONY: pocketbase test-inspections

pocketbase: $(POCKETBASE)

$(POCKETBASE): examples/inspections/server/go.mod
	go -C $(<D) build $(QUICK_BUILD) -o $(abspath $@) github.com/pocketbase/pocketbase/examples/base

test-inspections: pocketbase adoption-workspace browser
	CHROMIUM=$$(scripts/browser.sh) npx playwright test -c test/inspections $(ARGS)
