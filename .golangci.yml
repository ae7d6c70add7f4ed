version: "2"
linters:
  default: standard
  enable: [bodyclose, errorlint, gocritic, misspell, unconvert, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
