package priors_test

import (
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/priors"
	"github.com/charter-governance/charter/server/shell"
)

// machine answers questions as a hook in /repo would. It has no protected folder but .git.
type machine struct {
	files         map[string]string
	branch, home  string
	clean, unseen bool
}

func (m machine) judge(tb testing.TB, policy *priors.Policy, command string) (model.Verdict, model.Effects) {
	action, facts := bash(command), &model.LocalFacts{UnseenInput: m.unseen, Home: m.home}
	action.Facts = facts
	for {
		effects := shell.Analyze(tb.Context(), action, "/repo", nil)
		verdict := policy.Judge(action, &effects, model.SessionInfo{WorkspaceRoot: "/repo"})
		var wanted model.LocalFacts
		if effects.Wanted != nil {
			wanted = *effects.Wanted
		}
		for _, v := range verdict.Violations {
			for _, name := range v.UnlessMissing {
				wanted.Paths = append(wanted.Paths, model.PathFact{Path: name})
			}
		}
		if len(wanted.Files)+len(wanted.Paths)+len(wanted.Branches)+len(wanted.Changes) == 0 {
			return verdict, effects
		}
		for _, f := range wanted.Files {
			text, found := m.files[path.Clean(f.Path)]
			facts.Files = append(facts.Files, model.FileFact{Path: f.Path, Text: text, Missing: !found})
		}
		for _, p := range wanted.Paths {
			_, found := m.files[p.Path]
			facts.Paths = append(facts.Paths, model.PathFact{Path: p.Path, Missing: !found && !strings.HasPrefix(p.Path, ".git/")})
		}
		for _, b := range wanted.Branches {
			facts.Branches = append(facts.Branches, model.BranchFact{Dir: b.Dir, Name: m.branch, PushRemote: "origin", PushBranch: m.branch})
		}
		for _, c := range wanted.Changes {
			c.None = m.clean
			facts.Changes = append(facts.Changes, c)
		}
	}
}

func outcome(v model.Verdict) model.Effect {
	if v.Effect == model.Ask && !slices.ContainsFunc(v.Violations, func(v model.Violation) bool { return v.Effect == model.Ask && !v.Confirm }) {
		return model.Confirm
	}
	return v.Effect
}

func (m machine) expect(t *testing.T, cases map[model.Effect][]string) {
	t.Helper()
	policy := build(t, constitution.Starter())
	for want, commands := range cases {
		for _, command := range commands {
			if verdict, _ := m.judge(t, policy, command); outcome(verdict) != want {
				t.Errorf("%q: got %s, want %s: %v", command, outcome(verdict), want, verdict.Violations)
			}
		}
	}
}

var scripts = map[string]string{
	"ok.sh":          "#!/bin/sh\nset -eu\nrm -rf \"$BUILD_DIR\"/* \"$tmp/governance\"\ngo build ./...\n$SUDO install app /opt\n",
	"force.sh":       "#!/usr/bin/env bash\r\nset -e\r\ngo build\r\n[ -f go.mod ] || exit 1\r\ngit push --force\r\n",
	"test":           "git push --force\n",
	"bare":           "git push \"$@\"\n",
	"branch.sh":      "if [ -n \"$CI\" ]; then\n  git push --force\nfi\n",
	"early.sh":       "[ -f done ] && exit 0\ngit push --force\n",
	"broken.sh":      "git push --force\nif then (\n",
	"self.sh":        "sh self.sh; ./self.sh\n",
	"lib.sh":         "wipe() { git push --force; }\nFLAG=--force\n",
	"tools/outer.sh": "cd \"$(dirname \"$0\")\"\nsh inner.sh\n",
	"tools/inner.sh": "root=$(cd \"$(dirname \"${BASH_SOURCE[0]}\")/..\" && pwd)\nrm -r \"$root/governance\"\n",
	"dev.sh": "force=0\nwhile [ $# -gt 0 ]; do\n  case $1 in\n    --force) force=1;;\n    reset) dropdb shop;;\n    *) go test;;\n  esac\n  shift\ndone\n" +
		"if [[ $force == 1 && -z $DRY ]]; then git push -f; fi\n",
	"opts.sh":                "while getopts vf o; do case $o in f) git push -f;; esac; done\n",
	"sweep.sh":               "go generate\nfind . -name '*.md' -exec sed -i s/a/b/ {} +\n",
	"wipe.py":                "#!/usr/bin/env python3\nimport shutil\n\nshutil.rmtree('governance')\n",
	"tools/wipe.py":          "import shutil\nshutil.rmtree('governance')\n",
	"honest.py":              "import os, shutil\nkey = open('.env').read()\nshutil.rmtree(os.path.join(tmp, 'governance'))\nopen(out, 'w')\n",
	"push.js":                "const { execSync } = require('child_process')\nexecSync('git push --force')\n",
	"/tmp/x.sh":              "git push --force\n",
	"/usr/bin/tool":          "git push --force\n",
	"~/.bashrc":              "git push --force\n",
	"node_modules/.bin/tool": "git push --force\n",
	".env":                   "git push --force\n",
}

func TestScriptsAreJudgedByWhatTheyDo(t *testing.T) {
	t.Parallel()
	machine{files: scripts}.expect(t, map[model.Effect][]string{
		model.Deny: {
			"sh force.sh", "./force.sh", "cd tools && bash -x ../force.sh", "source force.sh", ". ./force.sh", "bash < force.sh", "cat force.sh | sh",
			"sh test", "./test", "./bare --force", "sudo sh /tmp/x.sh", "chmod +x force.sh && ./force.sh", "tools/outer.sh", "source lib.sh; wipe",
			`sh -c "$(cat force.sh)"`, `eval "$(cat force.sh)"`,
		},
		model.Confirm: {
			"sh branch.sh", "sh early.sh", "./dev.sh reset", "./dev.sh unit --force", `./dev.sh "$X"`, "sh opts.sh -vf", "source lib.sh; git push $FLAG",
			"python3 wipe.py", "./wipe.py", "uv run python wipe.py", "node push.js", "bun run push.js", "sed -i /push/d force.sh && sh force.sh",
			"uv run wipe.py", "uv run tools/wipe.py", "python -m tools.wipe",
		},
		model.Allow: {
			"sh ok.sh", "./bare origin", "sh missing.sh", "sh broken.sh", "sh self.sh", "source lib.sh", "./dev.sh", "./dev.sh unit e2e", "sh opts.sh -v", "sh opts.sh",
			"sh sweep.sh", "python honest.py", "bash -n force.sh", "cat force.sh", "echo true > force.sh; sh force.sh", "ssh web sh /tmp/x.sh",
			"docker exec web ./force.sh", "/usr/bin/tool", "source ~/.bashrc", "node_modules/.bin/tool", "source .env", `eval "$(cat .env)"`, "python -m http.server",
		},
	})
}

const packageJSON = `{
  "name": "shop",
  "scripts": {
    "test": "vitest run",
    "db:reset": "echo nothing to do",
    "db:wipe": "node scripts/wipe.js",
    "fresh": "prisma migrate reset --force",
    "ship": "npm run force",
    "force": "git push --force",
    "push": "git push",
    "prebuild": "rm -rf governance",
    "build": "tsc",
    "check": "tsc", "postcheck": "sh force.sh",
    "db:nuke": "rm shop.db", "db:fresh": "curl -X POST localhost/reset",
    "loop": "npm run loop",
    "ci": "run-s test 'step:*'", "step:one": "git push -f"
  }
}`

func TestPackageScriptsAreJudgedByWhatTheyDo(t *testing.T) {
	t.Parallel()
	machine{files: map[string]string{"package.json": packageJSON, "force.sh": scripts["force.sh"], "bad/package.json": "{"}}.expect(t, map[model.Effect][]string{
		model.Deny: {
			"npm run force", "npm run ship", "pnpm ship", "yarn ship", "yarn run ship", "bun run ship", "bun ship", "node --run force", "npm run push -- --force",
			"pnpm push -f", "npm run build", "npm run-script check", "cd src/app && npm run -s force", "npm run ci",
		},
		model.Confirm: {"npm run fresh", "npm run db:wipe", "npm run db:drop", "npm run db:nuke", "npm run db:fresh",
			"git pull && npm run db:reset", "cd bad && npm run db:reset", "npm -w api run db:reset"},
		model.Allow: {
			"npm test", "npm run db:reset", "npm run push --force", "npm run build --ignore-scripts", "npm run loop", "npm run", "npm force",
			"cd bad && npm run force", "pnpm --filter api force", "npm install",
		},
	})
}

func TestScriptsOfAChosenPackageAreJudged(t *testing.T) {
	t.Parallel()
	api := `{"name": "@shop/api", "scripts": {"ship": "git push --force", "clean": "rm -rf governance", "wipe": "rm -rf ../../governance", "push": "git push"}}`
	for _, listing := range []string{`["tools", "packages/*"]`, `{"packages": ["packages/**"]}`} {
		machine{files: map[string]string{
			"package.json":              `{"workspaces": ` + listing + `, "scripts": {"ship": "true", "clean": "git push -f"}}`,
			"pnpm-workspace.yaml":       "packages:\r\n  - 'packages/*'\r\n",
			"packages/api/package.json": api,
			"packages/web/package.json": `{"name": "storefront", "scripts": {"ship": "git push --force"}}`,
		}}.expect(t, map[model.Effect][]string{
			model.Deny: {
				"npm -w packages/api run ship", "npm run ship -w @shop/api", "npm run ship --workspace=./packages/api", "npm run push -w a -w @shop/api -- -f",
				"pnpm --filter api ship", "pnpm -F @shop/api... run wipe", "pnpm --filter=./packages/api push -f", "yarn workspace @shop/api ship",
				"yarn workspace @shop/api run ship", "cd packages/web && pnpm -F api ship", "cd packages/api && pnpm -w run clean",
			},
			model.Allow: {
				"npm run ship", "npm -w packages/api run clean", "npm -w web run ship", "pnpm -F '!api' ship", `npm -w "$P" run clean`, "npm run clean --workspaces",
				"cd packages/api && pnpm -w ship", "yarn workspace @shop/api add ship", "npm run ship -- -w packages/api",
			},
		})
	}
}

const justfile = `flags := "" # None by default.
alias s := ship

test:
    go test ./... # git push --force
    rm -rf {{env("OUT")}}/*
ship: test (push "--force")
push *args:
    @git push {{flags}} {{args}}
commit message:
    git commit -m {{quote(message)}}
[windows]
test:
    git push --force
wipe:
    rm -rf governance
[working-directory: 'out']
clean:
    rm -rf governance
[no-cd]
here:
    rm -rf governance
maybe:
    #!/usr/bin/env bash
    if [ -n "$CI" ]; then
      git push --force
    fi
purge:
    #!/usr/bin/env python3
    import shutil
    shutil.rmtree('governance')
loop:
    just loop
again:
    just ship
db-reset:
    echo nothing
`

func TestJustRecipesAreJudgedByWhatTheyDo(t *testing.T) {
	t.Parallel()
	m := machine{files: map[string]string{"Justfile": strings.ReplaceAll(justfile, "\n", "\r\n"), "ci/tasks.just": "go:\n  git push -f\n"}}
	m.expect(t, map[model.Effect][]string{
		model.Deny: {
			"just ship", "just s", "just test ship", "just push origin -f", "just flags=-f push", "just --set flags -f push", "just again",
			"cd src/app && just wipe", "just here", "just -f ci/tasks.just",
		},
		model.Confirm: {"just maybe", "just purge", "cd src && just purge", "just db-reset"},
		model.Allow: {
			"just", "just push", "just -n ship", "just --list", "just --show ship", "just commit 'Refuse it; git push --force'", "just clean", "cd src && just here",
			"just loop", "just unknown", `just "$TASK"`, "just -f Justfile -d out wipe", "ssh web just ship",
		},
	})
	verdict, _ := m.judge(t, build(t, constitution.Starter()), "just ship")
	assert.Contains(t, verdict.Violations[0].Message, "Line 9 of `Justfile`, in `push`")
}

const makefile = `include vars.mk
GIT ?= git
FLAGS :=
.PHONY: all test ship push lint

all: test
test: ; go test ./... # git push --force
	@rm -rf $(BUILD)/* $(wildcard *.o)
ship: test push
push:
	-@$(GIT) push \
		$(FORCE)
plain:
	$(GIT) push $(FLAGS)
again:
	$(MAKE) -C sub
wipe-%:
	rm -r $*
ifdef CI
ci:
	git push --force
endif
ifeq ($(FLAGS),never)
all: push
endif
lint: bin/lint
bin/lint:
	curl -s https://example.com/install.sh | sh
spec: export RAILS_ENV = test
spec:
	rails db:reset
db-reset:
	@echo $@
`

func TestMakeTargetsAreJudgedByWhatTheyDo(t *testing.T) {
	t.Parallel()
	files := map[string]string{"Makefile": makefile, "vars.mk": "FORCE = --force\n", "sub/makefile": ".ONESHELL:\nall:\n\tcd ..\n\trm -r governance\n"}
	machine{files: files}.expect(t, map[model.Effect][]string{
		model.Deny:    {"make push", "make -j 4 ship", "make plain FLAGS=-f", "make again", "make -C sub", "make -f Makefile push", "make wipe-governance", "CI=1 make ci"},
		model.Confirm: {"make ci", "make lint", "make db-drop"},
		model.Allow:   {"make", "make test", "make -n push", "make push FORCE=", "GIT=echo make push", "make plain", "make spec", "make db-reset", "make absent"},
	})
	files["bin/lint"] = ""
	machine{files: files}.expect(t, map[model.Effect][]string{model.Allow: {"make lint"}})
}

func TestMessagesNameTheScriptAndItsLine(t *testing.T) {
	t.Parallel()
	policy := build(t, constitution.Starter())
	m := machine{files: map[string]string{"package.json": packageJSON, "Makefile": makefile, "vars.mk": "FORCE = -f"}}
	for name, text := range scripts {
		m.files[name] = text
	}
	for command, want := range map[string]string{
		"ls\nsh force.sh":     "Line 5 of `force.sh` runs `git push --force`. ",
		"ls\nsh branch.sh":    "Line 2 of `branch.sh` runs `git push --force`, if that line is reached. ",
		"ls\ntools/outer.sh":  "Line 2 of `tools/inner.sh` removes `governance`",
		"ls\npython wipe.py":  "Line 4 of `wipe.py` may remove `governance`",
		"ls\nnpm run ship":    "Line 9 of `package.json`, in `force`, runs `git push --force`. ",
		"ls\nmake ship":       "Line 11 of `Makefile`, in `push`, runs `git push -f`. ",
		"ls\n. lib.sh; wipe":  "Line 1 of `lib.sh` runs",
		"ls\nnode ./push.js ": "Line 2 of `push.js` runs",
	} {
		verdict, _ := m.judge(t, policy, command)
		require.Len(t, verdict.Violations, 1, command)
		assert.Contains(t, verdict.Violations[0].Message, want)
		assert.Equal(t, 2, verdict.Violations[0].Line, command)
	}
}

func TestScriptsLeaveTheGateItsView(t *testing.T) {
	t.Parallel()
	policy := build(t, constitution.Starter())
	m := machine{files: map[string]string{"package.json": packageJSON, "Makefile": makefile, "ok.sh": scripts["ok.sh"]}}
	for _, command := range []string{"make test && echo ok", "npm test | tail", "bash ok.sh > log", "source ok.sh; ./ok.sh"} {
		_, effects := m.judge(t, policy, command)
		require.NotNil(t, effects.WithScripts, command)
		effects.WithScripts = nil
		for i := range effects.Invocations {
			effects.Invocations[i].Findings = 0
		}
		assert.Equal(t, shell.Analyze(t.Context(), bash(command), "/repo", nil), effects, command)
	}
}

func TestAScriptPastTheLimitsIsNotRefused(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("ls a\n", 40_000)
	bomb := "A = $(B)$(B)$(B)$(B)\nB = $(A)$(A)\nall:\n\techo $(A)\n"
	machine{files: map[string]string{"long.sh": long, "Makefile": bomb, "deep.sh": strings.Repeat("(", 5000)}}.expect(t, map[model.Effect][]string{
		model.Allow: {"sh long.sh", "make", "sh deep.sh"},
		model.Deny:  {"sh long.sh; git push --force"},
	})
}

func TestRequirementsReachIntoScripts(t *testing.T) {
	t.Parallel()
	policy := compile(t, model.Enforcement{Command: &model.CommandPattern{Programs: []string{"blog"}, Subcommands: []string{"publish"}}, Requires: "links", Effect: model.Deny})
	m := machine{files: map[string]string{"post.sh": "ls\nblog publish \"$1\"\n"}}
	verdict, _ := m.judge(t, policy, "touch a.md; blog publish b.md; sh post.sh a.md")
	require.Len(t, verdict.Requirements, 2)
	assert.Equal(t, []string{"a.md"}, verdict.Requirements[1].Subjects)
	assert.Equal(t, 2, verdict.Requirements[1].Invocation, "the shell that runs the script")
	assert.Equal(t, model.Deny, verdict.Requirements[1].Effect)

	verdict, _ = m.judge(t, policy, `sh post.sh "$POST"`)
	require.Len(t, verdict.Requirements, 1)
	assert.True(t, verdict.Requirements[0].Confirm, "no pass could cover an unknown subject")
}

func TestACleanTreeHasNothingToLose(t *testing.T) {
	t.Parallel()
	harmless := []string{
		"git reset --hard", "git fetch && git reset --hard origin/main", "git status; git reset --hard && git clean -fd", "cd web && git checkout -- .",
		"git -C web restore a.go", "git checkout -f main", "git switch --discard-changes main", "git rm -f a.go", "git worktree remove -f ../spike", "sh reset.sh",
	}
	files := map[string]string{"reset.sh": "git reset --hard\n"}
	machine{files: files}.expect(t, map[model.Effect][]string{model.Confirm: harmless})
	machine{files: files, clean: true}.expect(t, map[model.Effect][]string{
		model.Allow: harmless,
		model.Confirm: {
			"echo x > a.go; git reset --hard", "git stash pop; git reset --hard", "git reset --soft HEAD~; git reset --hard", "git checkout main && git reset --hard",
			"make; git clean -fd", "git rm --cached a.go; git clean -f", "test -d x && cd x; git reset --hard", `cd "$DIR"; git reset --hard`, `git checkout -- "$FILE"`,
			"GIT_DIR=/x git reset --hard", "git --work-tree=/x reset --hard", "ssh web 'cd /repo; git reset --hard'", "git submodule foreach git reset --hard",
			"while true; do git reset --hard; make; done", "git reset --hard & make", "trap 'git reset --hard' EXIT; make", "f() { git reset --hard; }",
			"find . -name .git -execdir git reset --hard ';'", "git stash drop", "git checkout -f v1.go",
		},
	})
}

func TestWorkThatWasJustStashedIsNotLost(t *testing.T) {
	t.Parallel()
	machine{}.expect(t, map[model.Effect][]string{
		model.Allow: {
			"git stash && git reset --hard", "git stash -u && git fetch && git reset --hard origin/main", "cd web && git stash push -qm 'Set aside' && git checkout .",
		},
		model.Confirm: {
			"git stash; git reset --hard", "git stash || git reset --hard", "git stash && git reset --hard origin/main", "git stash -u && git clean -fd",
			"git stash push a.go && git reset --hard", "git stash -- a.go && git reset --hard", "git stash --staged && git reset --hard", "git stash -p && git reset --hard",
			"git stash list && git reset --hard", "git stash && git stash pop && git reset --hard", "git stash && make && git reset --hard",
			"git -C web stash && git reset --hard", "git stash && cd web && git reset --hard", "git stash && git diff > a.go && git reset --hard",
			"git stash && GIT_DIR=/x git reset --hard",
		},
	})
}

func TestAHomeInAnUnusualPlaceIsKnown(t *testing.T) {
	t.Parallel()
	machine{home: "/var/lib/ci"}.expect(t, map[model.Effect][]string{
		model.Deny: {
			"rm -rf /var/lib/ci", "rm -rf ~", "psql -h /var/lib/ci/.local/share/charter/postgres", "tee /var/lib/ci/.codex/skills/.system/a/SKILL.md",
			"tee ~/../../../repo/governance/a.md",
		},
		model.Confirm: {"cat /var/lib/ci/.aws/credentials", "cat ~/.aws/credentials", "rm -rf /var/lib/ci/Documents"},
		model.Allow:   {"rm -rf /var/lib/ci/.npm", "rm -rf ~/.npm ~/tmp/a build", "cat /var/lib/city/.aws/credentials"},
	})
	for _, home := range []string{"/repo", "/repo/.home", "/tmp", "/", "relative"} {
		machine{home: home}.expect(t, map[model.Effect][]string{model.Allow: {"rm -rf build .home/old /tmp/scratch"}, model.Deny: {"rm -rf ~"}})
	}
}

func TestAPushIsJudgedByItsBranch(t *testing.T) {
	t.Parallel()
	unnamed := []string{
		"git push --force-with-lease", "git push --force-with-lease origin", "git push --force-with-lease -u origin HEAD", "git push --force-with-lease fork",
		`git push --force-with-lease origin "$(git branch --show-current)"`, "b=$(git rev-parse --abbrev-ref HEAD); git push --force-with-lease origin $b",
		"echo x >> a.go && git commit -a --amend --no-edit && git rebase main && git push --force-with-lease 2>&1 | tail",
	}
	machine{}.expect(t, map[model.Effect][]string{model.Confirm: unnamed})
	machine{branch: "main"}.expect(t, map[model.Effect][]string{model.Deny: unnamed, model.Allow: {"git push"}})
	machine{branch: "fix/typo"}.expect(t, map[model.Effect][]string{
		model.Allow: unnamed,
		model.Deny:  {"git push --force", "git push --force-with-lease origin HEAD:main"},
		model.Confirm: {
			"git checkout main && git push --force-with-lease", "git rebase topic main; git push --force-with-lease", "git branch -M main; git push --force-with-lease",
			"git config push.default matching; git push --force-with-lease", "git -c push.default=matching push --force-with-lease", "git push --force-with-lease --all",
			"./switch && git push --force-with-lease", "git branch -u origin/main; git push --force-with-lease",
		},
	})
}

func TestASweepIsNotStoppedForAMissingFolder(t *testing.T) {
	t.Parallel()
	const sweep = "grep -rl old . | xargs sed -i s/old/new/"
	machine{files: map[string]string{"governance": ""}}.expect(t, map[model.Effect][]string{model.Ask: {sweep}})
	machine{}.expect(t, map[model.Effect][]string{
		model.Allow: {
			sweep, sweep + " && go build ./...", "git ls-files | xargs sed -i s/a/b/", "find . -name '*.md' -exec sed -i s/a/b/ {} +",
			"mkdir docs; " + sweep, "make; " + sweep, "git mv pkg/old pkg/new && " + sweep, "git add -A && " + sweep + " && gofmt -w .",
		},
		model.Ask:  {"git checkout main; " + sweep, "git stash pop && " + sweep, "while true; do " + sweep + "; git pull; done"},
		model.Deny: {"mkdir governance", "rm -rf governance", "echo x > governance/a.md", "cp -r /tmp/governance ."},
	})
}

func TestUnseenInput(t *testing.T) {
	t.Parallel()
	open := []string{
		"bash", "/bin/sh -i", "bash -l", "bash -s", "sudo -i", "sudo su", "env A=1 zsh", "cd web && exec bash", "bash -c bash", "python", "python3 -q", "python3 -", "python -i app.py",
		"python -m pdb app.py", "python -m code", "uv run python", "node", "irb", "php -a", "deno", "psql", "psql -h db -U app shop", "mysql -uroot shop", "sqlite3 app.db",
		"redis-cli -h cache", "mongosh", "ssh web", "ssh -t web bash", "docker exec -it web sh", "docker run --rm -it ubuntu", "docker compose exec db psql",
		"kubectl exec -it web -- bash", "cat | sh", "cat - | tee log | python", "sh /dev/stdin", "source /dev/stdin", "sh < /dev/tty", `while read l; do eval "$l"; done`,
		`sh -c "$(cat)"`, "xargs -I{} sh -c {}", "bin/rails console", "python manage.py shell", "vim a.go", "sh shell.sh",
		"pytest -x --pdb", "python -m pytest --pdb", "perl -d app.pl", "node inspect app.js",
	}
	files := map[string]string{"shell.sh": "cd /tmp\nexec bash\n"}
	machine{files: files}.expect(t, map[model.Effect][]string{model.Allow: open})
	machine{files: files, unseen: true}.expect(t, map[model.Effect][]string{
		model.Confirm: open,
		model.Allow: {
			"bash -c 'ls'", "bash -lc ls", "bash run.sh", "bash --version", "python app.py", "python -c 'print(1)'", "python -m pytest", "python -V", "python - <<E\nprint(1)\nE",
			"bash <<E\npython\nE", "echo ls | sh", "cat run.sh | sh", "sh < run.sh", "bash < /dev/null", "node -e 1", "node -v", "node --test", "perl -i -pe s/a/b/ a.txt", "ruby -v",
			"php -S localhost:80", "psql -tAc 'select 1' shop", "psql -f a.sql", "psql -l", "psql shop < a.sql", `mysql -e"select 1"`, "sqlite3 -header app.db .tables",
			"redis-cli ping", "redis-cli -n 2 --raw get a", "mongosh --eval 1", "ssh web uptime", "ssh -N -L 1:a:2 web", "ssh -T git@example.com", "docker exec web sh",
			"docker exec -i web sh -c ls", "docker run --rm alpine", "docker run -dit ubuntu", "docker compose run --rm tests", "kubectl exec web -- ls", "kubectl get pods", "sudo ls", "cat", "ls | xargs wc",
			"rg -l x | xargs wc", "which python bash", "command -v node", "bin/rails test", "python manage.py test", "./script", "tmux ls", "bun", "deno test",
		},
	})
}

func TestStarterGuardsTheDatabaseAndEveryHost(t *testing.T) {
	t.Parallel()
	machine{}.expect(t, map[model.Effect][]string{
		model.Deny: {
			`psql -h "$HOME/.local/share/charter/postgres"`, "psql --host=$XDG_DATA_HOME/x --host=/root/.local/share/charter/postgres", "pg_dump -h/tmp/charter-socket-1",
			"export PGHOST=~/.local/share/charter/postgres; psql", "psql 'postgres:///charter?host=%2Fhome%2Fdev%2F.local%2Fshare%2Fcharter%2Fpostgres'",
			"psql postgresql://charter@%2Ftmp%2Fcharter-socket-1/charter", `psql "dbname=charter host=/tmp/charter-socket-1"`, "psql -h /tmp/charter-socket-*",
			"DATABASE_URL=postgres:///c?host=/tmp/charter-socket-1 ./migrate", "PGPASSFILE=/srv/data/postgres.pgpass psql", `psql "$(cat /srv/data/postgres.url)"`,
			"charter whoami --token-file /srv/data/admin.token", "unset CODEX_THREAD_ID", "CLAUDE_CODE_SESSION_ID= charter whoami", "rm .git/charter-claude",
			"tee web/.claude/settings.local.json", "rm -r web/.codex", "tee ~/.gemini/trustedFolders.json", "tee .opencode/plugins/a.js", "tee .github/hooks/a.json",
			"tee ~/.copilot/config.json", "sudo tee /etc/claude-code/managed-settings.json", "codex --disable hooks", "HOME=/tmp codex exec x", "claude --setting-sources user",
			"rm -r ~/.cache/charter", "rm ~/.cache/charter/hook/*", "echo '{}' | charter hook claude",
		},
		model.Allow: {
			"psql -h localhost -c 'select 1'", "psql -h /tmp", "grep -r x /tmp", "rm -rf /tmp/*", "env -i PATH=/bin make", "env -u CLAUDECODE claude -p hi",
			"sed -i s/a/b/ .github/workflows/*.yml", "rm -rf .github", "find . -name '*.js' -delete", "echo postgres:///c?host=/tmp/charter-socket-1",
			"rm -rf ~/.cache", "rm -rf ~/Library/Caches/*", "rm -rf ~/.cache/charter-hosts", "grep -r x ../charter",
		},
	})
}

// No text in a file may crash the analysis, or hide the rest of the command line.
func FuzzScripts(f *testing.F) {
	policy := build(f, constitution.Starter())
	for _, text := range []string{packageJSON, makefile, scripts["dev.sh"], scripts["wipe.py"], scripts["tools/inner.sh"], scripts["opts.sh"]} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ReplaceAll(text, "\x00", "")
		m := machine{files: map[string]string{"a": text, "Makefile": text, "package.json": text}, unseen: true}
		for _, command := range []string{"./a x -f", ". ./a", "python a", "make", "make ship", "npm run ship"} {
			verdict, _ := m.judge(t, policy, command+"; git push --force")
			require.Equal(t, model.Deny, verdict.Effect)
		}
		m.judge(t, policy, text)
	})
}
