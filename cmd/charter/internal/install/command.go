package install

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/charter-governance/charter/client/hook"
	"github.com/charter-governance/charter/server/shell"
)

// CommandLine returns the shell command that runs the hook with these arguments. An empty program means this one.
func CommandLine(program string, host hook.Host, args []string) (_ string, err error) {
	if program == "" {
		program, err = ownPath()
	} else if filepath.Base(program) != program {
		program, err = filepath.Abs(program)
	}
	if err != nil {
		return "", fmt.Errorf("find the program for the hooks: %w", err)
	}
	if !isCharterProgram(program) {
		return "", fmt.Errorf(`the name of %s lacks "charter", by which uninstall and doctor know its hooks: rename it`, program)
	}
	words := append([]string{filepath.ToSlash(program), "hook", string(host)}, args...)
	for i, word := range words {
		if words[i], err = syntax.Quote(word, syntax.LangPOSIX); err != nil {
			return "", fmt.Errorf("%q cannot go in a shell command: %w", word, err)
		}
	}
	return strings.Join(words, " "), nil
}

// ownPath prefers this program's name on PATH, often a link that outlives an upgrade.
func ownPath() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	if onPath, err := exec.LookPath("charter"); err == nil {
		a, _ := os.Stat(onPath)
		if b, _ := os.Stat(self); os.SameFile(a, b) {
			return onPath, nil
		}
	}
	return self, nil
}

// HookArguments returns what follows `charter hook HOST` in a shell command, if that is what it runs.
func HookArguments(command string, host hook.Host) (args []string, ours bool) {
	script, _, err := shell.Parse(context.Background(), command, shell.MaxWork)
	if err != nil {
		return nil, false
	}
	if len(script.Stmts) != 1 {
		return nil, false
	}
	first := script.Stmts[0].Cmd
	if guarded, ok := first.(*syntax.BinaryCmd); ok && guarded.Op == syntax.OrStmt {
		first = guarded.X.Cmd
	}
	call, ok := first.(*syntax.CallExpr)
	if !ok {
		return nil, false
	}
	words, err := expand.Fields(&expand.Config{Env: expand.ListEnviron(os.Environ()...)}, call.Args...)
	if err != nil {
		return nil, false
	}
	if len(words) < 3 || !isCharterProgram(words[0]) || words[1] != "hook" || words[2] != string(host) {
		return nil, false
	}
	return words[3:], true
}

func isCharterProgram(path string) bool { return strings.Contains(filepath.Base(path), "charter") }
