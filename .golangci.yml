version: "2"
run:
  build-tags: [acceptance]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, nilerr, revive, unconvert, usetesting]
  exclusions:
    presets: [std-error-handling]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
