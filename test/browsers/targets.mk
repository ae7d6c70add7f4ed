.PHONY: test-browsers

test-browsers: web
	test/browsers/install.sh
	@mkdir -p .build
	xvfb-run --auto-servernum --auth-file=$(CURDIR)/.build/Xauthority node --test --test-reporter=spec test/browsers/scenarios.test.js
