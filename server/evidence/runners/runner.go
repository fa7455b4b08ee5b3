// Package runners knows test runners: which command lines start one, which tests those select, and
// what the output says of them.
//
// Each runner has a file of its own and an entry in all. Its captured output goes in ../testdata/output.
package runners

import (
	"path"
	"strings"
	"sync"
)

// The languages that other packages tell apart.
const (
	LangGo     = "go"
	LangPython = "python"
	LangJS     = "javascript"
	LangJVM    = "jvm"
	langRuby   = "ruby"
)

// all is the order in which runners are offered a command, and a line of output.
var all = []*Runner{
	&cargo, &golang, &unittest, &jest, &vitest, &mocha, &node, &maven, &gradle, &sympy, &pytest,
	&bazel, &bun, &ctest, &deno, &dotnet, &minitest, &mix, &phpunit, &playwright, &rspec, &swift,
	&packageScript, &task, &tox, &composeService, &script,
}

// Runner describes one test runner. Its lists are words separated by spaces.
type Runner struct {
	// Name is stored in facts, both for the runner and for the format of its output, so it never changes.
	Name string
	// Language is empty for a runner of tests in any language.
	Language string
	// FailureLine, if any, is a line that every failed run prints.
	FailureLine string
	// FailsWhenEmpty is set when a run that selects no test exits with an error.
	FailsWhenEmpty bool
	// EndToEnd is set when its tests are a suite apart from the other tests in its language.
	EndToEnd bool

	// suffixes are those of the language's source files.
	suffixes string
	programs string
	// valued options take the next word, filters leave tests out, idle ones run no test, and chdir
	// ones set the folder. variables are environment variables that hold more options.
	valued, filters, idle, chdir, variables string
	// split parts an option from its attached value, where the runner does not just use "=".
	split func(arg string) (option, value string, attached bool)
	// selects reports whether the line asks for tests, and leaves in its operands only what it
	// narrows them to. Nil stands for a program that does nothing but test its operands.
	selects func(*commandLine) bool
	// whole reports whether a target, relative to the run's folder, leaves no test out. Nil stands for isTestFolder.
	whole func(target string) bool
	// reader returns a function that tallies a trimmed line, and reports whether the line was the runner's.
	reader func(*Tally) func(line string) bool
	// finish completes a tally after the last line.
	finish func(*Tally)
}

type index struct {
	byName    map[string]*Runner
	byProgram map[string][]*Runner
	languages map[string]string
}

var indexed = sync.OnceValue(func() index {
	x := index{map[string]*Runner{}, map[string][]*Runner{}, map[string]string{}}
	for _, r := range all {
		x.byName[r.Name] = r
		for program := range strings.FieldsSeq(r.programs) {
			x.byProgram[program] = append(x.byProgram[program], r)
		}
		for suffix := range strings.FieldsSeq(r.suffixes) {
			x.languages[suffix] = r.Language
		}
	}
	return x
})

var unknown Runner

// Named finds a runner by its name. Any other name gives an empty description.
func Named(name string) *Runner {
	if r, ok := indexed().byName[name]; ok {
		return r
	}
	return &unknown
}

// LanguageOf names the language of a source file. It is empty for other files.
func LanguageOf(file string) string { return indexed().languages[path.Ext(file)] }
