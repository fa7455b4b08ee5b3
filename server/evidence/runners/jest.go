package runners

import (
	"strings"
)

// The options of jest, vitest and mocha. A package script may start any of them.
const (
	jsValued  = `-t --testNamePattern --testPathPattern --testPathPatterns --testPathIgnorePatterns -c --config --reporter --reporters --maxWorkers --outputFile --testTimeout --shard --project --selectProjects --env --environment --pool --exclude --coverageDirectory --coverageReporters --changedSince -g --grep -f --fgrep -R --require --timeout --root --rootDir --dir`
	jsFilters = `-t --testNamePattern --testPathPattern --testPathPatterns --testPathIgnorePatterns -o --onlyChanged --onlyFailures --changedSince --changed --lastCommit --findRelatedTests --shard --project --selectProjects --exclude -g --grep -f --fgrep`
	jsIdle    = `--listTests --showConfig --clearCache --init --dry-run`
)

var jest = Runner{
	Name: "jest", Language: LangJS, suffixes: ".js .jsx .mjs .cjs .ts .tsx .mts .cts .vue .svelte", programs: "jest",
	valued: jsValued, filters: jsFilters, idle: jsIdle, chdir: "--rootDir", reader: readJest,
}

func readJest(t *Tally) func(string) bool {
	summary := fileSummary{Tally: t}
	return func(line string) bool {
		switch {
		case strings.HasPrefix(line, "Test Suites:") && strings.HasSuffix(line, " total"):
			summary.files(line)
		case strings.HasPrefix(line, "Tests:") && strings.HasSuffix(line, " total"), strings.HasPrefix(line, "No tests found"):
			summary.tests(line)
		case strings.HasPrefix(line, "Jest: ") && strings.Contains(line, "threshold"):
			t.Broken = true
		default:
			return false
		}
		return true
	}
}

// fileSummary reads a summary with a line on files above its line on tests. A file can fail with no failed test.
type fileSummary struct {
	*Tally
	sawFiles bool
}

func (s *fileSummary) files(line string) {
	_, failed, _ := readCounts(line)
	s.Broken, s.sawFiles = s.Broken || failed > 0, true
}

func (s *fileSummary) tests(line string) {
	s.Headless, s.sawFiles = s.Headless || !s.sawFiles, false
	s.add(readCounts(line))
}
