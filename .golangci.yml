version: "2"
linters:
  default: standard
  enable: [bodyclose, errorlint, misspell, nilerr, unconvert]
  exclusions:
    presets: [std-error-handling]
    rules:
      # These are used through a generic constraint, which the check does not follow.
      - linters: [unused]
        path: upup/(internal/target/target|pkg/fi/cloudup/gke/(cloud|targets))\.go
formatters:
  enable: [gofmt]
