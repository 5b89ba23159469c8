version: "2"
linters:
  default: standard
  enable: [errorlint, lll, misspell, revive, unconvert]
  exclusions:
    presets: [std-error-handling]
    rules:
      # A script or an expected output in a test reads best as it is.
      - {linters: [lll], path: _test\.go$, source: '`|getComputedStyle|/proc/self/maps|jit-\*\.dump'}
  settings:
    lll: {line-length: 120, tab-width: 4}
    misspell:
      ignore-rules: [cancelled, rela]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
