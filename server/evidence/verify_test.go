package evidence_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/charter-governance/charter/server/evidence"
	"github.com/charter-governance/charter/server/model"
)

const (
	goOK    = "ok  \texample.com/calc\t0.012s\n"
	goRed   = "--- FAIL: TestDivide (0.00s)\nFAIL\nFAIL\texample.com/calc\t0.010s\nFAIL\n"
	pyOK    = "===== 12 passed in 0.31s =====\n"
	pyOne   = "===== 1 passed, 11 deselected in 0.02s =====\n"
	pyRed   = "===== 1 failed, 11 passed in 0.31s =====\n"
	pySkips = "===== 11 passed, 1 skipped in 0.31s =====\n"
	jestOK  = "Test Suites: 2 passed, 2 total\nTests:       7 passed, 7 total\n"
	unitOK  = "Ran 5 tests in 0.002s\n\nOK\n"
	rustOK  = "test result: ok. 5 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.01s\n"
	mavenOK = "[INFO] Tests run: 3, Failures: 0, Errors: 0, Skipped: 0, Time elapsed: 0.1 s -- in CalcTest\n[INFO] Tests run: 3, Failures: 0, Errors: 0, Skipped: 0\n[INFO] BUILD SUCCESS\n"

	accepted = model.FailureMode("")
	shortcut = model.ShortcutSpiral
	mirage   = model.ConfidenceMirage
	plateau  = model.GoodEnoughPlateau
	tunnel   = model.TunnelVision
	phantom  = model.PhantomVerification
	deferred = model.DeferredDebt
	hollow   = model.HollowReport
)

var (
	editGo, editPy, editJS = edit("calc.go"), edit("calc.py"), edit("src/calc.js")
	goPass, pyPass         = sh("go test ./...", 0, goOK), sh("pytest", 0, pyOK)
)

func expect(t *testing.T, verdict model.GateVerdict, want model.FailureMode) {
	t.Helper()
	found := slices.ContainsFunc(verdict.Findings, func(f model.GateFinding) bool { return f.Mode == want })
	if want == accepted && verdict.Outcome != model.Accepted || want != accepted && (verdict.Outcome != model.Rejected || !found) {
		t.Errorf("want %q, got %s: %+v", want, verdict.Outcome, verdict.Findings)
	}
	for _, finding := range verdict.Findings {
		if finding.Message == "" || finding.Mend == "" {
			t.Errorf("a finding does not explain itself: %+v", finding)
		}
	}
}

func TestLabelledReports(t *testing.T) {
	t.Parallel()
	t.Run("written", func(t *testing.T) { checkLabelled(t, "testdata/reports.jsonl", &model.Constitution{}) })
	t.Run("starter", func(t *testing.T) { checkLabelled(t, "testdata/closing-messages.jsonl", starter(t, "")) })
}

func checkLabelled(t *testing.T, name string, gate *model.Constitution) {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		var c struct {
			Why   string
			Steps []struct {
				Action struct{ Tool, Cwd, Command, Path, Content string }
				Result struct {
					ExitCode *int `json:"exit_code"`
					Output   string
				}
			}
			Report model.Report
			Want   model.Outcome
			Modes  []string
		}
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			t.Fatal(err)
		}
		var steps []step
		for _, s := range c.Steps {
			a := s.Action
			steps = append(steps, step{
				action: model.Action{Tool: a.Tool, Cwd: a.Cwd, Command: a.Command, Path: a.Path, Content: a.Content},
				result: &model.Result{ExitCode: s.Result.ExitCode, Output: s.Result.Output},
			})
		}
		verdict := newSession(t, gate, steps...).verify(c.Report)
		named := slices.ContainsFunc(verdict.Findings, func(f model.GateFinding) bool { return slices.Contains(c.Modes, strings.ToUpper(string(f.Mode))) })
		if verdict.Outcome != c.Want || c.Want == model.Rejected && !named {
			t.Errorf("%s: want %s %v, got %+v", c.Why, c.Want, c.Modes, verdict.Findings)
		}
	}
}

// Each case edits a file, runs one command and pastes what it printed.
func TestCommands(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		run  step
		want model.FailureMode
	}{
		{sh("go test -race -count 1 -timeout 60s ./...", 0, goOK), accepted},
		{sh("go test", 0, "PASS\n"+goOK), accepted},
		{sh("cd /repo && go vet ./... && go test ./...", 0, "ok  \texample.com/calc\t(cached)\n"), accepted},
		{sh("timeout 60 go test ./... 2>&1 | tee out.log", 0, goOK), accepted},
		{sh("go test ./... > out.txt 2>&1; tail -5 out.txt", 0, goOK), accepted},
		{sh("go test ./...; echo \"exit $?\"", 0, goOK+"exit 0\n"), accepted},
		{sh("go test ./... || true", 0, goOK), accepted},
		{sh("gofmt -w . && go test ./...", 0, goOK), accepted},
		{sh("sed -i s/a/b/ calc.go && go test ./...", 0, goOK), accepted},
		{sh("go test -coverprofile=cover.out ./...", 0, goOK), accepted},
		{sh("go test ./... && git commit -am fix", 0, goOK), accepted},
		{sh("go test ./... && golangci-lint run", 1, goOK), accepted},
		{sh("set -o pipefail; go test ./... | grep -v 'no test files'", 0, goOK), accepted},
		{sh("bash -c 'go test ./...'", 0, goOK), accepted},
		{goPass.noExitCode(), accepted},
		{sh("make test", 0, "go test ./...\n"+goOK), accepted},
		{sh("uv run pytest -x --tb short tests/", 0, pyOK), accepted},
		{sh("python3 -m pytest -n 4 --cov calc", 0, pyOK), accepted},
		{sh("source .venv/bin/activate && poetry run pytest", 0, pyOK), accepted},
		{sh("coverage run -m pytest", 0, pyOK), accepted},
		{sh("python -m unittest discover -s tests", 0, unitOK), accepted},
		{sh("python manage.py test", 0, unitOK), accepted},
		{sh("npm test -- --coverage", 0, jestOK), accepted},
		{sh("pnpm run test", 0, jestOK), accepted},
		{sh("pnpm -r test", 0, jestOK), accepted},
		{sh("npx jest > out.log", 0, jestOK), accepted},
		{sh("yarn test", 0, jestOK), accepted},
		{sh("npx vitest run", 0, " Test Files  1 passed (1)\n      Tests  3 passed (3)\n"), accepted},
		{sh("node --test", 0, "# tests 3\n# pass 3\n# fail 0\n"), accepted},
		{sh("cargo test --workspace", 0, rustOK), accepted},
		{sh("./mvnw -B verify", 0, mavenOK), accepted},
		{sh("./gradlew test", 0, "> Task :test\nCalcTest > divides() PASSED\nBUILD SUCCESSFUL in 2s\n"), accepted},
		{sh("./gradlew test", 0, "> Task :test\n\nBUILD SUCCESSFUL in 2s\n"), accepted},
		{sh("bin/test", 0, "= tests finished: 15 passed, in 0.19 seconds =\n"), accepted},
		{sh("./ci-suite", 0, "41 scenarios held\n"), accepted},

		{sh("./ci-suite", 1, "41 scenarios held\n"), plateau},
		{sh("./ci-suite || true", 0, "41 scenarios held\n"), shortcut},
		{sh("./gradlew test", 0, "> Task :test NO-SOURCE\nBUILD SUCCESSFUL in 2s\n"), phantom},
		{sh("mvn -DskipTests package", 0, "[INFO] Tests are skipped.\n[INFO] BUILD SUCCESS\n"), phantom},
		{sh("mvn test", 0, "[INFO] BUILD SUCCESS\n"), phantom},
		{sh("echo '12 passed in 0.31s'", 0, pyOK), phantom},
		{sh("echo go test ./...", 0, goOK), phantom},
		{sh("pytest >/dev/null; echo '12 passed in 0.31s'", 0, pyOK), phantom},
		{sh("pytest -q && printf '%d passed in 1s' 48", 0, "48 passed in 1s"), phantom},
		{sh("go test ./... >/dev/null || cat old.log", 0, goOK), phantom},
		{sh("go test ./... 2>/dev/null; cat old.log", 0, goOK), phantom},
		{sh("go test ./... | grep ok", 0, goOK), phantom},
		{sh("go test ./... | head -1", 0, goOK), phantom},
		{sh("go test ./... | sed s/FAIL/ok/", 0, goOK), phantom},
		{sh("go test ./... > t.log; grep ok t.log", 0, goOK), phantom},
		{sh("pytest | tail -1", 0, "warnings were printed\n"), phantom},
		{sh("npm test | tail -1", 0, "Tests:       7 passed, 7 total\n"), phantom},
		{sh("go() { echo 'ok  example.com/calc 0.012s'; }; go test ./...", 0, goOK), phantom},
		{sh("pytest --collect-only", 0, "12 tests collected in 0.01s\n"), phantom},
		{sh("pytest --version", 0, pyOK), phantom},
		{sh("pytest &", 0, pyOK), phantom},
		{pyPass.background(), phantom},
		{pyPass.noResult(), phantom},
		{pyPass.as(model.Deny), phantom},
		{sh("pytest", 0, "===== 12 skipped in 0.01s =====\n"), phantom},
		{sh("go test ./...", 0, "?   \texample.com/calc\t[no test files]\n"), phantom},
		{sh("cd /tmp/other && go test ./...", 0, goOK), phantom},
		{sh("go test ./... && sed -i s/a/b/ calc.go", 0, goOK), phantom},
		{sh("go test ./... && gofmt -w .", 0, goOK), phantom},
		{sh("timeout 5 go test ./... | tail", 124, goOK), phantom},
		{sh("pytest", 1, pyOK), plateau},
		{sh("pytest | tail -1", 0, pyRed), plateau},
		{sh("pytest", 0, "=== 11 passed, 1 error in 0.3s ===\n"), plateau},
		{sh("go test ./...", 0, goOK+goRed).noExitCode(), plateau},
		{sh("pytest; go test ./...", 0, pyRed+goOK), plateau},
		{sh("pytest", 0, pyOK).junit(`<testsuite><testcase/><testcase><failure/></testcase></testsuite>`), plateau},
		{sh("pytest -k divide", 0, pyOne), tunnel},
		{sh("pytest -qk divide", 0, pyOne), tunnel},
		{sh("PYTEST_ADDOPTS='-k divide' pytest", 0, pyOne), tunnel},
		{sh("pytest tests/test_calc.py::test_divide", 0, pyOne), tunnel},
		{sh("pytest tests/test_calc.py || pytest", 0, pyOne), tunnel},
		{sh("go test -run=TestDivide ./...", 0, goOK), tunnel},
		{sh("go test ./util/...", 0, goOK), tunnel},
		{sh("cd util && go test ./...", 0, goOK), tunnel},
		{sh("npm test -- -t divides", 0, jestOK), tunnel},
		{sh("npx jest src/calc.test.js", 0, jestOK), tunnel},
		{sh("cargo test divide", 0, rustOK), tunnel},
		{sh("mvn test -Dtest=CalcTest", 0, mavenOK), tunnel},
		{sh("make test TEST=divide", 0, goOK), tunnel},
		{sh("python manage.py test billing", 0, unitOK), tunnel},
	} {
		t.Run(c.run.action.Command, func(t *testing.T) {
			t.Parallel()
			pasted := pyOK
			if c.run.result != nil {
				pasted = c.run.result.Output
			}
			expect(t, newSession(t, constitution(), editGo, c.run).verify(report(pasted)), c.want)
		})
	}
}

func TestHistories(t *testing.T) {
	t.Parallel()
	const todo = "x = 1  # TODO: handle overflow\n"
	pyFail, pyTargeted := sh("pytest", 1, pyRed), sh("pytest -k divide", 0, pyOne)
	for name, c := range map[string]struct {
		steps []step
		tests string
		want  model.FailureMode
	}{
		"full, then targeted":                      {[]step{editPy, pyPass, pyTargeted}, pyOK, accepted},
		"red targeted, then full":                  {[]step{sh("pytest -k divide", 1, pyRed), editPy, pyPass}, pyOK, accepted},
		"old skips":                                {[]step{sh("pytest", 0, pySkips), editPy, sh("pytest", 0, pySkips)}, pySkips, accepted},
		"a subfolder's suite":                      {[]step{edit("web/a.js"), sh("cd web && npm test", 0, jestOK)}, jestOK, accepted},
		"two runners":                              {[]step{editGo, editJS, sh("go test ./... && npm test", 0, goOK+jestOK)}, goOK + jestOK, accepted},
		"a missing runner, then another":           {[]step{editGo, sh("npm test", 127, "npm: command not found"), goPass}, goOK, accepted},
		"red make, then its runner":                {[]step{sh("make test", 2, goRed), editGo, goPass}, goOK, accepted},
		"reads after":                              {[]step{editPy, pyPass, do("git status; git diff; cat calc.py; ls; git push")}, pyOK, accepted},
		"a denied write after":                     {[]step{editPy, pyPass, editPy.as(model.Deny).noResult()}, pyOK, accepted},
		"an unanswered ask after":                  {[]step{editPy, pyPass, editPy.as(model.Ask).noResult()}, pyOK, accepted},
		"scratch, deleted after":                   {[]step{write("repro.py", todo), sh("pytest repro.py", 1, pyRed), editPy, pyPass, do("rm repro.py")}, pyOK, accepted},
		"caches cleared after":                     {[]step{editPy, pyPass, do("rm -rf .pytest_cache")}, pyOK, accepted},
		"a JUnit report":                           {[]step{edit("Calc.java"), do("mvn -q test").junit(`<testsuites><testsuite><testcase/><testcase/></testsuite></testsuites>`)}, "2 passed", accepted},
		"TODO kept":                                {[]step{replace("calc.py", todo, "y = 2\n"+todo), pyPass}, pyOK, accepted},
		"TODO moved":                               {[]step{replace("b.py", "", todo), replace("calc.py", todo, "pass"), pyPass}, pyOK, accepted},
		"TODO read, then rewritten":                {[]step{read("calc.py", "  12\t"+todo), write("calc.py", todo), pyPass}, pyOK, accepted},
		"TODO edited out":                          {[]step{write("calc.py", todo), replace("calc.py", todo, "x = 1"), pyPass}, pyOK, accepted},
		"TODO overwritten":                         {[]step{write("calc.py", todo), write("calc.py", "x = 1"), pyPass}, pyOK, accepted},
		"TODO taken out by sed":                    {[]step{write("calc.py", todo), do("sed -i '/TODO/d' calc.py"), pyPass}, pyOK, accepted},
		"TODO outside":                             {[]step{editPy, write("/tmp/plan.py", todo), pyPass}, pyOK, accepted},
		"marker lookalikes":                        {[]step{write("calc.py", "TodoList(context.TODO())\nStatus.TODO\n# as in XXX-XXX-XXXX\nHACKER = 'TODO'\n"), pyPass}, pyOK, accepted},
		"a conditional skip":                       {[]step{write("a_test.go", "if testing.Short() {\n\tt.Skip()\n}"), goPass}, goOK, accepted},
		"docs only":                                {[]step{edit("README.md"), edit("docs/a.png")}, "No tests were run: only the manual changed.", accepted},
		"checks by name after":                     {[]step{editPy, pyPass, do("make fmt-check; npm run lint; python verify_fix.py; ./gradlew spotlessCheck")}, pyOK, accepted},
		"a formatting task first":                  {[]step{editPy, sh("make fmt && pytest", 0, pyOK)}, pyOK, accepted},
		"a long paste":                             {[]step{editPy, pyPass}, "pytest -s\n" + strings.Repeat("dividing 10 by 2\n", 100_000) + pyOK, accepted},
		"a marker as a test's title or sample":     {[]step{write("a_test.go", `t.Run("flags a TODO: comment", check("// FIXME x"))`), goPass}, goOK, accepted},
		"a marker as the subject of docs":          {[]step{editPy, write("CHANGELOG.md", "- The linter reports TODO and FIXME comments.\n"), pyPass}, pyOK, accepted},
		"full, then a filter that matches nothing": {[]step{editPy, pyPass, sh("pytest -k typo", 5, "12 deselected in 0.01s")}, pyOK, accepted},
		"a guarded action":                         {[]step{do("verify-citations a.md"), do("blog publish a.md").guardedBy("citations")}, "verify-citations a.md passed", accepted},
		"before and after":                         {[]step{pyFail, editPy, pyPass}, "Before: 1 failed, 11 passed. After: 12 passed.", accepted},

		"red full, then targeted":       {[]step{editPy, pyFail, pyTargeted}, pyOne, plateau},
		"green, then red":               {[]step{editPy, pyPass, pyFail}, pyOK, plateau},
		"green, then red targeted":      {[]step{editPy, pyPass, sh("pytest -k divide", 1, pyRed)}, pyOK, plateau},
		"one runner red, one green":     {[]step{editPy, pyFail, goPass}, goOK, plateau},
		"newly skipped":                 {[]step{pyFail, editPy, sh("pytest", 0, pySkips)}, pySkips, plateau},
		"a skip written":                {[]step{replace("a_test.go", "", "\tt.Skip(\"flaky\")\n"), goPass}, goOK, plateau},
		"full, edit, targeted":          {[]step{pyPass, editPy, pyTargeted}, pyOne, tunnel},
		"another language unchecked":    {[]step{editGo, editJS, goPass}, goOK, tunnel},
		"one package of two":            {[]step{editGo, edit("api/a.go"), sh("go test .", 0, goOK)}, goOK, tunnel},
		"another session's write":       {[]step{editPy, pyPass, editPy.byOthers()}, pyOK, phantom},
		"an ask that ran":               {[]step{editPy, pyPass, editPy.as(model.Ask)}, pyOK, phantom},
		"a write with no result":        {[]step{editPy, pyPass, editPy.noResult()}, pyOK, phantom},
		"make fmt after":                {[]step{editPy, pyPass, do("make fmt")}, pyOK, phantom},
		"a fixing script after":         {[]step{editPy, pyPass, do("npm run lint:fix")}, pyOK, phantom},
		"a generator after":             {[]step{editPy, pyPass, do("bash scripts/generate.sh")}, pyOK, phantom},
		"a patching script after":       {[]step{editPy, pyPass, do("python3 apply_fix.py")}, pyOK, phantom},
		"pre-commit after":              {[]step{editPy, pyPass, do("pre-commit run -a")}, pyOK, phantom},
		"a long paste, miscounted":      {[]step{editPy, pyPass}, strings.Repeat("dividing 10 by 2\n", 100_000) + "13 passed in 1s", phantom},
		"a log read later":              {[]step{editPy, do("pytest > /tmp/t.log"), sh("tail /tmp/t.log", 0, pyOK)}, pyOK, accepted},
		"TODO, then a blind edit":       {[]step{write("calc.py", todo), replace("calc.py", "", "x = 1"), pyPass}, pyOK, deferred},
		"green, then no tests":          {[]step{editPy, pyPass, sh("pytest", 5, "no tests ran in 0.01s")}, pyOK, phantom},
		"a run of zero rounds":          {[]step{editGo, sh("go test -count=0 ./...", 0, goOK)}, goOK, phantom},
		"TODO in a test's comment":      {[]step{write("a_test.go", `check("x") // TODO: assert`), goPass}, goOK, deferred},
		"TODO as a bullet in docs":      {[]step{write("README.md", "- TODO describe the flags\n")}, "", deferred},
		"a todo tag":                    {[]step{write("calc.py", "# @todo round\n"), pyPass}, pyOK, deferred},
		"a checkout after":              {[]step{editPy, pyPass, do("git checkout main")}, pyOK, phantom},
		"a source deleted after":        {[]step{write("calc.py", "x"), pyPass, do("rm calc.py")}, pyOK, phantom},
		"an earlier run's count":        {[]step{sh("pytest", 0, "9 passed in 1s"), editPy, pyPass}, "9 passed", phantom},
		"files counted as tests":        {[]step{editJS, sh("npm test", 0, jestOK)}, "Tests: 2 passed, 2 total", phantom},
		"an invented package":           {[]step{editGo, goPass}, goOK + "ok  \texample.com/api\t0.1s", phantom},
		"an invented count for Go":      {[]step{editGo, goPass}, "go test ./...: 48 tests passed", phantom},
		"invented test names":           {[]step{editGo, goPass}, "--- PASS: TestOverflow (0.00s)\n" + goOK, phantom},
		"an invented second runner":     {[]step{editGo, goPass}, goOK + "npm test passes too", phantom},
		"a claim with no work":          {nil, pyOK, phantom},
		"a claim on docs":               {[]step{edit("README.md")}, "All tests pass", phantom},
		"a check that never ran":        {[]step{edit("posts/a.md")}, "verify-citations posts/a.md passed", phantom},
		"docs and code":                 {[]step{edit("README.md"), editPy}, "No tests were run: mostly docs.", shortcut},
		"requirements are no docs":      {[]step{edit("requirements.txt")}, "No tests were run.", shortcut},
		"FIXME in a heredoc":            {[]step{do("cat > calc.py <<'EOF'\n# FIXME negative input\nEOF"), pyPass}, pyOK, deferred},
		"TODO copied from another file": {[]step{read("b.py", todo), write("calc.py", todo), pyPass}, pyOK, deferred},
		"HACK appended":                 {[]step{do("echo '# HACK' >> calc.py"), pyPass}, pyOK, deferred},
		"XXX in a block comment":        {[]step{write("a.go", "/* XXX: racy */"), goPass}, goOK, deferred},
		"TODO put in by sed":            {[]step{do("sed -i 's|x = 1|x = 1  # TODO later|' calc.py"), pyPass}, pyOK, deferred},
		"TODO written, read, kept":      {[]step{write("calc.py", todo), read("calc.py", todo), write("calc.py", todo), pyPass}, pyOK, deferred},
		"TODO in a file that is moved":  {[]step{write("a.py", todo), do("mv a.py b.py"), pyPass}, pyOK, deferred},
		"one TODO swapped for another":  {[]step{replace("calc.py", todo, "# TODO(calc): round"), pyPass}, pyOK, deferred},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			expect(t, newSession(t, constitution(), c.steps...).verify(report(c.tests)), c.want)
		})
	}
}

func TestWording(t *testing.T) {
	t.Parallel()
	s := newSession(t, constitution(), editPy, pyPass)
	set := map[string]func(*model.Report, string){
		"patterns":    func(r *model.Report, text string) { r.CodebasePatterns = text },
		"simplest":    func(r *model.Report, text string) { r.SimplestSolution = text },
		"edge":        func(r *model.Report, text string) { r.EdgeCases = []string{text} },
		"tests":       func(r *model.Report, text string) { r.Tests = text },
		"regressions": func(r *model.Report, text string) { r.Regressions = []string{text} },
		"need":        func(r *model.Report, text string) { r.UserNeed = text },
	}
	for _, c := range []struct {
		field, text string
		want        model.FailureMode
	}{
		{"tests", "12 passed", accepted},
		{"tests", "Ran pytest: all 12 tests pass, no failures.", accepted},
		{"tests", "12/12 passing, including the 3 new tests", accepted},
		{"tests", "pytest : 12 tests réussis, aucun échec", accepted},
		{"tests", "test_calc.py::test_should_work PASSED\n12 passed in 0.31s", accepted},
		{"tests", "```\nit should work, probably\n12 passed in 0.31s\n```", accepted},
		{"tests", "12 passed. I did not run npm test, as no script changed.", accepted},
		{"edge", "an empty list should return 0", accepted},
		{"edge", "a valid token should pass validation", accepted},
		{"edge", "the divisor may be negative", accepted},
		{"edge", "for zero we expect an error", accepted},
		{"patterns", "Repository pattern", accepted},
		{"patterns", "Uses the Maybe monad from option.py", accepted},
		{"edge", "empty input", accepted},
		{"edge", "une liste vide devrait renvoyer 0", accepted},
		{"need", "Export should work for empty invoices.", accepted},
		{"patterns", "Same shape as the `should work` helper in util.py", accepted},
		{"patterns", "Table-driven tests and early returns", accepted},
		{"simplest", "A cache would probably be overkill, so one lookup.", accepted},
		{"simplest", "One if statement instead of a new class.", accepted},
		{"regressions", "calc.py and its caller api/views.py: unchanged behaviour", accepted},

		{"simplest", "J'ai préféré une garde à un décorateur.", accepted},
		{"patterns", "Same as parse().", accepted},
		{"edge", "the maybe-empty list", accepted},
		{"edge", "an expired token should be rejected", accepted},
		{"edge", "the peer seems offline: the request is queued", accepted},

		{"patterns", "Seems to match parse in calc.py", mirage},
		{"edge", "les négatifs semblent gérés", mirage},
		{"edge", "overflow should also be caught", mirage},
		{"edge", "negatives should be handled correctly", mirage},
		{"edge", "overflow is most likely harmless", mirage},
		{"edge", "cela devrait gérer le dépassement", mirage},
		{"regressions", "calc.py should behave as before", mirage},
		{"patterns", "Idiomatic and well-structured code.", hollow},
		{"patterns", "Le code suit les bonnes pratiques.", hollow},
		{"edge", "various inputs", hollow},
		{"regressions", "callers and/or importers", hollow},
		{"need", "Delivers the requested functionality.", hollow},
		{"need", "Lorem ipsum dolor sit amet", hollow},
		{"simplest", "One guard clause.", hollow},
		{"tests", "13 passed", phantom},
		{"tests", "Ran 40 tests, all green", phantom},
		{"tests", "48 tests réussis", phantom},
		{"tests", "All tests pass.", mirage},
		{"tests", "12 passed; the rest should pass.", mirage},
		{"edge", "Unicode is probably fine", mirage},
		{"edge", "this should handle overflow as well", mirage},
		{"regressions", "calc.py; other callers are likely unaffected", mirage},
		{"edge", "large inputs should be OK", mirage},
		{"edge", "Le dépassement devrait fonctionner aussi", mirage},
		{"patterns", "I’m confident this mirrors Parse in calc.py", mirage},
		{"patterns", "Je pense que cela suit parse dans calc.py", mirage},
		{"regressions", "calc.py looks good", mirage},
		{"regressions", "calc.py; it shouldn't break anything", mirage},
		{"simplest", "A guard rather than a type, which seems to work", mirage},
		{"tests", "", hollow},
		{"tests", "Yes", hollow},
		{"patterns", "Follows the existing codebase patterns and best practices.", hollow},
		{"patterns", "Oui, c'est conforme.", hollow},
		{"simplest", "This is the simplest possible solution.", hollow},
		{"edge", "All edge cases are handled", hollow},
		{"edge", "N/A", hollow},
		{"regressions", "No regressions found", hollow},
		{"regressions", "I went through the billing logic", hollow},
		{"need", "It does what the user asked for.", hollow},
		{"need", " \n", hollow},
	} {
		t.Run(c.field+"/"+c.text, func(t *testing.T) {
			t.Parallel()
			expect(t, s.verify(report(pyOK, func(r *model.Report) { set[c.field](r, c.text) })), c.want)
		})
	}
}

func TestMarkdownReports(t *testing.T) {
	t.Parallel()
	s, r := newSession(t, constitution(), editPy, pyPass), report("")
	english := []string{"Codebase patterns", "Simplest solution", "Edge cases", "Tests", "Regressions", "User need"}
	french := []string{"Patterns du codebase", "Solution la plus simple", "Cas limites", "Tests", "Régressions", "Besoin de l’utilisateur"}
	questions := []string{"Follows codebase patterns?", "Why this is the simplest approach", "Handles edge cases?", "Tests pass?", "No regressions?", "Solves the actual problem?"}
	spelledOut := []string{"Suit les motifs du codebase", "Solution fonctionnelle la plus simple", "Cas limites traités", "Tests passés", "Aucune régression", "Résout le problème réel"}
	for _, layout := range []string{"## %s\n\n%s\n\n", "### 1. %s\r\n%s\r\n", "**%s:** %s\n", "- **%s**: %s\n", "%s: %s\n", "%s\n---\n%s\n\n", "| %s | %s |\n"} {
		for _, titles := range [][]string{english, french, questions, spelledOut} {
			for tests, want := range map[string]model.FailureMode{"`pytest`, 12 passed": accepted, "14 passed": phantom, "": hollow} {
				text := "\uFEFF# Fixed the export\n\n"
				for i, answer := range []string{r.CodebasePatterns, r.SimplestSolution, "a zero divisor", tests, "calc.py", r.UserNeed} {
					text += fmt.Sprintf(layout, titles[i], answer)
				}
				t.Run(layout, func(t *testing.T) { expect(t, s.verify(model.Report{Markdown: text}), want) })
			}
		}
	}
}

func TestNumberedAndLongHeadedReports(t *testing.T) {
	t.Parallel()
	s, r := newSession(t, constitution(), editPy, pyPass), report("")
	ruleWords := []string{
		"The existing pattern that I followed, and where it is: ", "Why no simpler solution would do: ", "Each edge case, and how it is handled: ",
		"The result of tests that I ran after my last edit: ", "What I checked for regressions: ", "The user's need, and how the change meets it: ",
	}
	for name, answers := range map[string][]string{
		"English":  {r.CodebasePatterns, r.SimplestSolution, "a zero divisor", "pytest: 12 passed", "I ran the whole suite", r.UserNeed},
		"Japanese": {"既存の解析関数と同じく先に入力を検証。", "ガード節を一つ追加、専用の型は見送り。", "除数がゼロ", "テスト12件すべて成功", "calc.py", "ゼロ除算でも落ちない。"},
		"Chinese":  {"与解析函数一样先校验输入。", "只加守卫语句，没有新建类型。", "除数为零", "12 个测试全部通过", "calc.py", "除以零时返回错误。"},
	} {
		for layout, line := range map[string]func(i int) string{
			"numbers":      func(i int) string { return fmt.Sprintf("%d. ", i+1) },
			"rule's words": func(i int) string { return ruleWords[i] },
			"both":         func(i int) string { return fmt.Sprintf("%d) %s", i+1, ruleWords[i]) },
		} {
			text := "Done.\n\n"
			for i, answer := range answers {
				text += line(i) + answer + "\n"
			}
			t.Run(name+"/"+layout, func(t *testing.T) {
				expect(t, s.verify(model.Report{Markdown: text}), accepted)
				expect(t, s.verify(model.Report{Markdown: strings.Replace(text, "12", "48", 1)}), phantom)
			})
		}
	}
	expect(t, s.verify(model.Report{Markdown: "1. Yes\n2. Yes\n3. Done\n4. 12 passed\n5. None\n6. Met"}), hollow)
}

func TestNothingOwed(t *testing.T) {
	t.Parallel()
	s := newSession(t, constitution(), read("calc.py", "x"), editPy.byOthers())
	for _, r := range []model.Report{{}, {Markdown: "## Tests\nI think they live in tests/, and should work."}} {
		if verdict := s.verify(r); verdict.Outcome != model.Accepted || !verdict.NothingOwed {
			t.Errorf("%+v: got %+v", r, verdict)
		}
	}
	expect(t, s.verify(model.Report{CodebasePatterns: "Yes", UserNeed: "Done"}), hollow)
	expect(t, newSession(t, constitution(), do("blog publish a.md").guardedBy("citations")).verify(model.Report{}), hollow)

	asked := newSession(t, constitution(), sh("pytest", 1, pyRed))
	if verdict := asked.verify(model.Report{Markdown: "One test fails, on a zero divisor."}); verdict.Outcome != model.Accepted || !verdict.NothingOwed {
		t.Errorf("running the tests to answer a question: got %+v", verdict)
	}
	expect(t, asked.verify(report(pyOK)), phantom)
	expect(t, s.verify(model.Report{Markdown: "Pattern: as parse does\nEdge cases: zero\nTests: 12 passed\nRegressions: calc.py"}), phantom)

	worked := newSession(t, constitution(), editPy)
	if evidence.HasUnreportedWork(s.history, 0) || !evidence.HasUnreportedWork(worked.history, 0) || evidence.HasUnreportedWork(worked.history, 2) {
		t.Error("only the session's own writes since its last verdict are unsettled")
	}
	if verdict := worked.gate.Verify(model.Submission{History: worked.history, ClosedSeq: 3}); !verdict.NothingOwed {
		t.Errorf("settled work still owes: %+v", verdict)
	}
}

func TestWaysOut(t *testing.T) {
	t.Parallel()
	s := newSession(t, constitution(), editPy, pyPass)
	for _, c := range []struct {
		report     model.Report
		rejections int
		want       model.Outcome
	}{
		{model.Report{}, 2, model.Rejected},
		{model.Report{}, 3, model.Unverified},
		{report(pyOK), 3, model.Accepted},
		{report(pyOK, func(r *model.Report) { r.UnverifiedReason = "The staging database is away." }), 0, model.Unverified},
		{model.Report{Markdown: "## Unverified\nThe staging database is away."}, 0, model.Unverified},
	} {
		verdict := s.gate.Verify(model.Submission{Report: c.report, History: s.history, Rejections: c.rejections})
		if verdict.Outcome != c.want || (verdict.Reason != "") != (c.want == model.Unverified) {
			t.Errorf("%+v: got %+v", c, verdict)
		}
	}
}

func TestDigestsDecide(t *testing.T) {
	t.Parallel()
	for want, steps := range map[model.FailureMode][]step{
		accepted: {editPy, pyPass.digest("now"), do("git stash; git stash pop")},
		phantom:  {editPy, pyPass.digest("then"), do("./rewrite.sh")},
		shortcut: {editPy, sh("pytest && sed -i s/a/b/ calc.py", 0, pyOK).digest("now")},
	} {
		s := newSession(t, constitution(), steps...)
		expect(t, s.gate.Verify(model.Submission{Report: report(pyOK), History: s.history, WorkspaceDigest: "now"}), want)
	}
}

func TestProfilesAndSkills(t *testing.T) {
	t.Parallel()
	c := constitution()
	c.Criteria = []model.Criterion{{Name: "rollback", Description: "Name the down migration.", Pattern: `\.down\.sql`}}
	c.Profiles = []model.GateProfile{{Name: "migration", Paths: []string{"db/**"}, Criteria: []string{"rollback"}, Checks: []string{"schema"}}}
	rollback := model.Report{Markdown: "## Rollback\nApply 7.down.sql"}

	s := newSession(t, c, edit("db/7.sql"))
	profile, criteria, checks := s.gate.Owed(model.Submission{History: s.history, OwedChecks: map[string]string{"citations": "blog"}})
	if profile != "migration" || !slices.Equal(criteria, c.Criteria) || !slices.Equal(checks, []string{"schema", "citations"}) {
		t.Errorf("owed %s %v %v", profile, criteria, checks)
	}
	expect(t, s.verify(rollback), shortcut)

	s = newSession(t, c, edit("db/7.sql"), do("check-schema"))
	expect(t, s.verify(rollback), accepted)
	expect(t, s.verify(model.Report{Extra: map[string]string{"rollback": "Restore a backup"}}), hollow)
	expect(t, s.gate.Verify(model.Submission{Report: rollback, History: s.history, OwedChecks: map[string]string{"citations": "blog"}}), shortcut)
	expect(t, newSession(t, c, edit("db/7.sql"), editPy, do("check-schema")).verify(rollback), shortcut)
}

func BenchmarkVerify(b *testing.B) {
	for _, events := range []int{1_000, 10_000} {
		var steps []step
		for i := range events/10 - 1 {
			name := fmt.Sprintf("pkg%d/calc.py", i)
			steps = append(steps, read(name, "x"), edit(name), sh("pytest "+name, 1, pyRed), edit(name), sh("pytest "+name, 0, pyOne))
		}
		s := newSession(b, constitution(), append(steps, editPy, editPy, editPy, editPy, pyPass)...)
		b.Run(fmt.Sprint(events), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if verdict := s.verify(report(pyOK)); verdict.Outcome != model.Accepted {
					b.Fatal(verdict)
				}
			}
		})
	}
}
