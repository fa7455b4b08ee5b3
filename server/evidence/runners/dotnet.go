package runners

import (
	"path"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

var dotnet = Runner{
	Name: "dotnet", Language: "dotnet", suffixes: ".cs .fs .vb .razor .cshtml", programs: "dotnet",
	valued:  `-c --configuration -f --framework -r --runtime -l --logger -v --verbosity -s --settings -o --output -e --environment -a --arch --os --filter --collect --results-directory --blame-hang-timeout --project --solution`,
	filters: `--filter --filter-class --filter-method --filter-namespace --filter-trait`, idle: `-t --list-tests`,
	selects: selectDotnet, reader: readDotnet,
}

// selectDotnet takes a solution for the whole suite, and a project for its folder.
func selectDotnet(l *commandLine) bool {
	if !l.take("test") {
		return false
	}
	if project, ok := l.value("--project"); ok {
		l.operands = append(l.operands, project)
	}
	l.operands = slices.DeleteFunc(l.operands, func(word string) bool {
		return listed(".sln .slnx", path.Ext(word)) || strings.Contains(word, "=")
	})
	for i, project := range l.operands {
		if strings.HasSuffix(project, "proj") {
			l.operands[i] = path.Dir(project)
		}
	}
	return true
}

var (
	dotnetProject = model.LazyRegexp(`^(?:Passed|Failed|Skipped)! +- Failed: `)
	dotnetCount   = model.LazyRegexp(`^(?:Total tests|Passed|Failed|Skipped|total|failed|succeeded|skipped): \d+$`)
	dotnetError   = model.LazyRegexp(`: error [A-Z]+\d+: `)
)

// readDotnet reads VSTest's line for each project, its block at normal verbosity, the terminal
// logger's line, and the block of Microsoft.Testing.Platform.
func readDotnet(t *Tally) func(string) bool {
	inBlock := false
	return func(line string) bool {
		switch {
		case strings.Contains(line, "- Failed: ") && dotnetProject().MatchString(line), strings.HasPrefix(line, "Test summary: total: "):
			c := countsAfter(line)
			t.add(c.of("passed succeeded"), c["failed"], c["skipped"])
			t.Piecemeal = t.Piecemeal || !strings.HasPrefix(line, "Test summary")
		case model.HasAnyPrefix(line, "Test Run Successful.", "Test Run Failed.", "Test run summary: "):
			inBlock, t.Summaries = true, t.Summaries+1
			t.Broken, t.Piecemeal = t.Broken || strings.Contains(line, "Failed"), t.Piecemeal || strings.HasPrefix(line, "Test Run")
		case inBlock && dotnetCount().MatchString(line):
			c := countsAfter(line)
			t.Merge(&Tally{Passed: c.of("passed succeeded"), Failed: c["failed"], Skipped: c["skipped"]})
		case model.HasAnyPrefix(line, "Test Run Aborted", "The active test run was aborted", "Build FAILED.", "Build failed with "),
			strings.Contains(line, ": error ") && dotnetError().MatchString(line):
			t.Broken = true
		case model.HasAnyPrefix(line, "No test is available in ", "No test matches the given testcase filter"):
			t.Summaries++
		case strings.HasPrefix(line, "Skipped ") && strings.Contains(line, "."):
			name := firstWord(line[len("Skipped "):])
			t.nameSkipped(name[strings.LastIndexByte(name, '.')+1:])
		default:
			return false
		}
		return true
	}
}
