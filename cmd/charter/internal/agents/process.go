package agents

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// maxAncestors ends a walk that reused ids have turned into a circle.
const maxAncestors = 1000

// process is a running process of this machine.
type process struct {
	pid, parent int
	started     uint64
}

// ancestors returns those that can be seen, from the parent up.
func ancestors() (found []process) {
	for p, ok := findProcess(os.Getppid()); ok && len(found) < maxAncestors; p, ok = findProcess(p.parent) {
		found = append(found, p)
	}
	return found
}

// eventSender returns the nearest ancestor that does more than pass its standard input on to this process.
func eventSender() (process, bool) {
	p, ok := findProcess(os.Getppid())
	for depth := 0; ok && depth < maxAncestors && p.passesInputOn(); depth++ {
		p, ok = findProcess(p.parent)
	}
	return p, ok
}

// inputIsPiped reports whether the standard input is of the kind that hosts give their hooks.
func inputIsPiped() bool {
	info, err := os.Stdin.Stat()
	return err == nil && info.Mode()&(os.ModeNamedPipe|os.ModeSocket) != 0
}

func (p process) hostAmong(hosts []string) string {
	// Claude Code names its own process to its children, whatever its file is called.
	if os.Getenv("CLAUDE_PID") == strconv.Itoa(p.pid) {
		return "claude"
	}
	return hostOf(p.arguments(), hosts)
}

// hostOf returns the host that a command line runs, or "". A program's name, or its npm
// package's, starts with its host's: claude.exe, .codex-wrapped, @google/gemini-cli.
func hostOf(arguments, hosts []string) string {
	if len(arguments) == 0 {
		return ""
	}
	names := []string{filepath.Base(arguments[0])}
	if strings.HasSuffix(names[0], "-sandbox") {
		return "" // Codex runs the agent's commands through a copy of itself.
	}
	if slices.Contains([]string{"node", "nodejs", "bun"}, firstWord(names[0])) {
		if at := slices.IndexFunc(arguments[1:], func(a string) bool { return !strings.HasPrefix(a, "-") }); at >= 0 {
			names = scriptNames(arguments[1+at])
		}
	}
	for _, name := range names {
		if slices.Contains(hosts, firstWord(name)) {
			return firstWord(name)
		}
	}
	return ""
}

// scriptNames returns a script's name and, if it is part of one, its npm package's.
func scriptNames(path string) []string {
	const modules = "node_modules/"
	names := []string{filepath.Base(path)}
	if at := strings.LastIndex(path, modules); at >= 0 {
		name, rest, _ := strings.Cut(path[at+len(modules):], "/")
		if strings.HasPrefix(name, "@") {
			name, _, _ = strings.Cut(rest, "/")
		}
		names = append(names, name)
	}
	return names
}

func firstWord(name string) string {
	name = strings.TrimPrefix(name, ".")
	if end := strings.IndexAny(name, "-."); end >= 0 {
		return name[:end]
	}
	return name
}

// isCharter reports whether the process is `charter doctor`, which sends the hook events of its own
// making, or a hook that has admitted an event and passes it on to a project's own program.
func (p process) isCharter() bool {
	arguments := p.arguments()
	return len(arguments) > 1 && strings.Contains(filepath.Base(arguments[0]), "charter") && (arguments[1] == "hook" || slices.Contains(arguments[1:], "doctor"))
}
