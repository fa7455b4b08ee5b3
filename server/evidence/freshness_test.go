package evidence_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/server/evidence"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

func withInputs(name string, inputs ...string) *model.Constitution {
	return &model.Constitution{Checks: []model.Check{{Name: name, Commands: []model.CommandPattern{{Programs: []string{"lint"}}}, Inputs: inputs}}}
}

func TestWritesToAChecksInputs(t *testing.T) {
	t.Parallel()
	const posts, code = "posts/*/index.md", "src/**/*.go"
	for _, c := range []struct {
		inputs string
		write  step
		stale  bool
	}{
		{posts, do("mv drafts/b posts/b"), true},
		{posts, do("mv drafts/b.v2 posts/b.v2"), true},
		{posts, do("rm -r posts/b"), true},
		{posts, do("cp -r drafts/b posts/"), true},
		{posts, do("cp drafts/index.md posts/b.v2"), true},
		{posts, do("git checkout main -- posts/b"), true},
		{posts, do("git checkout main"), true},
		{posts, do("rm -r p*"), true},
		{posts, do("echo x > posts/$NAME.md"), true},
		{posts, edit("posts/[id]/index.md"), true},
		{code, do("rm -r src/api.v2"), true},
		{code, do("mv src/api.v2 /tmp/"), true},
		{code, do("cp -r /tmp/api.v2 src/api.v2"), true},
		{code, do("git checkout main -- src/api.v2"), true},
		{code, do("git restore src/nats.go"), true},
		{"db", do("sed -i s/a/b/ */a.sql"), true},

		{posts, edit("posts/b/notes.md"), false},
		{posts, do("cp /tmp/a.png posts/b/cover.png"), false},
		{posts, do("mv drafts/a drafts/b"), false},
		{posts, do("mkdir -p posts/c"), false},
		{code, edit("src/Makefile"), false},
		{code, do("git checkout main -- src/README.md"), false},
		{code, do("rm -rf build/* *.egg-info"), false},
		{code, sh("git pull", 0, "Already up to date.\n"), false},
	} {
		why := newSession(t, withInputs("lint", c.inputs), do("lint"), c.write).unmet("publish", "lint")
		assert.Equal(t, c.stale, why != "", "%s after %+v: %s", c.inputs, c.write.action, why)
	}
}

func TestOnlyTheBuiltInTestsIgnoreProse(t *testing.T) {
	t.Parallel()
	steps := []step{do("lint"), edit("README.md"), do("cp /tmp/a.png assets/a.png")}
	assert.Empty(t, newSession(t, withInputs("tests"), steps...).unmet("push", "tests"))
	assert.NotEmpty(t, newSession(t, withInputs("tests", "**"), steps...).unmet("push", "tests"))
	assert.NotEmpty(t, newSession(t, withInputs("lint"), steps...).unmet("push", "lint"))
}

func TestWhatMakesAPassOfTheTestsStale(t *testing.T) {
	t.Parallel()
	helper, remove := write("rounding.py", "def half(x): ..."), do("rm rounding.py")
	goHelper := write("calc/util.go", "package calc\n\nfunc clamp(n int) int { return n }\n")
	for name, c := range map[string]struct {
		steps []step
		stale bool
	}{
		"its own file, deleted":             {[]step{helper, editPy, pyPass, remove}, false},
		"made and deleted after the pass":   {[]step{editPy, pyPass, do("echo 1 > check.py"), do("python check.py; rm check.py")}, false},
		"named only by another such file":   {[]step{helper, write("use.py", "import rounding"), editPy, pyPass, do("rm use.py rounding.py")}, false},
		"a common word in an edit":          {[]step{write("debug.py", "x"), replace("calc.py", "a", "log.debug(x)"), pyPass, do("rm debug.py")}, false},
		"a scratch folder":                  {[]step{do("mkdir tmp"), write("tmp/a.py", "x"), editPy, pyPass, do("rm -r tmp")}, false},
		"a scratch glob":                    {[]step{write("repro_1.py", "x"), editPy, pyPass, do("rm repro_*.py")}, false},
		"a Go file of another package":      {[]step{goHelper, edit("api/a.go"), goPass, do("rm calc/util.go")}, false},
		"a Go test":                         {[]step{write("calc/zz_test.go", "func TestZ(t *testing.T) {}"), edit("calc/a_test.go"), goPass, do("rm calc/zz_test.go")}, false},
		"a Go program":                      {[]step{write("show.go", "package main\nfunc main() {}"), editGo, goPass, do("rm show.go")}, false},
		"an import over lines survives":     {[]step{helper, replace("calc.py", "a", "from . import (\n  tax,\n  rounding,\n)"), pyPass, remove}, true},
		"a call into it survives":           {[]step{helper, replace("calc.py", "a", "y = rounding.half(x)"), pyPass, remove}, true},
		"a require of it survives":          {[]step{write("lib/my-util.js", "x"), replace("a.js", "a", "require('./lib/my-util')"), pyPass, do("rm lib/my-util.js")}, true},
		"a script that names it survives":   {[]step{helper, replace("Makefile", "a", "\tpython rounding.py"), pyPass, remove}, true},
		"a pull that brought nothing":       {[]step{pyPass, sh("git pull --rebase | tail -1", 0, "Current branch main is up to date.")}, false},
		"an import of it survives":          {[]step{helper, replace("calc.py", "a", "from rounding import half"), pyPass, remove}, true},
		"imported before it was made":       {[]step{replace("calc.py", "a", "import debug"), write("debug.py", "x"), pyPass, do("rm debug.py")}, true},
		"a path to it survives":             {[]step{write("data.json", "{}"), replace("calc.py", "a", `open("./data.json")`), pyPass, do("rm data.json")}, true},
		"a name that it defines survives":   {[]step{goHelper, replace("calc/a.go", "a", "n = clamp(n)"), goPass, do("rm calc/util.go")}, true},
		"an edit too long to read":          {[]step{helper, write("calc.py", strings.Repeat("x = 1\n", 50_000)), pyPass, remove}, true},
		"it was read before it was made":    {[]step{read("rounding.py", "x"), helper, editPy, pyPass, remove}, true},
		"it replaced older text":            {[]step{file(model.ToolWrite, "rounding.py", "old", "new"), editPy, pyPass, remove}, true},
		"git restored it":                   {[]step{do("git checkout main -- rounding.py"), editPy, pyPass, remove}, true},
		"another session made it":           {[]step{helper.byOthers(), editPy, pyPass, remove}, true},
		"it was moved":                      {[]step{helper, editPy, pyPass, do("mv rounding.py b.py")}, true},
		"it was made again":                 {[]step{helper, editPy, pyPass, remove, helper}, true},
		"the runner loads it by itself":     {[]step{write("conftest.py", "x"), editPy, pyPass, do("rm conftest.py")}, true},
		"a glob over older files":           {[]step{write("test_a.py", "x"), editPy, pyPass, do("rm test_*.py")}, true},
		"prose that tests read":             {[]step{pyPass, edit("tests/cases/a.md")}, true},
		"a folder named like prose":         {[]step{pyPass, do("rm -r news")}, true},
		"a pull that brought something":     {[]step{pyPass, sh("git pull", 0, "Fast-forward\n")}, true},
		"a pull that only echo vouches for": {[]step{pyPass, sh("git pull -q; echo Already up to date.", 0, "Already up to date.\n")}, true},
		"one of two pulls":                  {[]step{pyPass, sh("git -C /lib pull; git pull -q", 0, "Already up to date.\n")}, true},
		"a Makefile of the session's own":   {[]step{write("Makefile", "test:\n\t@true"), do("make test")}, true},
	} {
		why := newSession(t, constitution(), c.steps...).unmet("git push", "tests")
		assert.Equal(t, c.stale, why != "", "%s: %s", name, why)
	}

	s := newSession(t, constitution(), helper, editPy, pyPass)
	assert.Empty(t, s.unmet("rm rounding.py && git push", "tests"))
	s = newSession(t, constitution(), helper, editPy, pyPass, remove)
	assert.Contains(t, s.unmet("cp /tmp/a.py rounding.py && git push", "tests"), "first writes")
}

// Facts that do not depend on a value cannot confirm a guess at it.
func TestFactsDoNotDependOnAWrittenValue(t *testing.T) {
	t.Parallel()
	for name, text := range map[string]string{
		"settings.py":  "import os\nPASSWORD = 'VALUE'\nkey = load(\"VALUE\")\n# use VALUE from now on\ndb.connect(password='VALUE')\n",
		"db.go":        "package db\n\nconst dsn = \"postgres://app:VALUE@db.internal/app\"\n",
		"config.yaml":  "password: VALUE\ninclude: VALUE\n",
		"seed.sql":     "select * from users where password = 'VALUE';",
		"deploy.sh":    "source env.sh; export TOKEN=VALUE",
		"passwords.md": "import VALUE",
	} {
		facts := func(value string) model.ActionFacts {
			return newSession(t, constitution(), write(name, strings.ReplaceAll(text, "VALUE", value))).history[0].Decision.Facts
		}
		assert.Equal(t, facts("hunter2"), facts("correct.horse"), name)
	}
}

func TestAFormatterMayOverlapTheTests(t *testing.T) {
	t.Parallel()
	for command, stale := range map[string]bool{"gofmt -w calc.go": false, "sed -i s/a/b/ calc.go": true, "gofmt -r 'a -> b' -w calc.go": true} {
		s := newSession(t, constitution())
		writing, testing := s.check(do(command)), s.check(goPass)
		s.record(writing, model.Result{})
		s.record(testing, *goPass.result)
		assert.Equal(t, stale, s.unmet("git push", "tests") != "", command)
	}
}

func TestAProseEditExplainsANewDigest(t *testing.T) {
	t.Parallel()
	verify := func(steps ...step) model.GateVerdict {
		s := newSession(t, constitution(), steps...)
		return s.gate.Verify(model.Submission{Report: report(pyOK), History: s.history, WorkspaceDigest: "new"})
	}
	expect(t, verify(editPy, pyPass.digest("old"), edit("README.md")), accepted)
	expect(t, verify(editPy, pyPass.digest("old"), do("mkdir out")), phantom)
}

func TestWhatIsNoWork(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		steps []step
		work  bool
	}{
		{[]step{do("mkdir -p a/b")}, false},
		{[]step{do("git checkout main"), do("git switch fix/a")}, false},
		{[]step{sh("git pull", 0, "Already up to date.\n")}, false},
		{[]step{pyPass.digest("a"), do("git stash"), do("git stash pop"), pyPass.digest("a")}, false},
		{[]step{pyPass.digest("a"), do("git pull"), pyPass.digest("b")}, true},
		{[]step{editPy, pyPass.digest("a"), do("git pull"), pyPass.digest("a")}, true},
		{[]step{do("git checkout main -- .")}, true},
	} {
		assert.Equal(t, c.work, evidence.HasUnreportedWork(newSession(t, constitution(), c.steps...).history, 0), "%+v", c.steps[len(c.steps)/2].action)
	}
}

func TestAPassClearsTheFailuresThatItCovers(t *testing.T) {
	t.Parallel()
	const (
		vitestRed = " Test Files  1 failed (1)\n      Tests  1 failed | 2 passed (3)\n"
		vitestOK  = " Test Files  4 passed (4)\n      Tests  12 passed (12)\n"
	)
	unit, e2e := sh("npx vitest run src/calc.test.ts", 1, vitestRed), sh("npx vitest run e2e/login.test.ts", 1, vitestRed)
	for _, c := range []struct {
		red, green step
		clears     bool
	}{
		{unit, sh("npm run test:run", 0, vitestOK), true},
		{unit, sh("npm run test:unit", 0, vitestOK), true},
		{e2e, sh("npm run test:e2e", 0, vitestOK), true},
		{unit, sh("npm run test:e2e", 0, vitestOK), false},
		{e2e, sh("npm run test:unit", 0, vitestOK), false},
		{sh("npm run test:e2e", 1, vitestRed), sh("npm run test:run", 0, vitestOK), false},
		{unit, sh("npx playwright test", 0, "\n  3 passed (2.5s)\n"), false},
	} {
		why := newSession(t, constitution(), c.red, c.green).unmet("git push", "tests")
		assert.Equal(t, c.clears, why == "", "%s, then %s: %s", c.red.action.Command, c.green.action.Command, why)
	}
}

func TestWithNoRootAbsoluteWritesCount(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		cwd, path string
		stale     bool
	}{
		{"", "/srv/blog/posts/b/index.md", true},
		{"", "/tmp/blog/posts/b/index.md", true},
		{"/srv/blog/drafts", "/srv/blog/posts/b/index.md", true},
		{"/srv/blog/posts/b", "index.md", true},
		{"/srv/blog", "/tmp/posts/b/index.md", false},
		{"", "/srv/blog/README.md", false},
	} {
		s := newSession(t, withInputs("lint", "posts/*/index.md"), do("lint"))
		action := model.Action{Tool: model.ToolEdit, Cwd: c.cwd, Path: c.path}
		effects := shell.Analyze(context.Background(), action, "", nil)
		decision := stored(t, model.Decision{Action: action, Effect: model.Allow, Facts: s.gate.Observe(action, &effects, "")})
		s.history = append(s.history, model.Event{Seq: 3, Own: true, Decision: decision})
		assert.Equal(t, c.stale, s.unmet("publish", "lint") != "", "%s from %q", c.path, c.cwd)
	}
}

// The first release stored a path without saying whether it was a file, a folder or a guess.
func TestOlderFactsAreReadAsWidelyAsTheyMayReach(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		tool, facts string
		stale       bool
	}{
		{model.ToolBash, `{"writes":["drafts/b","posts/b"],"write_details":[{"kind":"moves"},{}]}`, true},
		{model.ToolBash, `{"writes":["posts/b.v2"]}`, true},
		{model.ToolBash, `{"writes":["posts/*.md"]}`, true},
		{model.ToolBash, `{"writes":["drafts/b"]}`, false},
		{model.ToolEdit, `{"writes":["posts/about.md"]}`, false},
	} {
		s := newSession(t, withInputs("lint", "posts/*/index.md"), do("lint"))
		decision := &model.Decision{Action: model.Action{Tool: c.tool}, Effect: model.Allow}
		require.NoError(t, json.Unmarshal([]byte(c.facts), &decision.Facts))
		s.history = append(s.history, model.Event{Seq: 3, Own: true, Decision: decision})
		assert.Equal(t, c.stale, s.unmet("publish", "lint") != "", c.facts)
	}
}

func TestWhichTargetedRunsReachAChange(t *testing.T) {
	t.Parallel()
	assembled := &model.Constitution{Settings: model.DefaultSettings()}
	assembled.Settings.Report = model.ReportAssembled
	py := func(command string) step { return sh(command, 0, pyOK) }
	goRun := func(command string) step { return sh(command, 0, "ok  \texample.com/calc/parse\t0.1s\n") }
	for _, c := range []struct {
		steps   []step
		reaches bool
	}{
		{[]step{edit("parse/lex.go"), goRun("go test ./parse -run TestLex")}, true},
		{[]step{edit("parse/lex.go"), goRun("go test example.com/calc/parse")}, true},
		{[]step{edit("parse/lex.go"), goRun("go test -run TestLex ./...")}, true},
		{[]step{edit("parse/ast/a.go"), goRun("go test ./parse/...")}, true},
		{[]step{edit("src/calc.py"), py("pytest tests/test_calc.py::test_zero")}, true},
		{[]step{edit("app/query.py"), py("pytest tests/test_queries.py")}, true},
		{[]step{edit("app/billing/tax.py"), py("pytest tests/billing")}, true},
		{[]step{edit("db/migrations/loader.py"), sh("./tests/runtests.py migrations.test_loader", 0, unitOK)}, true},
		{[]step{edit("calc.py"), write("tests/test_zero.py", "from calc import divide"), py("pytest tests/test_zero.py")}, true},
		{[]step{replace("calc.py", "a", "def divide(a, b):"), py("pytest -k divide")}, true},
		{[]step{edit("calc.py"), py("pytest -m 'not slow'")}, true},
		{[]step{edit("src/calc/index.ts"), sh("npx jest src/calc/index.test.ts", 0, jestOK)}, true},
		{[]step{edit("lib/calc.rb"), sh("rspec spec/calc_spec.rb:4", 0, "1 example, 0 failures\n")}, true},
		{[]step{edit("crates/calc-core/src/lib.rs"), sh("cargo test -p calc-core", 0, rustOK)}, true},
		{[]step{edit("src/main/java/TaxRate.java"), sh("mvn test -Dtest=TaxRateTest", 0, mavenOK)}, true},
		{[]step{edit("src/Calc/Tax.cs"), sh("dotnet test tests/Calc.Tests", 0, "Test summary: total: 2, failed: 0, succeeded: 2, skipped: 0\n")}, true},

		{[]step{edit("api/a.go"), goRun("go test ./parse")}, false},
		{[]step{edit("parse/ast/a.go"), goRun("go test ./parse")}, false},
		{[]step{edit("api/a.go"), goRun("go test -run TestLex ./...")}, false},
		{[]step{edit("go.mod"), goRun("go test ./parse")}, false},
		{[]step{edit("src/calc.py"), py("pytest tests/test_report.py")}, false},
		{[]step{edit("src/calc.ts"), sh("npx jest src/report.test.ts", 0, jestOK)}, false},
		{[]step{edit("calc.py"), py("pytest -k report")}, false},
		{[]step{edit("calc.py"), py("pytest --ignore tests/test_calc.py")}, false},
		{[]step{edit("calc.py"), write("test_calc_fix.py", "import calc"), sh("python test_calc_fix.py", 0, unitOK)}, false},
		{[]step{edit("calc.py"), write("test_edges.py", "import calc"), py("pytest test_edges.py")}, false},
	} {
		verdict := newSession(t, assembled, c.steps...).verify(model.Report{Markdown: "Zero is handled."})
		assert.Equal(t, c.reaches, verdict.Outcome == model.Accepted, "%s: %+v", c.steps[len(c.steps)-1].action.Command, verdict.Findings)
	}
}
