# Apps are built outside the checkout, where nothing can resolve into it. $(ADOPTION) links there.
ADOPTION := .build/adoption

.PHONY: test-adoption adoption-workspace download-sizes clean-adoption

clean: clean-adoption

$(ADOPTION)/node_modules/.installed: test/adoption/package-lock.json
	mkdir -p .build
	[ -d $(ADOPTION) ] || ln -sfn "$$(mktemp -d "$${TMPDIR:-/tmp}/wasm-outbox-adoption.XXXXXX")" $(ADOPTION)
	cp test/adoption/{package.json,package-lock.json,.npmrc} $(ADOPTION)
	cd -P $(ADOPTION) && npm ci --ignore-scripts --no-audit --no-fund --prefer-offline --loglevel=error
	touch $@

$(ADOPTION)/wasm-outbox.tgz: $(ADOPTION)/node_modules/.installed dist/index.js package.json
	npm pack --ignore-scripts --loglevel=error --pack-destination $(ADOPTION)
	mv $(ADOPTION)/wasm-outbox-*.tgz $@
	rm -rf $(ADOPTION)/node_modules/wasm-outbox
	cd -P $(ADOPTION) && npm install --no-save --ignore-scripts --no-audit --no-fund --prefer-offline --loglevel=error ./wasm-outbox.tgz

adoption-workspace: $(ADOPTION)/wasm-outbox.tgz

test-adoption: adoption-workspace browser
	CHROMIUM=$$(scripts/browser.sh) npx playwright test -c test/adoption

download-sizes: adoption-workspace
	node test/adoption/sizes.mjs

clean-adoption:
	[ ! -L $(ADOPTION) ] || rm -rf "$$(readlink $(ADOPTION))"
