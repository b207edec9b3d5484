version: "2"
run:
  build-tags: [acceptance]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, gocognit, lll, nilerr, revive, unconvert, usetesting]
  settings:
    lll: {line-length: 120, tab-width: 4}
    gocognit: {min-complexity: 25}
    depguard: # the table in docs/architecture.md
      rules:
        schemas:
          list-mode: lax
          files: ["${base-path}/schemas/**", "!$test"]
          allow: [reask/schemas]
          deny: [{pkg: reask/, desc: "schemas may import nothing of ours"}]
        internal:
          list-mode: lax
          files: ["${base-path}/internal/**", "!${base-path}/internal/source/**", "!${base-path}/internal/serve/**", "!$test"]
          allow: [reask/schemas, reask/internal]
          deny: [{pkg: reask/, desc: "internal may import only schemas"}]
        models:
          list-mode: lax
          files: ["${base-path}/models/**", "${base-path}/internal/source/**", "${base-path}/internal/serve/**", "!$test"]
          allow: [reask/schemas, reask/internal, reask/models]
          deny: [{pkg: reask/, desc: "models may import only schemas, internal"}]
        transforms:
          list-mode: lax
          files: ["${base-path}/transforms/**", "!$test"]
          allow: [reask/schemas, reask/internal, reask/models, reask/transforms]
          deny: [{pkg: reask/, desc: "transforms may import only schemas, internal, models"}]
        pipelines:
          list-mode: lax
          files: ["${base-path}/pipelines/**", "!$test"]
          allow: [reask/schemas, reask/internal, reask/models, reask/transforms, reask/pipelines]
          deny: [{pkg: reask/, desc: "pipelines may import only schemas, internal, models, transforms"}]
        runners:
          list-mode: lax
          files: ["${base-path}/runners/**", "!$test"]
          allow: [reask/schemas, reask/internal, reask/runners]
          deny: [{pkg: reask/, desc: "runners may import only schemas, internal"}]
        beam:
          list-mode: lax
          files: ["${base-path}/schemas/**", "${base-path}/internal/**", "${base-path}/models/**"]
          deny: [{pkg: github.com/apache/beam, desc: "Beam belongs in transforms, pipelines and runners"}]
        gotch:
          list-mode: lax
          files: [$all, "!${base-path}/models/torch/**"]
          deny: [{pkg: github.com/sugarme/gotch, desc: "only models/torch imports gotch"}]
  exclusions:
    presets: [std-error-handling]
    rules:
      - {linters: [lll], source: '`.*help:".*`$'} # a struct tag cannot be folded
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
