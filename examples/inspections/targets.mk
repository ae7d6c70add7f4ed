.PHONY: inspections

# npm would keep its copy of an earlier build of the package.
inspections: dist
	rm -rf examples/inspections/node_modules/wasm-outbox
	cd examples/inspections && npm install --no-audit --no-fund && npm start
