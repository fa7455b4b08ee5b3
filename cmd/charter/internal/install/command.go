package install

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/charter-governance/charter/client/hook"
	"github.com/charter-governance/charter/server/shell"
)

// The flags by which a hook outside a project knows its install. A project's own hook has neither.
const (
	// ScopeFlag is "machine" or "user" for a hook that governs every project.
	ScopeFlag = "scope"
	// ProjectsFlag names the folder of records of the projects that a user's hook governs.
	ProjectsFlag = "projects"
)

// Command is a call of `PROGRAM hook HOST ARGS`. A word that starts with ~/ is in the home of whoever runs it.
type Command struct {
	Program string   `json:"program,omitempty"`
	Args    []string `json:"args,omitempty"`
}

// Line returns the command as the shell reads it.
func (c Command) Line(host hook.Host) (string, error) {
	words := append([]string{filepath.ToSlash(c.Program), "hook", string(host)}, c.Args...)
	for i, word := range words {
		rest, inHome := strings.CutPrefix(word, "~/")
		quoted, err := syntax.Quote(rest, syntax.LangPOSIX)
		if err != nil {
			return "", fmt.Errorf("%q cannot go in a shell command: %w", word, err)
		}
		if words[i] = quoted; inHome {
			words[i] = "~/" + quoted
		}
	}
	return strings.Join(words, " "), nil
}

func (c Command) equal(other Command) bool {
	return c.Program == other.Program && slices.Equal(c.Args, other.Args)
}

// flag returns the value of one of the flags above.
func (c Command) flag(name string) string {
	if at := slices.Index(c.Args, "--"+name); at >= 0 && at+1 < len(c.Args) {
		return c.Args[at+1]
	}
	return ""
}

// with returns the command with a flag set, or without the flag if value is empty.
func (c Command) with(name, value string) Command {
	c.Args = slices.Clone(c.Args)
	if at := slices.Index(c.Args, "--"+name); at >= 0 {
		c.Args = slices.Delete(c.Args, at, min(at+2, len(c.Args)))
	}
	if value != "" {
		c.Args = append(c.Args, "--"+name, value)
	}
	return c
}

// onlyProjects reports whether the command leaves alone all but the recorded projects.
func (c Command) onlyProjects() bool { return c.flag(ProjectsFlag) != "" && c.flag(ScopeFlag) == "" }

// usesPath reports whether each person's PATH supplies the program, as it must in a file that a team shares.
func (c Command) usesPath() bool { return c.Program != "" && filepath.Base(c.Program) == c.Program }

// parseCommand returns the call of the hook that a shell command makes, and its text without what follows ||.
func parseCommand(text string, host hook.Host) (c Command, line string, ours bool) {
	if !strings.Contains(text, "charter") {
		return c, "", false
	}
	script, _, err := shell.Parse(context.Background(), text, shell.MaxWork)
	if err != nil || len(script.Stmts) != 1 {
		return c, "", false
	}
	first := script.Stmts[0].Cmd
	if guarded, ok := first.(*syntax.BinaryCmd); ok && guarded.Op == syntax.OrStmt {
		first = guarded.X.Cmd
	}
	call, ok := first.(*syntax.CallExpr)
	if !ok {
		return c, "", false
	}
	words, err := expand.Fields(&expand.Config{Env: expand.FuncEnviron(os.Getenv)}, call.Args...)
	if err != nil || len(words) < 3 || !isCharterProgram(words[0]) || words[1] != "hook" || words[2] != string(host) {
		return c, "", false
	}
	// The line leaves out a variable set before the call and a redirection after it, so an entry with either is not intact.
	return Command{Program: words[0], Args: words[3:]}, text[call.Args[0].Pos().Offset():call.End().Offset()], true
}

func isCharterProgram(path string) bool { return strings.Contains(filepath.Base(path), "charter") }

// programPath returns the program that hooks are to run. An empty name means this one.
func programPath(name string) (program string, err error) {
	if program = name; name == "" {
		program, err = ownPath()
	} else if filepath.Base(name) != name && !strings.HasPrefix(name, "~/") {
		program, err = filepath.Abs(name)
	}
	if err != nil {
		return "", fmt.Errorf("find the program for the hooks: %w", err)
	}
	if !isCharterProgram(program) {
		return "", fmt.Errorf(`the name of %s lacks "charter", by which uninstall and doctor know its hooks: rename it`, program)
	}
	return program, nil
}

// ownPath prefers this program's name on PATH, often a link that outlives an upgrade.
func ownPath() (string, error) {
	if onPath, err := exec.LookPath("charter"); err == nil && isThisProgram(onPath) {
		return onPath, nil
	}
	self, err := os.Executable()
	if isFromGoRun(self) {
		return "", errors.New("go run will delete this one, and a hook whose program is gone denies every call: use go install, or give --program")
	}
	return self, err
}

// isFromGoRun reports whether a program lies in the go command's temporary folder or in its cache.
func isFromGoRun(program string) bool {
	return regexp.MustCompile(`/(go-build\d+/b\d+/exe|[0-9a-f]{64}-d)/[^/]+$`).MatchString(filepath.ToSlash(program))
}

func isThisProgram(name string) bool {
	self, _ := os.Executable()
	path, _ := exec.LookPath(name)
	a, _ := os.Stat(self)
	b, _ := os.Stat(path)
	return os.SameFile(a, b) // It is false if either was not found.
}

func (c Command) mapWords(change func(string) string) Command {
	mapped := Command{Program: change(c.Program)}
	for _, word := range c.Args {
		mapped.Args = append(mapped.Args, change(word))
	}
	return mapped
}

func toHome(word string) string {
	if rest, ok := strings.CutPrefix(word, inHome()+string(filepath.Separator)); ok {
		return "~/" + filepath.ToSlash(rest)
	}
	return word
}

func fromHome(word string) string {
	if rest, ok := strings.CutPrefix(word, "~/"); ok {
		return inHome(rest)
	}
	return word
}
