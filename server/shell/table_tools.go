package shell

import (
	"path"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// formatter is a tool that rewrites its operands unless it is told only to check them.
func formatter(names, valued, checking string) program {
	return program{names: names, does: formats, valued: valued, here: true, modes: []mode{{checking, reads}}}
}

// fixer is a tool that only checks its operands unless it is told to rewrite them.
func fixer(names, valued, fixing string) program {
	return program{names: names, does: inspects, valued: valued, here: true, modes: []mode{{fixing, formats}}}
}

func oneDash(p program) program { p.oneDash = true; return p }

func with(p program, subcommands ...program) program { p.subcommands = subcommands; return p }

func formatters() []program {
	const ruff = "--config --select --ignore --exclude --line-length --target-version --extend-select --output-format"
	return []program{
		oneDash(fixer("gofmt goimports gofumpt golines", "-r -local -m", "-w")),
		fixer("shfmt", "-i -ln", "-w --write"),
		fixer("prettier", "--config --ignore-path --parser --plugin --log-level", "-w --write"),
		fixer("eslint stylelint oxlint standard markdownlint markdownlint-cli2", "-c -f --config --ext --format --rule --max-warnings --ignore-path --ignore-pattern --ignore", "--fix"),
		fixer("clang-format autopep8 yapf autoflake docformatter", "--style --max-line-length", "-i --in-place"),
		fixer("codespell typos", "-L -S --skip", "-w --write-changes"),
		fixer("rubocop", "-c --config --only", "-a -A -x --autocorrect --autocorrect-all --auto-correct"),
		fixer("remark", "-u --use", "-o --output"),
		oneDash(formatter("yamlfmt", "-conf", "-lint -dry")),
		fixer("ktlint", "", "-F --format"),
		fixer("ts-standard swiftlint", "--config", "--fix"),
		formatter("black isort", "-l -t --line-length --config --exclude --profile --skip", "--check --check-only --diff"),
		formatter("rustfmt mdformat pyupgrade stylua swiftformat", "--edition --config --config-path --wrap", "--check --lint"),
		with(fixer("ruff", ruff, "--fix"), fixer("check", ruff, "--fix --fix-only"), formatter("format", ruff, "--check --diff")),
		with(program{names: "biome"}, fixer("check format lint", "--config-path", "--write --fix --apply")),
		with(program{names: "dprint taplo rumdl"}, formatter("fmt format", "", "--check")),
		with(program{names: "dart zig mix"}, formatter("format fmt", "-l", "--check --check-formatted")),
		with(program{names: "terraform tofu", oneDash: true, chdir: "-chdir"}, oneDash(formatter("fmt", "", "-check"))),
		with(program{names: "golangci-lint"}, fixer("run", "-c -E -D --config --timeout --build-tags", "--fix"), formatter("fmt", "-c", "-d --diff")),
		{names: "mypy pyright flake8 pylint shellcheck yamllint hadolint", does: inspects, valued: "-c -p -m --config --config-file"},
	}
}

// changes is a subcommand of a package manager that updates the given files of the project.
func changes(names string, files ...string) program {
	return program{names: names, follow: func(c *call) {
		c.markOpaque()
		// With no package named, an install only fetches what the project already lists.
		if c.has("-g --global --dry-run --no-save") || (len(c.rest()) == 0 && listed("install i", c.operands[c.verbs-1].text)) {
			return
		}
		for _, file := range files {
			c.write(word{text: file}, model.Target{Edits: true})
		}
	}}
}

// filling is a subcommand that writes files of its choosing in the folder that it is given.
func filling(names string) program {
	return program{names: names, follow: func(c *call) { c.apply(formats, c.rest()) }}
}

func buildTools() []program {
	const (
		adding   = "install i add remove rm uninstall update upgrade up"
		goValued = "-run -skip -bench -benchtime -count -timeout -tags -p -parallel -cpu -fuzz -fuzztime -ldflags -gcflags -mod -covermode -coverpkg -list -shuffle -vet -exec"
		uvValued = "-p --python --with --extra --group --package --project --env-file --with-requirements"
	)
	execs := program{names: "exec x dlx", runs: runsOperands, valued: "-p --package -w --workspace", code: "-c --call"}
	run := program{names: "run", runs: runsOperands}
	rewriting := func(names, checking string) program {
		return program{names: names, does: rewrites, modes: []mode{{checking, opaque}}}
	}
	return []program{
		{names: "go", oneDash: true, chdir: "-C", subcommands: []program{
			{names: "test vet list", oneDash: true, valued: goValued, chdir: "-C"},
			{names: "build", oneDash: true, valued: goValued, chdir: "-C", writes: "-o"},
			{names: "run", oneDash: true, valued: goValued, stops: true, follow: followGoRun},
			{names: "tool", oneDash: true, runs: runsOperands},
			oneDash(formatter("fmt fix generate", "-run -tags", "-n")),
			changes("get", "go.mod", "go.sum"),
			with(program{names: "mod"}, changes("tidy edit init", "go.mod", "go.sum"), changes("vendor", "vendor")),
		}},
		{names: "cargo", valued: "-p -F -j --package --features --manifest-path --target --test --bin", chdir: "-C", subcommands: []program{
			rewriting("fmt", "--check"), rewriting("fix", ""), {names: "clippy", modes: []mode{{"--fix", rewrites}}},
			changes("add remove rm update", "Cargo.toml", "Cargo.lock"), {names: "new init", does: formats, here: true, valued: "--name --edition --vcs"},
		}},
		{names: "npm", valued: "-w --workspace --registry --tag", chdir: "--prefix", subcommands: []program{execs, changes(adding, "package.json", "package-lock.json")}},
		{names: "pnpm", valued: "-F --filter", chdir: "-C --dir", subcommands: []program{execs, changes(adding, "package.json", "pnpm-lock.yaml")}, follow: followPackageBinary},
		{names: "yarn", chdir: "--cwd", subcommands: []program{execs, changes(adding, "package.json", "yarn.lock")}, follow: followPackageBinary},
		{names: "bun", runs: runsCode, code: "-e --eval -p --print", chdir: "--cwd", follow: followBun,
			subcommands: []program{execs, changes(adding, "package.json", "bun.lock"), {names: "test run build publish"}}},
		{names: "uv", valued: uvValued, chdir: "--directory", subcommands: []program{
			{names: "run", runs: runsOperands, valued: uvValued, chdir: "--directory"},
			with(program{names: "tool"}, program{names: "run", runs: runsOperands, valued: "--from --with"}),
			changes("add remove lock", "pyproject.toml", "uv.lock"),
		}},
		{names: "poetry", chdir: "-C --directory", subcommands: []program{run, changes("add remove lock update", "pyproject.toml", "poetry.lock")}},
		{names: "pipenv pdm hatch rye pixi pipx devbox op doppler infisical", subcommands: []program{run}},
		{names: "conda mamba micromamba", subcommands: []program{{names: "run", runs: runsOperands, valued: "-n -p --name --prefix", chdir: "--cwd"}}},
		{names: "bundle", subcommands: []program{{names: "exec", runs: runsOperands}, changes("add remove update", "Gemfile", "Gemfile.lock")}},
		{names: "composer", subcommands: []program{changes("require remove update", "composer.json", "composer.lock")}},
		{names: "pip", valued: "-i -e -c --index-url", reads: "-r --requirement", fills: "-t --target"},
		{names: "coverage", subcommands: []program{{names: "run", runs: runsCode, stops: true, valued: "-m --source --rcfile --omit --include"}}},
		{names: "nyc c8", runs: runsOperands, valued: "-r --reporter"},
		{names: "pytest py.test", valued: "-k -m -p -c -o -W -n -r --tb --maxfail --deselect --ignore --rootdir --junitxml --junit-xml --durations --timeout"},
		{names: "jest vitest", valued: "-t -c --testNamePattern --config --reporter --project"},
		{names: "make gmake", valued: "-f -I --file", attached: "-j", chdir: "-C --directory"},
		{names: "mvn mvnw gradle gradlew java javac", oneDash: true, valued: "-f -pl -P -x -cp -classpath --tests"},
		{names: "cc gcc g++ clang clang++ rustc", oneDash: true, valued: "-I -L -D -x", writes: "-o"},
		{names: "tsc", valued: "-p --project", fills: "--outDir", writes: "--outFile"},
		{names: "helm", valued: "-n -l -o --namespace --context --selector --output", loads: "--kubeconfig"},
		{names: "gh", valued: "-R -t -b -H -B -X -f -q --repo --title --body --head --base --method --json --jq", reads: "--body-file --input", subcommands: []program{
			with(program{names: "gist"}, program{names: "create", does: inspects, valued: "-d -f --desc --filename"}),
			with(program{names: "pr"}, program{names: "checkout", does: rewrites}),
			with(program{names: "release run"}, program{names: "download", valued: "-p -n --pattern --name", fills: "-D --dir", writes: "-O --output"}),
			with(program{names: "repo"}, program{names: "clone", does: nothing, follow: followClone}),
		}},
		{names: "charter", valued: "--addr --fleet --timeout --data-dir --ca-file --token-file", subcommands: []program{
			filling("init export"), with(program{names: "skill"}, filling("sync")),
		}},
	}
}

// packageBinaries are programs that a project installs, and that no script is likely to be named after.
const packageBinaries = "jest vitest tsc rimraf biome prisma drizzle-kit supabase knex sequelize sequelize-cli typeorm mikro-orm " +
	"wrangler vercel netlify firebase cdk cdktf sst serverless pulumi lerna changeset semantic-release release-it vsce husky lefthook"

// followPackageBinary follows "pnpm prettier -w .", which runs a known program by its bare name.
func followPackageBinary(c *call) {
	for i, w := range c.words {
		if len(c.operands) == 0 || w.span != c.operands[0].span {
			continue
		}
		if p := findProgram(w.text); p.does == formats || p.does == inspects || listed(packageBinaries, w.text) {
			c.out = c.start(c.words[i:], c.frame)
			return
		}
	}
	c.markOpaque()
}

func followBun(c *call) {
	if len(c.operands) > 0 && listed(packageBinaries, c.operands[0].text) {
		followPackageBinary(c)
	} else {
		c.runInner()
	}
}

// followGoRun starts a package under the name that go build would give it.
func followGoRun(c *call) {
	c.markOpaque()
	words := slices.Clone(c.rest())
	if len(words) == 0 || words[0].open != nil || strings.HasSuffix(words[0].text, ".go") {
		return
	}
	name, _, _ := strings.Cut(words[0].text, "@")
	words[0].text = path.Base(c.space.join(c.dir, name))
	// A project's own cmd/install is not the install of the tables.
	if !strings.HasPrefix(name, ".") || findProgram(words[0].text).isLoose() {
		c.out = c.start(words, c.frame)
	}
}
