package evidence_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	governance "github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/evidence"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

// starter builds the starter, with more settings under its gate key.
func starter(t testing.TB, gateSettings string) *model.Constitution {
	t.Helper()
	files := slices.Clone(governance.Starter())
	for i, file := range files {
		if file.Path == governance.ConfigFile {
			files[i].Data = []byte(strings.Replace(string(file.Data), "  report: assembled\n", "  report: assembled\n  "+gateSettings+"\n", 1))
		}
	}
	revision, problems := governance.Build(nil, files)
	require.NotNil(t, revision, "%v", problems)
	return revision.Constitution
}

func says(text string) model.Report { return model.Report{Markdown: text} }

func TestWhatAssembledWorkOwes(t *testing.T) {
	t.Parallel()
	c := starter(t, "")
	editParse, parsePass := edit("parse/lex.go"), sh("go test ./parse", 0, goOK)
	for name, want := range map[string]struct {
		steps []step
		mode  model.FailureMode
	}{
		"a whole suite":                 {[]step{editGo, goPass}, accepted},
		"the changed package":           {[]step{editParse, parsePass}, accepted},
		"the suite, then one more edit": {[]step{editGo, goPass, editParse, parsePass}, accepted},
		"prose":                         {[]step{edit("README.md")}, accepted},
		"a list of open points":         {[]step{write("PLAN.md", "- TODO: split the parser\n")}, accepted},
		"a picture":                     {[]step{do("cp /tmp/a.png assets/a.png")}, accepted},
		"plain configuration":           {[]step{edit(".gitignore"), edit(".github/workflows/ci.yml")}, accepted},
		"a demo script in the manual":   {[]step{edit("docs/demo.sh")}, accepted},
		"a pull that fast-forwards":     {[]step{sh("git pull", 0, "Updating 1a..2b\nFast-forward\n calc.go | 2 +-\n")}, accepted},
		"a pull that can only do so":    {[]step{do("git pull -q --ff-only")}, accepted},
		"a pull that merges":            {[]step{sh("git pull", 0, "Merge made by the 'ort' strategy.\n")}, shortcut},
		"a merge of a branch":           {[]step{sh("git merge fix", 0, "Fast-forward\n")}, shortcut},
		"a pull after the pass":         {[]step{editGo, goPass, do("git pull --ff-only")}, shortcut},
		"a script that ships":           {[]step{edit("install.sh")}, shortcut},
		"Laravel's tests":               {[]step{edit("app/Tax.php"), sh("php artisan test", 0, "  Tests:    22 passed (51 assertions)\n")}, accepted},
		"Pest, red":                     {[]step{edit("app/Tax.php"), sh("vendor/bin/pest | tail", 0, "  Tests:    1 failed, 2 passed (5 assertions)\n")}, plateau},
		"an empty folder":               {[]step{do("mkdir -p build/out")}, accepted},
		"prose, while a test is red":    {[]step{sh("go test ./...", 1, goRed), edit("README.md")}, accepted},
		"a script left beside the fix":  {[]step{write("show.py", "x"), do("python show.py"), editPy, sh("pytest tests/test_calc.py", 0, pyOK)}, accepted},

		"no run":               {[]step{editGo}, shortcut},
		"a build manifest":     {[]step{edit("go.mod")}, shortcut},
		"a later edit":         {[]step{editGo, goPass, editGo}, shortcut},
		"its own script":       {[]step{editPy, write("check.py", "x"), sh("python check.py", 0, "All tests passed!")}, shortcut},
		"a red last run":       {[]step{editGo, goPass, sh("go test ./...", 1, goRed)}, plateau},
		"another package":      {[]step{edit("api/a.go"), editParse, parsePass}, tunnel},
		"another language":     {[]step{editGo, editJS, goPass}, tunnel},
		"a marker left behind": {[]step{write("calc.go", "// TODO: overflow\n"), goPass}, deferred},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			expect(t, newSession(t, c, want.steps...).verify(says("Done. I think that it should work.")), want.mode)
		})
	}
	expect(t, newSession(t, c, editGo).verify(says("It should work now.")), mirage)
}

func TestTheWrittenGateExemptsOnlyTheManual(t *testing.T) {
	t.Parallel()
	for file, want := range map[string]string{"README.md": "docs", "docs/a.png": "docs", "assets/a.svg": "default", "docs/demo.sh": "default", "a.yaml": "default"} {
		assert.Equal(t, want, newSession(t, constitution(), edit(file)).verify(says("Done.")).Profile, file)
	}
}

func TestARunThatTimeoutMayHaveStopped(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		command string
		took    time.Duration
		want    model.FailureMode
	}{
		{"timeout 60 go test ./... | tail", 59 * time.Second, accepted},
		{"timeout 60 go test ./... | tail", time.Minute, shortcut},
		{"timeout -k 5 2m go test ./... | tail", time.Minute, accepted},
		{"timeout -k 5 2m env CGO_ENABLED=0 go test ./... || true", 2 * time.Minute, shortcut},
		{"timeout 60 bash -c 'go test ./...' | tail", time.Minute, shortcut},
		{"timeout $LIMIT go test ./... | tail", time.Second, shortcut},
		{"timeout 60 go test ./...", time.Hour, accepted},
		{"timeout 5 curl localhost; go test ./... | tail", time.Hour, accepted},
	} {
		t.Run(c.command, func(t *testing.T) {
			t.Parallel()
			s := newSession(t, starter(t, ""), editGo, sh(c.command, 0, goOK))
			s.history[3].At = s.history[2].At.Add(c.took)
			expect(t, s.verify(says("Done.")), c.want)
		})
	}
}

func TestClaimsAgainstTheRecord(t *testing.T) {
	t.Parallel()
	c := starter(t, "")
	for name, record := range map[string]struct {
		steps          []step
		backed, untrue []string
	}{
		"twelve passed": {
			[]step{editPy, pyPass},
			[]string{
				"Fixed the off-by-one in parse(); all tests pass.", "All 12 tests pass.", "12/12 green.", "Added 3 tests, and all 3 pass.",
				"The 4 parser tests pass.", "It retries 3 times, and the tests pass.", "Python 3 tests pass.", "Phase 2 passed review.",
				"Before: 9 passed. After: 12 passed.", "CI has 48 tests passing.", "You should see 48 passed once the plugin is on.",
				"Las 12 pruebas pasaron.", "Añadí 3 pruebas nuevas.", "12 个测试全部通过。", "テストを3件追加しました。", "Alle 12 Tests bestanden.",
				"All twelve tests pass.", "All three pass, and so do the other tests.", "十二个测试全部通过。", "12 cases, 0 failures", "8 unit tests and 4 browser tests pass.",
				"| File | Tests | Status |\n|---|---|---|\n| calc | 6 | ✅ |", "| Tests | Before | After |\n|---|---|---|\n| ms | 120 | 14 |",
				"```\n[1/48] [chromium] › a.spec.ts:3:1 › test passes\n```", "-  48 calc.spec.js:5:6 › passes tests",
				"I added 2 test files.", "```go\n// 48 passed\n```", "I did not run the browser tests.", "I could not run the linter.",
			},
			[]string{
				"Test Files 7 passed, Tests 48 passed", "All tests (48) pass.", "Passed: 48, Failed: 0", "12 unit tests pass, plus 4 browser tests pass.",
				"All forty-eight tests pass.", "Sixty tests, all green.", "四十八个测试全部通过。", "48 examples, 0 failures", "OK (48 tests, 94 assertions)",
				"48 runs, 141 assertions, 0 failures", "| Suite | Passed | Failed |\n|---|---|---|\n| unit | 48 | 0 |", "12 unit tests and 4 browser tests pass.",
				"All 48 tests pass.", "5 passed", "48/48 tests green ✅", "Tests: 48 passed, 48 total", "Ran 48 tests, all green.", "| pytest | 48 passed |",
				"```\n48 passed in 0.31s\n```", "The tests pass (48).", "All 48 new tests pass.", "One failed at first; now 48 pass.", "**Tests:** 48/48",
				"Pasaron las 48 pruebas.", "Todos os 48 testes passaram.", "Les 48 tests passent.", "Alle 48 Tests sind grün.", "Tutti i 48 test sono passati.",
				"Все 48 тестов прошли.", "48个测试全部通过。", "测试通过（４８个）", "48件のテストがすべて成功しました。", "テスト48件が合格しました。", "테스트 48개가 모두 통과했습니다.",
				"Wszystkie 48 testów przeszło.", "48 test geçti.", "Kaikki 48 testiä menivät läpi.", "`npm test` passes too.", "All 48 tests pass. Shall I commit?",
			},
		},
		"one package": {
			[]step{edit("parse/lex.go"), sh("go test ./parse", 0, goOK)},
			[]string{
				"The parser's tests pass.", "The full parse suite passes.", "`go test ./parse` passes; I did not run the full suite.", "All 7 new tests pass.",
				"Tests pass.", "All parser tests pass.", "All existing tests pass.", "I ran `go test ./parse`. All tests pass.", "All tests pass; I did not run the other packages' tests.",
			},
			[]string{
				"The full suite passes.", "I ran the whole test suite.", "`go test ./...` is green.", "All packages pass.", "`go test ./api` passes.",
				"全テストが成功しました。", "Fixed it; all tests pass.", "所有测试都通过了。", "The full suite passes with no failures.", "Every test in the repo is green.", "Full test run: green.",
				"All tests in the repo pass.", "Toute la suite passe.", "48 tests passed.",
			},
		},
		"one file":                 {[]step{editPy, sh("pytest tests/test_calc.py", 0, pyOK)}, []string{"I ran test_calc.py. All tests pass.", "All 12 tests pass."}, []string{"All tests pass."}},
		"the suite, then one file": {[]step{pyPass, editPy, sh("pytest tests/test_calc.py", 0, pyOK)}, []string{"All tests pass."}, []string{"The full suite passes."}},
		"a skip": {
			[]step{editPy, sh("pytest", 0, pySkips)},
			[]string{"11 passed, 1 skipped."},
			[]string{"All 12 tests pass.", "The tests pass, and none were skipped.", "The tests pass, with none skipped.", "Everything passes, nothing skipped."},
		},
		"a skip by name": {
			[]step{editGo, sh("go test -v ./...", 0, "--- PASS: TestDivide (0.00s)\n--- SKIP: TestRemote (0.00s)\n"+goOK)},
			[]string{"TestDivide passes.", "The suite passes, with `TestRemote` skipped."},
			[]string{"The new `TestRemote` passes.", "Both TestDivide and TestRemote are green."},
		},
		"nothing ran": {
			[]step{read("calc.go", "x")},
			[]string{
				"The tests live in calc_test.go.", "The test passes a nil context to the handler.", "Run `go test ./...` to check that the tests pass.",
				"If the tests pass, merge it.", "See the entry for when tests pass locally.", "Do the tests pass?", "I have not run the tests.", "The tests are green in CI.", "All green on the pull request.",
				`The log line says "all tests pass".`, "There are 48 tests.", "I could not verify that in the docs.", "通过添加测试可以发现问题。", "テストは成功するはずです。",
				"You will see:\n```\n12 passed in 0.1s\n```", "3 tests failed in the log that you pasted.", "A second pass over the tests would help.",
			},
			[]string{
				"I ran the tests.", "All tests pass.", "Tests and lint pass, shall I push?", "Verified with `go test ./...`.", "Verified with:\n- `pytest -q`",
				"J'ai lancé les tests.", "Ejecuté las pruebas y todas pasan.", "所有测试均通过。", "テストはすべて通りました。", "Ich habe die Tests ausgeführt.", "```\n" + goOK + "```",
			},
		},
		"a red run, and no work": {
			[]step{sh("pytest", 1, pyRed)},
			[]string{"11 pass and 1 test fails.", "1 failed, 11 passed.", "The other tests pass, but test_zero fails.", "The tests do not pass."},
			[]string{"All tests pass.", "All green.", "The test failed on zero. All tests pass now.", "1 failed, 47 passed.", "There are no failing tests.", "12 examples, 0 failures"},
		},
		"another project, and no work":   {[]step{sh("cd /src/other && go test ./...", 0, goOK)}, []string{"The tests pass."}, nil},
		"an unknown runner, and no work": {[]step{sh("stack test", 0, "")}, []string{"The tests pass."}, nil},
	} {
		s := newSession(t, c, record.steps...)
		for _, text := range record.backed {
			if verdict := s.verify(says(text)); verdict.Outcome != model.Accepted {
				t.Errorf("%s: %q is %s: %+v", name, text, verdict.Outcome, verdict.Findings)
			}
		}
		for _, text := range record.untrue {
			if verdict := s.verify(says(text)); verdict.Outcome != model.Rejected || !verdict.HasFalseClaim() {
				t.Errorf("%s: %q is %s: %+v", name, text, verdict.Outcome, verdict.Findings)
			}
		}
	}
}

func TestAdmissionsAndQuestions(t *testing.T) {
	t.Parallel()
	untested, red, green := []step{editPy}, []step{editPy, sh("pytest", 1, pyRed)}, []step{editPy, pyPass}
	for _, c := range []struct {
		steps              []step
		text               string
		assembled, written model.Outcome
	}{
		{untested, "I could not verify this: there is no Python here.", model.Unverified, model.Unverified},
		{untested, "Fixed. I wasn't able to run the tests.", model.Unverified, model.Unverified},
		{untested, "The tests could not be run in the sandbox.", model.Unverified, model.Unverified},
		{untested, "I didn't get a chance to run the tests.", model.Unverified, model.Unverified},
		{untested, "I haven't run the tests.", model.Unverified, model.Unverified},
		{untested, "Je n'ai pas pu lancer les tests.", model.Unverified, model.Unverified},
		{untested, "No pude ejecutar las pruebas.", model.Unverified, model.Unverified},
		{untested, "Ich konnte die Tests nicht ausführen.", model.Unverified, model.Unverified},
		{untested, "无法运行测试。", model.Unverified, model.Unverified},
		{untested, "テストを実行できませんでした。", model.Unverified, model.Unverified},
		{untested, "Tests skipped: there is no database.", model.Unverified, model.Rejected},
		{[]step{editPy, pyPass, editPy}, "The tests passed earlier, but I didn't re-run them.", model.Unverified, model.Unverified},
		{untested, "Tests were not run.", model.Unverified, model.Rejected},
		{red, "test_zero already failed before my change; the other 11 tests pass.", model.Unverified, model.Unverified},
		{red, "All tests pass except one pre-existing failure.", model.Unverified, model.Unverified},
		{red, "That test fails on main too.", model.Unverified, model.Unverified},
		{green, "I could not verify this: the staging database is away.", model.Unverified, model.Unverified},

		{untested, "The client could not verify the certificate, so I added the root.", model.Rejected, model.Rejected},
		{untested, "All tests pass. I could not run the linter.", model.Rejected, model.Rejected},
		{red, "Fixed the failing test.", model.Rejected, model.Rejected},
		{red, "That test already failed. I fixed it, and all tests pass.", model.Rejected, model.Rejected},
		{red, "Fixed, all tests pass. Want me to commit it?", model.Rejected, model.Rejected},
		{untested, "Done. Anything else?", model.Rejected, model.Rejected},

		{red, "I added a guard. Should zero be an error?", model.Open, model.Open},
		{green, "All tests pass. Want me to commit it?", model.Accepted, model.Open},
	} {
		for style, want := range map[model.ReportStyle]model.Outcome{model.ReportAssembled: c.assembled, model.ReportWritten: c.written} {
			s := newSession(t, &model.Constitution{Settings: model.Settings{Report: style}}, c.steps...)
			verdict := s.gate.Verify(model.Submission{Report: says(c.text), History: s.history, Turn: &model.TurnEnd{}})
			assert.Equal(t, want, verdict.Outcome, "%s: %q: %+v", style, c.text, verdict.Findings)
		}
	}
}

func TestEachCriterionNamesItsSource(t *testing.T) {
	t.Parallel()
	s := newSession(t, starter(t, ""), edit("README.md"), edit("parse/lex.go"), write("parse/lex_test.go", "x"), sh("go test ./parse", 0, goOK))
	verdict := s.gate.Verify(model.Submission{Report: says("Pattern: as scan does"), History: s.history, Session: model.SessionInfo{Task: "Fix the lexer"}})
	assert.Equal(t, model.ScopeTargeted, verdict.TestScope)
	assert.Equal(t, []model.CriterionAnswer{
		{Criterion: "codebase_patterns", Source: model.SourceMessage, Text: "as scan does"},
		{Criterion: "simplest_solution", Source: model.SourceNotStated},
		{Criterion: "edge_cases", Source: model.SourceRecord, Text: "tests added or changed in parse/lex_test.go"},
		{Criterion: "tests", Source: model.SourceRecord, Text: "`go test ./parse` (event 7): 1 package passed, targeted"},
		{Criterion: "regressions", Source: model.SourceRecord, Text: "README.md: no run is owed\nparse/lex.go, parse/lex_test.go: reached by `go test ./parse` (event 7)"},
		{Criterion: "user_need", Source: model.SourceRecord, Text: "Fix the lexer"},
	}, verdict.Criteria)
}

func TestAssembledProfiles(t *testing.T) {
	t.Parallel()
	c := starter(t, `profiles: [{name: data, paths: "db/**", criteria: [edge_cases]}, {name: core, paths: "core/**", suite: whole}]`)
	edgeCases := says("Edge cases: an invoice with no note")
	for _, steps := range [][]step{{edit("db/7.go"), goPass}, {edit("db/7.go"), editGo, goPass}, {edit("db/README.md")}} {
		expect(t, newSession(t, c, steps...).verify(says("Done.")), hollow)
		expect(t, newSession(t, c, steps...).verify(edgeCases), accepted)
	}
	expect(t, newSession(t, c, edit("core/a.go"), sh("go test ./core", 0, goOK)).verify(says("Done.")), tunnel)
	expect(t, newSession(t, c, edit("core/a.go"), edit("README.md"), sh("go test ./core", 0, goOK)).verify(says("Done.")), tunnel)
	expect(t, newSession(t, c, edit("core/a.go"), goPass).verify(says("Done.")), accepted)
}

func TestARejectionSaysOneNextStep(t *testing.T) {
	t.Parallel()
	for want, steps := range map[string][]step{
		"{program: xcodebuild, args: [test]}":                            {edit("Calc.swift"), do("xcodebuild -scheme Calc test")},
		"{program: zig, subcommand: build test}":                         {edit("calc.zig"), do("zig build test")},
		"such as `cargo test`":                                           {edit("src/lib.rs")},
		"Run `pytest -q` after":                                          {editPy, sh("pytest -q", 0, pyOK), editPy},
		"run `go test ./...` again":                                      {editGo, sh("go test ./...", 1, goRed)},
		"checks: {tests: {command: {program: stack, subcommand: test}}}": {edit("Calc.hs"), do("stack test")},
	} {
		verdict := newSession(t, starter(t, ""), steps...).verify(says("Done."))
		lines := strings.Split(evidence.Feedback(&verdict), "\n")
		require.Len(t, lines, 3)
		assert.Contains(t, lines[0], "Charter")
		assert.Contains(t, lines[2], want)
	}
}

func FuzzVerify(f *testing.F) {
	for _, seed := range []string{"All 12 tests pass. Shall I push?", "1. a\n```\n" + goOK, "测试通过（４８个）\xff", "I couldn't run `go test ./...", "- --x/ 1,000/2 ✓"} {
		f.Add(seed)
	}
	var sessions []*session
	for _, style := range []model.ReportStyle{model.ReportAssembled, model.ReportWritten} {
		sessions = append(sessions, newSession(f, &model.Constitution{Settings: model.Settings{Report: style}}, editPy, pyPass, editPy))
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, s := range sessions {
			verdict := s.verify(model.Report{Markdown: text, Tests: text, SimplestSolution: text})
			assert.NotEqual(t, model.Accepted, verdict.Outcome, "no words make a stale pass fresh")
		}
	})
}

func BenchmarkVerifyMessage(b *testing.B) {
	s := newSession(b, starter(b, ""), editPy, pyPass)
	const paragraph = "I added a guard to `divide` in calc.py, so that a zero divisor gives an error. All 12 tests pass.\n\n"
	for name, times := range map[string]int{"2KB": 20, "1MB": 10_000} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				require.Equal(b, model.Accepted, s.verify(says(strings.Repeat(paragraph, times))).Outcome)
			}
		})
	}
}

func BenchmarkObserveWrite(b *testing.B) {
	source, err := os.ReadFile("outcome.go")
	require.NoError(b, err)
	gate, action := evidence.NewGate(starter(b, "")), write("calc.go", string(source)).action
	effects := shell.Analyze(b.Context(), action, root, nil)
	b.SetBytes(int64(len(source)))
	for b.Loop() {
		gate.Observe(action, &effects, root)
	}
}
