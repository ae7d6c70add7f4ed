PORT ?= 8080

.PHONY: web demo lint-web

web: dist
	node web/build.mjs
	go build -o .build/sample-server ./web/server

demo: web
	@.build/sample-server -port $(PORT) -db .build/sample.db -page .build/web

lint-web: dist
	npx tsc -p web

lint: lint-web
