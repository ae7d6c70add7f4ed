.PHONY: test-types lint-docs

test: test-types
lint: lint-docs

test-types: dist
	npx tsc -p test/types/tsconfig.json
	npx tsc -p test/types/tsconfig.tanstack-0.json

lint-docs: adoption-workspace
	node test/types/manual/check.mjs
