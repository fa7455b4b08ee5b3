# Compilers, package managers and other developer tools.
- names: go
  one_dash: true
  chdir: -C
  subcommands:
    - names: test vet list
      one_dash: true
      valued: -run -skip -bench -benchtime -count -timeout -tags -p -parallel -cpu -fuzz -fuzztime -ldflags -gcflags -mod -covermode -coverpkg -list -shuffle -vet -exec
      chdir: -C
    - names: build
      one_dash: true
      valued: -run -skip -bench -benchtime -count -timeout -tags -p -parallel -cpu -fuzz -fuzztime -ldflags -gcflags -mod -covermode -coverpkg -list -shuffle -vet -exec
      writes: -o
      chdir: -C
    - names: run
      stops: true
      one_dash: true
      valued: -run -skip -bench -benchtime -count -timeout -tags -p -parallel -cpu -fuzz -fuzztime -ldflags -gcflags -mod -covermode -coverpkg -list -shuffle -vet -exec
      follow: go_run
    - {names: tool, runs: operands, one_dash: true}
    - {names: fmt fix generate, does: formats, here: true, one_dash: true, valued: -run -tags, modes: {-n: reads}}
    - {names: get, changes: go.mod go.sum, follow: package_change}
    - names: mod
      subcommands:
        - {names: tidy edit init, changes: go.mod go.sum, follow: package_change}
        - {names: vendor, changes: vendor, follow: package_change}
- names: cargo
  valued: -p -F -j --package --features --manifest-path --target --test --bin
  chdir: -C
  subcommands:
    - {names: fmt, does: rewrites, modes: {--check: opaque}}
    - {names: fix, does: rewrites}
    - {names: clippy, modes: {--fix: rewrites}}
    - {names: add remove rm update, changes: Cargo.toml Cargo.lock, follow: package_change}
    - {names: new init, does: formats, here: true, valued: --name --edition --vcs}
- names: npm
  valued: -w --workspace --registry --tag
  chdir: --prefix
  subcommands:
    - {names: exec x dlx, runs: operands, valued: -p --package -w --workspace, code: -c --call}
    - {names: install i add remove rm uninstall update upgrade up, changes: package.json package-lock.json, follow: package_change}
- names: pnpm
  valued: -F --filter
  chdir: -C --dir
  follow: package_binary
  subcommands:
    - {names: exec x dlx, runs: operands, valued: -p --package -w --workspace, code: -c --call}
    - {names: install i add remove rm uninstall update upgrade up, changes: package.json pnpm-lock.yaml, follow: package_change}
- names: yarn
  chdir: --cwd
  follow: package_binary
  subcommands:
    - {names: exec x dlx, runs: operands, valued: -p --package -w --workspace, code: -c --call}
    - {names: install i add remove rm uninstall update upgrade up, changes: package.json yarn.lock, follow: package_change}
- names: bun
  runs: code
  chdir: --cwd
  code: -e --eval -p --print
  follow: bun
  subcommands:
    - {names: exec x dlx, runs: operands, valued: -p --package -w --workspace, code: -c --call}
    - {names: install i add remove rm uninstall update upgrade up, changes: package.json bun.lock, follow: package_change}
    - {names: run, follow: code_operand}
    - {names: test build publish}
- names: uv
  valued: -p --python --with --extra --group --package --project --env-file --with-requirements
  chdir: --directory
  subcommands:
    - {names: run, runs: operands, valued: -p --python --with --extra --group --package --project --env-file --with-requirements, chdir: --directory}
    - names: tool
      subcommands:
        - {names: run, runs: operands, valued: --from --with}
    - {names: add remove lock, changes: pyproject.toml uv.lock, follow: package_change}
- names: poetry
  chdir: -C --directory
  subcommands:
    - {names: run, runs: operands}
    - {names: add remove lock update, changes: pyproject.toml poetry.lock, follow: package_change}
- names: pipenv pdm hatch rye pixi pipx devbox op doppler infisical
  subcommands:
    - {names: run, runs: operands}
- names: conda mamba micromamba
  subcommands:
    - {names: run, runs: operands, valued: -n -p --name --prefix, chdir: --cwd}
- names: bundle
  subcommands:
    - {names: exec, runs: operands}
    - {names: add remove update, changes: Gemfile Gemfile.lock, follow: package_change}
- names: composer
  subcommands:
    - {names: require remove update, changes: composer.json composer.lock, follow: package_change}
- {names: pip, valued: -i -e -c --index-url, reads: -r --requirement, fills: -t --target}
- names: coverage
  subcommands:
    - {names: run, runs: code, stops: true, valued: -m --source --rcfile --omit --include}
- {names: nyc c8, runs: operands, valued: -r --reporter}
- {names: pytest py.test, valued: -k -m -p -c -o -W -n -r --tb --maxfail --deselect --ignore --rootdir --junitxml --junit-xml --durations --timeout}
- {names: jest vitest, valued: -t -c --testNamePattern --config --reporter --project}
- {names: make gmake, valued: -f -I --file, attached: -j, chdir: -C --directory}
- {names: mvn mvnw gradle gradlew java javac, one_dash: true, valued: -f -pl -P -x -cp -classpath --tests}
- {names: cc gcc g++ clang clang++ rustc, one_dash: true, valued: -I -L -D -x, writes: -o}
- {names: tsc, valued: -p --project, writes: --outFile, fills: --outDir}
- {names: helm, valued: -n -l -o --namespace --context --selector --output, loads: --kubeconfig}
- names: gh
  valued: -R -t -b -H -B -X -f -q --repo --title --body --head --base --method --json --jq
  reads: --body-file --input
  subcommands:
    - names: gist
      subcommands:
        - {names: create, does: inspects, valued: -d -f --desc --filename}
    - names: pr
      subcommands:
        - {names: checkout, does: rewrites}
    - names: release run
      subcommands:
        - {names: download, valued: -p -n --pattern --name, writes: -O --output, fills: -D --dir}
    - names: repo
      subcommands:
        - {names: clone, does: nothing, follow: clone}
- names: charter
  valued: --addr --fleet --timeout --data-dir --ca-file
  loads: --token-file
  subcommands:
    - {names: init export, follow: filling}
    - names: skill
      subcommands:
        - {names: sync, follow: filling}
