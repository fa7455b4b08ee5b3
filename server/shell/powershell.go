package shell

import (
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

func followWindowsShell(c *call) {
	c.markOpaque()
	i := slices.IndexFunc(c.words, func(w word) bool { return listed("-c -command /c //c", strings.ToLower(w.text)) })
	if i < 0 {
		return
	}
	script := c.joinWords(c.words[i+1:], " ")
	c.leniently(func() outcome {
		return c.newShell(nil, nil, func(f frame) outcome {
			return c.innerScript(powerShellAsBash(script.text), script.span, outcome{ok: c.here}, f.maybe())
		})
	})
}

var (
	windowsSpellings = strings.NewReplacer(`\`, "/", "`\n", " ", "rmdir /", "rd /",
		"$env:USERPROFILE", "~", "%USERPROFILE%", "~", "$HOME", "~", "$env:TEMP", "/tmp", "%TEMP%", "/tmp")
	// powerShellSyntax fits a quoted string, which stays, or else a bracket, an assignment or a keyword that Bash would misread.
	powerShellSyntax = model.LazyRegexp(`'[^']*'|"[^"]*"|[$@]?[({]|[)}]\s*[|;]?|\$[\w:]+ *= |(?:^|[;\n]\s*)(?:if|for|while|do|function|until)\b|\b(?:if|else)\s*[({]`)
)

// powerShellAsBash keeps the commands of a script and drops the structure round them. Every branch counts anyway.
func powerShellAsBash(script string) string {
	return powerShellSyntax().ReplaceAllStringFunc(windowsSpellings.Replace(script), func(found string) string {
		if found[0] == '\'' || found[0] == '"' {
			return found
		}
		return "\n"
	})
}

// addPowerShell is addCommand for a tool that runs PowerShell.
func (r *recorder) addPowerShell(script, cwd string) {
	asBash := powerShellAsBash(script)
	r.addCommand(asBash, cwd)
	// File contents are cut from the script as it was sent, so each is found there again.
	documents := r.Documents
	r.Documents = nil
	for _, span := range documents {
		if at := strings.Index(script, asBash[span.Start:span.End]); at >= 0 && r.spend(len(script)/8) {
			r.Documents = append(r.Documents, model.Span{Start: at, End: at + span.End - span.Start})
		}
	}
}

// windowsPaths returns the operands as they are typed, since Bash's reading has taken the backslashes out.
func (c *call) windowsPaths() (paths []word) {
	for _, file := range c.operands {
		if typed := c.command[file.span.Start:file.span.End]; c.src.verbatim && strings.ContainsAny(typed, `\:`) {
			if typed = windowsSpellings.Replace(strings.Trim(typed, `"'`)); !strings.Contains(typed, "$") {
				file = word{text: typed, glob: hasGlob(typed)}
			}
		}
		if isSwitch := len(file.text) == 2 && file.text[0] == '/'; !isSwitch {
			paths = append(paths, file.mapped(slashed))
		}
	}
	return paths
}

func followRemoveItem(c *call) {
	has := func(switches string) bool {
		return slices.ContainsFunc(c.words, func(w word) bool { return listed(switches, strings.ToLower(w.text)) })
	}
	if recursive := has("-recurse -r /s"); !has("-whatif") {
		for _, file := range c.windowsPaths() {
			c.delete(file, recursive)
		}
	}
}

func followGetContent(c *call) { c.apply(reads, c.windowsPaths()) }

func followInvokeExpression(c *call) { c.noteOutputRun(c.frame.stdin) }
