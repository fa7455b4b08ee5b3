# Formatters and linters.
- {names: gofmt goimports gofumpt golines, does: inspects, here: true, one_dash: true, valued: -r -local -m, modes: {-w: formats}}
- {names: shfmt, does: inspects, here: true, valued: -i -ln, modes: {-w --write: formats}}
- {names: prettier, does: inspects, here: true, valued: --config --ignore-path --parser --plugin --log-level, modes: {-w --write: formats}}
- names: eslint stylelint oxlint standard markdownlint markdownlint-cli2
  does: inspects
  here: true
  valued: -c -f --config --ext --format --rule --max-warnings --ignore-path --ignore-pattern --ignore
  modes: {--fix: formats}
- names: clang-format autopep8 yapf autoflake docformatter
  does: inspects
  here: true
  valued: --style --max-line-length
  modes: {-i --in-place: formats}
- {names: codespell typos, does: inspects, here: true, valued: -L -S --skip, modes: {-w --write-changes: formats}}
- {names: rubocop, does: inspects, here: true, valued: -c --config --only, modes: {-a -A -x --autocorrect --autocorrect-all --auto-correct: formats}}
- {names: remark, does: inspects, here: true, valued: -u --use, modes: {-o --output: formats}}
- {names: yamlfmt, does: formats, here: true, one_dash: true, valued: -conf, modes: {-lint -dry: reads}}
- {names: ktlint, does: inspects, here: true, modes: {-F --format: formats}}
- {names: ts-standard swiftlint, does: inspects, here: true, valued: --config, modes: {--fix: formats}}
- names: black isort
  does: formats
  here: true
  valued: -l -t --line-length --config --exclude --profile --skip
  modes: {--check --check-only --diff: reads}
- names: rustfmt mdformat pyupgrade stylua swiftformat
  does: formats
  here: true
  valued: --edition --config --config-path --wrap
  modes: {--check --lint: reads}
- names: ruff
  does: inspects
  here: true
  valued: --config --select --ignore --exclude --line-length --target-version --extend-select --output-format
  modes: {--fix: formats}
  subcommands:
    - names: check
      does: inspects
      here: true
      valued: --config --select --ignore --exclude --line-length --target-version --extend-select --output-format
      modes: {--fix --fix-only: formats}
    - names: format
      does: formats
      here: true
      valued: --config --select --ignore --exclude --line-length --target-version --extend-select --output-format
      modes: {--check --diff: reads}
- names: biome
  subcommands:
    - {names: check format lint, does: inspects, here: true, valued: --config-path, modes: {--write --fix --apply: formats}}
- names: dprint taplo rumdl
  subcommands:
    - {names: fmt format, does: formats, here: true, modes: {--check: reads}}
- names: dart zig mix
  subcommands:
    - {names: format fmt, does: formats, here: true, valued: -l, modes: {--check --check-formatted: reads}}
- names: terraform tofu
  one_dash: true
  chdir: -chdir
  subcommands:
    - {names: fmt, does: formats, here: true, one_dash: true, modes: {-check: reads}}
- names: golangci-lint
  subcommands:
    - {names: run, does: inspects, here: true, valued: -c -E -D --config --timeout --build-tags, modes: {--fix: formats}}
    - {names: fmt, does: formats, here: true, valued: -c, modes: {-d --diff: reads}}
- {names: mypy pyright flake8 pylint shellcheck yamllint hadolint, does: inspects, valued: -c -p -m --config --config-file}
