package justfile

import (
	"slices"
	"strings"
)

// Call is what a command line asks of just.
type Call struct {
	// File and Dir are empty unless it names the justfile, and the folder to work in.
	File, Dir string
	Overrides map[string]string
	// Words name tasks and give their arguments.
	Words []string
}

var (
	runNothing = strings.Fields("-l --list -n --dry-run -s --show --summary -h --help -V --version --dump --evaluate --variables --groups " +
		"--fmt --init -e --edit --choose --completions --changelog --man -c --command -g --global-justfile")
	takeValues = strings.Fields("-f --justfile -d --working-directory --shell --shell-arg --color --dotenv-filename -E --dotenv-path")
)

// ParseCall reads the arguments of just, and reports whether they run tasks of a project's file.
func ParseCall(args []string) (call Call, runs bool) {
	call.Overrides = map[string]string{}
	for ; len(args) > 0 && (strings.HasPrefix(args[0], "-") || strings.Contains(args[0], "=")); args = args[1:] {
		name, value, joined := strings.Cut(args[0], "=")
		if !joined && len(args) > 1 && slices.Contains(takeValues, name) {
			value, args = args[1], args[1:]
		}
		switch {
		case slices.Contains(runNothing, name):
			return call, false
		case name == "-f" || name == "--justfile":
			call.File = value
		case name == "-d" || name == "--working-directory":
			call.Dir = value
		case name == "--set" && len(args) > 2:
			call.Overrides[args[1]], args = args[2], args[2:]
		case !strings.HasPrefix(name, "-"):
			call.Overrides[name] = value
		}
	}
	call.Words = args
	return call, true
}
