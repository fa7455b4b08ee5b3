version: "2"
run:
  tests: true
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    depguard:
      rules:
        verdicts-are-pure:
          files:
            - "**/server/model/**"
            - "**/server/attention/**"
            - "**/server/constitution/**"
            - "**/server/evidence/**"
            - "**/server/insight/**"
            - "**/server/priors/**"
            - "**/server/shell/**"
            - "**/server/skills/**"
          deny:
            - {pkg: google.golang.org/grpc, desc: gRPC belongs to the handlers}
            - {pkg: github.com/jackc/pgx, desc: SQL belongs to store}
            - {pkg: github.com/charter-governance/charter/store, desc: verdicts take plain values}
        store-knows-no-grpc:
          files: ["**/store/**"]
          deny:
            - {pkg: google.golang.org/grpc, desc: errors become gRPC codes in server}
            - {pkg: github.com/charter-governance/charter/proto, desc: store speaks in model types}
    misspell:
      mode: restricted
  exclusions:
    generated: strict
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
