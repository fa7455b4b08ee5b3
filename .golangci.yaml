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
      # Each rule holds one step of the order in docs/architecture.md. Tests may import upwards.
      rules:
        main:
          list-mode: lax
          files:
            - "${base-path}/cmd/charter/*.go"
            - "!$test"
          allow:
            - github.com/charter-governance/charter/cmd/charter/internal/cli
          deny:
            - {pkg: github.com/charter-governance/charter/, desc: main only calls cli}
        below-cli:
          list-mode: lax
          files:
            - "${base-path}/cmd/charter/internal/**"
            - "!${base-path}/cmd/charter/internal/cli/**"
            - "!$test"
          deny:
            - {pkg: github.com/charter-governance/charter/cmd/charter/internal/cli, desc: cli calls the other packages of the binary}
        client:
          list-mode: lax
          files:
            - "${base-path}/client/*.go"
            - "!$test"
          allow:
            - github.com/charter-governance/charter/proto
          deny:
            - {pkg: github.com/charter-governance/charter/, desc: the client needs only gRPC and proto}
        hosts:
          list-mode: lax
          files:
            - "${base-path}/client/*/**"
            - "!$test"
          allow:
            - github.com/charter-governance/charter/client
            - github.com/charter-governance/charter/proto
          deny:
            - {pkg: github.com/charter-governance/charter/, desc: hooks and examples ask the server for verdicts}
        below-client:
          list-mode: lax
          files:
            - "${base-path}/server/**"
            - "!${base-path}/server/console/**"
            - "!${base-path}/server/servertest/**"
            - "!$test"
          deny:
            - {pkg: github.com/charter-governance/charter/client, desc: imports point down}
            - {pkg: github.com/charter-governance/charter/cmd, desc: imports point down}
            - {pkg: github.com/charter-governance/charter/server/console, desc: imports point down}
        console:
          list-mode: lax
          files:
            - "${base-path}/server/console/**"
            - "!$test"
          deny:
            - {pkg: github.com/charter-governance/charter/cmd, desc: the console is a client of the API}
            - {pkg: github.com/charter-governance/charter/server$, desc: the console is a client of the API}
            - {pkg: github.com/charter-governance/charter/server/internal/, desc: the console is a client of the API}
            - {pkg: github.com/charter-governance/charter/store, desc: the console is a client of the API}
        use-cases:
          list-mode: lax
          files:
            - "${base-path}/server/internal/**"
            - "!${base-path}/server/internal/middleware/**"
            - "!$test"
          deny:
            - {pkg: github.com/charter-governance/charter/server$, desc: handlers and middleware call use cases}
            - {pkg: github.com/charter-governance/charter/server/internal/middleware, desc: handlers and middleware call use cases}
        use-cases-know-no-grpc:
          list-mode: lax
          files:
            - "${base-path}/server/internal/**"
            - "!${base-path}/server/internal/{auth,middleware}/**"
            - "!$test"
          deny:
            - {pkg: google.golang.org/grpc, desc: handlers convert messages and errors}
            - {pkg: github.com/charter-governance/charter/proto, desc: handlers convert messages and errors}
        below-publish:
          list-mode: lax
          files:
            - "${base-path}/server/internal/**"
            - "!${base-path}/server/internal/{monitor,publish}/**"
            - "!$test"
          deny:
            - {pkg: github.com/charter-governance/charter/server/internal/monitor, desc: imports point down}
            - {pkg: github.com/charter-governance/charter/server/internal/publish, desc: imports point down}
        below-decide:
          list-mode: lax
          files:
            - "${base-path}/server/internal/{approvals,sessions,revisions,auth,paging,sliceutil}/**"
            - "!$test"
          deny:
            - {pkg: github.com/charter-governance/charter/server/internal/catalog, desc: imports point down}
            - {pkg: github.com/charter-governance/charter/server/internal/decide, desc: imports point down}
            - {pkg: github.com/charter-governance/charter/server/internal/fleets, desc: imports point down}
            - {pkg: github.com/charter-governance/charter/server/internal/watch, desc: imports point down}
        below-revisions:
          list-mode: lax
          files:
            - "${base-path}/server/internal/{auth,paging,sliceutil}/**"
            - "!$test"
          allow:
            - github.com/charter-governance/charter/server/internal/paging
            - github.com/charter-governance/charter/server/internal/sliceutil
          deny:
            - {pkg: github.com/charter-governance/charter/server/internal/, desc: imports point down}
        sql-lives-in-store:
          list-mode: lax
          files:
            - "${base-path}/client/**"
            - "${base-path}/cmd/charter/**"
            - "${base-path}/server/**"
            - "!${base-path}/server/servertest/**"
            - "!$test"
          deny:
            - {pkg: github.com/jackc/pgx, desc: SQL belongs to store}
        store:
          list-mode: lax
          files:
            - "${base-path}/store/**"
          deny:
            - {pkg: github.com/charter-governance/charter/client, desc: store speaks in model types and knows no gRPC}
            - {pkg: github.com/charter-governance/charter/cmd, desc: store speaks in model types and knows no gRPC}
            - {pkg: github.com/charter-governance/charter/proto, desc: store speaks in model types and knows no gRPC}
            - {pkg: github.com/charter-governance/charter/server$, desc: store speaks in model types and knows no gRPC}
            - {pkg: github.com/charter-governance/charter/server/console, desc: store speaks in model types and knows no gRPC}
            - {pkg: github.com/charter-governance/charter/server/internal/, desc: store speaks in model types and knows no gRPC}
            - {pkg: google.golang.org/grpc, desc: store speaks in model types and knows no gRPC}
        below-store:
          list-mode: lax
          files:
            - "${base-path}/store/{audit,internal}/**"
            - "!$test"
          allow:
            - github.com/charter-governance/charter/store/internal
          deny:
            - {pkg: github.com/charter-governance/charter/store, desc: store calls its parts}
        verdicts-are-pure:
          list-mode: lax
          files:
            - "${base-path}/server/*/**"
            - "!${base-path}/server/{console,internal,servertest}/**"
          deny:
            - {pkg: github.com/charter-governance/charter/migrations, desc: verdicts take plain values}
            - {pkg: github.com/charter-governance/charter/proto, desc: verdicts take plain values}
            - {pkg: github.com/charter-governance/charter/server$, desc: verdicts take plain values}
            - {pkg: github.com/charter-governance/charter/server/internal/, desc: verdicts take plain values}
            - {pkg: github.com/charter-governance/charter/store, desc: verdicts take plain values}
            - {pkg: google.golang.org/grpc, desc: verdicts take plain values}
        below-constitution:
          list-mode: lax
          files:
            - "${base-path}/server/{attention,evidence,insight,priors,skills}/**"
            - "!$test"
          deny:
            - {pkg: github.com/charter-governance/charter/server/constitution, desc: constitution compiles the verdicts}
        # This covers shell, model and the small packages beside it, and any new package until it is placed.
        shared-values:
          list-mode: lax
          files:
            - "${base-path}/server/*/**"
            - "!${base-path}/server/{console,internal,servertest,constitution,attention,evidence,insight,priors,skills}/**"
            - "!$test"
          deny:
            - {pkg: github.com/charter-governance/charter/server/attention, desc: imports point down}
            - {pkg: github.com/charter-governance/charter/server/constitution, desc: imports point down}
            - {pkg: github.com/charter-governance/charter/server/evidence, desc: imports point down}
            - {pkg: github.com/charter-governance/charter/server/insight, desc: imports point down}
            - {pkg: github.com/charter-governance/charter/server/priors, desc: imports point down}
            - {pkg: github.com/charter-governance/charter/server/shell, desc: imports point down}
            - {pkg: github.com/charter-governance/charter/server/skills, desc: imports point down}
        leaves:
          list-mode: lax
          files:
            - "${base-path}/migrations/**"
            - "${base-path}/proto/**"
            - "${base-path}/server/model/**"
            - "!$test"
          deny:
            - {pkg: github.com/charter-governance/charter/, desc: this is the bottom of the order}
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
