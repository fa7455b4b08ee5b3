package evidence_test

import (
	"hash/crc32"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/charter-governance/charter/server/model"
)

// outcomes returns how the runs of one action ended.
func outcomes(tb testing.TB, run step) []model.RunResult {
	return newSession(tb, constitution(), run).history[1].Result.Facts.Runs
}

func statuses(runs []model.RunResult) string {
	var words []string
	for _, run := range runs {
		words = append(words, string(run.Status))
	}
	return strings.Join(words, " ")
}

func TestWhichRunsCount(t *testing.T) {
	t.Parallel()
	const (
		dotnetOK  = "Passed!  - Failed:     0, Passed:     2, Skipped:     0, Total:     2, Duration: 6 ms - A.dll (net8.0)\n"
		makeError = "make: *** [Makefile:3: test] Error 1\n"
	)
	for _, c := range []struct {
		run  step
		want string
	}{
		// Two runs on a line.
		{sh("go test -run X . | tail -5 && echo --- && go test ./... | tail", 0, goOK+"---\n"+goOK), "passed passed"},
		{sh("go test -run X . | tail -5 && echo --- && go test ./... | tail", 0, goRed+"---\n"+goOK), "failed passed"},
		{sh("go test -run X . | tail -5 && echo --- && go test ./... | tail", 0, goOK+"---\n"+goRed), "passed failed"},
		{sh("pytest a.py | tail; echo ---; echo ---; pytest | tail", 0, pyRed+"---\n---\n"+pyOK), "failed passed"},
		{sh("pytest a.py | tail; echo ---; pytest | tail", 0, "---\n"+pyRed+"---\n"+pyOK), "failed failed"},
		{sh("pytest a.py | tail && pytest | tail", 0, pyOne+pyOK), "passed passed"},
		{sh("pytest a.py | tail; pytest | tail", 0, pyOne+"Segmentation fault\n"), "unknown unknown"},
		{sh("pytest a.py | tail; echo ---; pytest | tail", 0, pyOne+"---\nSegmentation fault\n"), "unknown unknown"},
		{sh("go test ./a ./b | tail; go test ./... | tail", 0, goOK+goOK+"go: updates to go.mod needed\n"), "unknown unknown"},
		{sh("go test ./a ./b || go test ./...", 0, goOK+goOK), "passed unknown"},
		{sh("pytest || pytest a.py", 0, pyOne), "unknown unknown"},
		{sh("go test ./... | tail -3; echo == left; grep -rn x notes.txt", 0, goOK+"== left\n"), "passed"},
		{sh("go test ./... | tail -3; echo == left; cat old.log", 0, "== left\n"+goOK), "unknown"},
		{sh("make test | tail; echo done; cat notes.txt", 0, goOK+"done\n"+makeError), "unknown"},

		// Filters.
		{sh("go test ./... 2>&1 | head -50", 0, goOK), "passed"},
		{sh("go test ./... | head -n 2", 0, goOK), "passed"},
		{sh("go test ./... | head", 0, strings.TrimSpace(goOK)), "passed"},
		{sh("go test ./... | head", 0, strings.Repeat(goOK, 10)), "unknown"},
		{sh("go test ./... | head -c 40", 0, goOK), "unknown"},
		{sh("go test ./... | head -n -3", 0, goOK), "unknown"},
		{sh("go test ./... | head -$N", 0, goOK), "unknown"},
		{sh("go test ./... | head -50 | tail -1", 0, goOK), "unknown"},
		{sh("go test ./... | head -50", 0, goOK+"[70 lines truncated]\n"+goOK), "unknown"},
		{sh("go test ./... | grep ok | head -50", 0, goOK), "unknown"},
		{sh("go test ./... | grep -E 'FAIL|ok' | head -20", 0, goOK), "passed"},
		{sh(`go test ./... | grep 'FAIL\|ok'`, 0, goOK), "passed"},
		{sh("go test ./... | grep -v 'no test files' | tail", 0, goOK), "passed"},
		{sh("go test ./... | grep 'FAIL|ok'", 0, goOK), "unknown"},
		{sh("go test ./... | grep -vi fail", 0, goOK), "unknown"},
		{sh("go test ./... | grep -m1 -E 'FAIL|ok'", 0, goOK), "unknown"},
		{sh(`go test ./... | grep -v "$NOISE"`, 0, goOK), "unknown"},
		{sh("go test ./... | grep -v ^ok", 0, "?   \tcalc/cmd\t[no test files]\n"), "unknown"},
		{sh("pytest | grep -v warning", 0, pyOK), "unknown"},
		{sh("dotnet test | tail -1", 0, dotnetOK), "unknown"},
		{sh("dotnet test | tail -20", 0, dotnetOK), "passed"},

		// Output that is out of sight.
		{do("pytest -q > /tmp/t.log 2>&1"), "passed"},
		{do("go test ./... >/dev/null"), "passed"},
		{do("pytest -k divide > t.log"), "passed"},
		{do("go test -run Typo ./... > t.log"), "unknown"},
		{sh("pytest > t.log", 1, ""), "failed"},
		{do("pytest > t.log").noExitCode(), "unknown"},
		{do("pytest > t.log || true"), "unknown"},
		{do("pytest | tee t.log > /dev/null"), "unknown"},
		{do("mvn test -Dmaven.test.failure.ignore=true > t.log"), "unknown"},
		{sh(`pytest > t.log 2>&1; echo "exit=$?"`, 0, "exit=0\n"), "passed"},
		{sh("cd api && pytest > t.log\necho $?; git status", 0, "0\nclean\n"), "passed"},
		{sh(`pytest > t.log; echo "exit=$?"`, 0, "exit=1\n"), "failed"},
		{sh(`pytest > t.log; echo "exit=$?"; echo exit=0`, 0, "exit=1\nexit=0\n"), "unknown"},
		{sh(`pytest > t.log; echo "exit=$?" > /dev/null; echo exit=0`, 0, "exit=0\n"), "unknown"},
		{sh(`pytest > t.log; n=1; echo "exit=$?"`, 0, "exit=0\n"), "unknown"},
		{sh(`! pytest > t.log; echo "exit=$?"`, 0, "exit=0\n"), "unknown"},
		{sh(`pytest | grep x; echo "exit=$?"`, 0, "exit=0\n"), "unknown"},
		{sh(`pytest | grep x; echo "exit=${PIPESTATUS[0]}"`, 0, "exit=0\n"), "passed"},
		{sh(`yes | pytest | grep x; echo "exit=${PIPESTATUS[0]}"`, 0, "exit=0\n"), "unknown"},

		// Tasks that print no summary.
		{sh("make test", 0, "all 41 scenarios held\n"), "passed"},
		{do("mise run test:ci"), "passed"},
		{do("npm run test:unit"), "passed"},
		{do("mvn -q test"), "passed"},
		{do("docker compose run --rm test"), "passed"},
		{do("make test | tail"), "unknown"},
		{do("make -i test"), "unknown"},
		{do("make check"), "unknown"},
		{do("make test-setup > t.log"), "unknown"},
		{do("npm run test:types"), "unknown"},
		{do("npm test --if-present"), "unknown"},
		{do("tox -e lint"), "unknown"},
		{do("pytest"), "unknown"},
		{do("python test_fix.py > t.log"), "unknown"},
		{sh("make test", 0, "make: Nothing to be done for 'test'.\n"), "unknown"},
		{sh("make test", 0, "3 checks, 1 failure\n"), "unknown"},
		{sh("npm test", 0, "no tests yet\n"), "unknown"},
		{sh("make test | tail", 0, goOK+makeError), "unknown"},
		{sh("just test", 1, ""), "failed"},

		// Elsewhere.
		{sh("docker compose exec -T app pytest", 0, pyOK), "passed"},
		{sh("docker-compose run app make test", 0, pyOK), "passed"},
		{do("docker compose run -d app make test"), "unknown"},
		{sh("ssh ci pytest", 0, pyOK), ""},
		{sh("docker run app pytest", 0, pyOK), ""},
		{sh("kubectl exec app -- pytest", 0, pyOK), ""},
		{do("docker compose run app verify-citations a.md"), ""},
		{sh("cd /tmp/copy && pytest tests/a.py", 0, pyOK), "unknown"},
	} {
		got := outcomes(t, c.run)
		assert.Equal(t, c.want, statuses(got), "%s: %+v", c.run.action.Command, got)
	}
}

func TestADeclaredContainerCommandIsOneRun(t *testing.T) {
	t.Parallel()
	declared := &model.Constitution{Checks: []model.Check{{Name: model.TestsCheck, Commands: []model.CommandPattern{{Programs: []string{"docker"}, Args: []string{"pytest"}}}}}}
	for _, command := range []string{"docker compose run app pytest", "docker run app pytest"} {
		assert.Equal(t, "passed", statuses(newSession(t, declared, sh(command, 0, pyOK)).history[1].Result.Facts.Runs), command)
	}
}

func TestEachRunOnALineKeepsItsOwnCount(t *testing.T) {
	t.Parallel()
	runs := outcomes(t, sh("pytest -k divide | tail -1; echo '== all'; pytest | tail -1", 0, pyOne+"== all\n"+pyOK))
	assert.Equal(t, []int{1, 12}, []int{runs[0].Passed, runs[1].Passed})
}

func TestSkippedTestsAreNamed(t *testing.T) {
	t.Parallel()
	outputs := fixtures(t)
	for name, output := range map[string]string{
		"TestRemote":  "--- SKIP: TestRemote (0.00s)\n" + goOK,
		"test_remote": "tests/test_a.py::test_remote[eu] SKIPPED (no network) [ 50%]\n" + pySkips,
		"Rounds":      outputs["dotnet-pass"],
		"rounds":      outputs["ctest-pass"],
	} {
		assert.Equal(t, []uint32{crc32.ChecksumIEEE([]byte(name))}, outcomes(t, sh("make test", 0, output))[0].SkippedNames, name)
	}
}
