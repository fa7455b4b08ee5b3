package runners

import (
	"path"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

const maxTargets = 32

// followedByShell holds the programs whose option for a folder is already part of Invocation.Cwd.
const followedByShell = "go make gmake npm pnpm yarn bun"

// Command is what a command line asks of a runner.
type Command struct {
	Scope model.TestScope
	// Idle is the option, if any, that stops the runner from running tests.
	Idle string
	// Silent is set when a pass may print no summary: the command is a task or script that is named
	// as a test run, or the runner is told to be quiet.
	Silent bool
	// Lenient is set when the runner is told to exit 0 whatever its tests do.
	Lenient bool
	// Source is the name of the file that says what such a task or script does, where that is known.
	Source string
}

// commandLine is a runner's words, sorted by what they do.
type commandLine struct {
	Command
	// program is the one invoked, or the script or module that an interpreter is given.
	program string
	// path is program as the command spells it.
	path     string
	operands []string
	options  []model.Flag
	filters  []string
}

// take removes the first operand if it is one of the words.
func (l *commandLine) take(words string) bool {
	if len(l.operands) == 0 || !listed(words, l.operands[0]) {
		return false
	}
	l.operands = l.operands[1:]
	return true
}

// value returns that of the last of the options to be given.
func (l *commandLine) value(options string) (string, bool) {
	for _, option := range slices.Backward(l.options) {
		if listed(options, option.Name) {
			return option.Value, true
		}
	}
	return "", false
}

func (l *commandLine) has(options string) bool {
	_, found := l.value(options)
	return found
}

// subcommand selects the lines that start with one of the words.
func subcommand(words string) func(*commandLine) bool {
	return func(l *commandLine) bool { return l.take(words) }
}

// Recognise reports whether an invocation runs tests, and which. root is the workspace's.
func Recognise(inv *model.Invocation, root string) (Command, bool) {
	spelled, args := inv.Program, inv.Args
	if IsInterpreter(spelled) {
		spelled, args = ScriptOf(args)
	}
	program := path.Base(spelled)
	candidates := indexed().byProgram[program]
	if len(candidates) == 0 && isTestScript(program) {
		candidates = []*Runner{&script}
	}
	for _, r := range candidates {
		line := r.read(args, inv.Env)
		if line.program, line.path = program, spelled; r.selects == nil || r.selects(line) {
			if listed(followedByShell, program) {
				line.Scope.Dir = ""
			}
			r.completeScope(line, root, inv.Cwd)
			return line.Command, true
		}
	}
	return Command{}, false
}

// IsInterpreter reports whether a program runs the script or module that it is given.
func IsInterpreter(program string) bool {
	return strings.HasPrefix(program, "python") || program == "coverage" || program == "bash" || program == "sh" || program == "php"
}

// ScriptOf finds the file or module that an interpreter is given, and the words after it.
func ScriptOf(args []string) (string, []string) {
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "-c" || arg == "-" || arg == "-n":
			return "", nil
		case arg == "-W" || arg == "-X" || arg == "-d":
			i++
		case arg != "run" && !strings.HasPrefix(arg, "-"):
			return arg, args[i+1:]
		}
	}
	return "", nil
}

// AsksForHelp reports whether an argument makes nearly any program print text and do nothing else.
func AsksForHelp(arg string) bool {
	return arg == "--help" || arg == "-h" || arg == "-help" || arg == "--version" || arg == "-version"
}

func splitAtEquals(arg string) (option, value string, attached bool) { return strings.Cut(arg, "=") }

func (r *Runner) read(args, env []string) *commandLine {
	line, split := &commandLine{}, r.split
	if split == nil {
		split = splitAtEquals
	}
	for _, variable := range env {
		switch name, value, _ := strings.Cut(variable, "="); {
		case listed(r.variables, name):
			args = append(slices.Clip(args), strings.Fields(value)...)
		case listed(r.filters, name):
			line.filters = append(line.filters, variable)
		}
	}
	// What follows -args is for Go's test binary.
	for i := 0; i < len(args) && args[i] != "-args"; i++ {
		arg := args[i]
		if !strings.HasPrefix(arg, "-") {
			line.operands = append(line.operands, arg)
			continue
		}
		option, value, attached := split(arg)
		if !attached && (listed(r.valued, option) || listed(r.chdir, option)) && i+1 < len(args) && !strings.HasPrefix(args[i+1], "-") {
			i++
			value = args[i]
		}
		line.options = append(line.options, model.Flag{Name: option, Value: value})
		switch {
		case AsksForHelp(arg) || listed(r.idle, option) && value != "false":
			line.Idle = option
		case listed(r.chdir, option):
			line.Scope.Dir = value
		case listed(r.filters, option) && value != "." && value != ".*":
			line.filters = append(line.filters, strings.TrimSpace(option+" "+value))
		}
	}
	return line
}

func (r *Runner) completeScope(line *commandLine, root, cwd string) {
	scope, whole := &line.Scope, r.whole
	if whole == nil {
		whole = isTestFolder
	}
	scope.Runner, scope.Dir, scope.Filter = r.Name, resolve(root, cwd, scope.Dir), strings.Join(line.filters, " ")
	for _, operand := range line.operands {
		target := resolve(root, scope.Dir, operand)
		if target == scope.Dir && whole(".") || target != scope.Dir && whole(strings.TrimPrefix(target, scope.Dir+"/")) {
			scope.Targets = nil
			break
		}
		if len(scope.Targets) < maxTargets {
			scope.Targets = append(scope.Targets, target)
		}
	}
	for i, target := range scope.Targets {
		folder, recursive := strings.CutSuffix(target, "/...")
		scope.Targets[i], scope.Recursive = folder, scope.Recursive || recursive
	}
	if scope.Dir == "." {
		scope.Dir = ""
	}
}

// resolve returns p, as seen from dir, in the form of Target.Path.
func resolve(root, dir, p string) string {
	if !path.IsAbs(p) {
		return path.Clean(path.Join(dir, p))
	}
	p = path.Clean(p)
	if rest, inside := strings.CutPrefix(p+"/", root+"/"); inside && root != "" {
		return path.Clean(rest)
	}
	return p
}

// isTestFolder reports whether a target is where a project keeps all its tests.
func isTestFolder(target string) bool {
	folder, _, recursive := strings.Cut(target, "**")
	return listed(". test tests testing __tests__ spec src", target) || recursive && strings.Count(folder, "/") <= 1
}
