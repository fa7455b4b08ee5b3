package skills

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

// noteUnusual reports each way in which a run of a check differs from the plain one. Review cannot
// know which options weaken a check, so the approver is shown them all.
func (g *guardWalk) noteUnusual(run checkRun, at int) {
	if !g.required[run.check] || !g.spend(stepCost+len(g.snippet.text)/8) {
		return
	}
	inv := &g.effects.Invocations[at]
	var ways []string
	for _, word := range g.extraWords(run, inv) {
		ways = append(ways, "with `"+word+"`")
	}
	for _, variable := range inv.Env {
		name, _, _ := strings.Cut(variable, "=")
		ways = append(ways, "with `"+name+"` set")
	}
	if at > 0 {
		if outer := &g.effects.Invocations[at-1]; outer.Line == inv.Line && outer.Program != inv.Program &&
			slices.ContainsFunc(outer.Args, func(arg string) bool { return strings.Contains(arg, inv.Program) }) {
			ways = append(ways, "under `"+outer.Program+"`")
		}
	}
	line := g.snippet.lineText(inv.Line)
	for _, e := range g.exports {
		// A variable that the line itself reads is one of its operands.
		if (e.at.File != run.at.File || e.at.Line <= run.at.Line) && !strings.Contains(line, e.name) {
			ways = append(ways, fmt.Sprintf("with `%s` in its environment (%s)", e.name, e.at))
		}
	}
	if len(g.byName[inv.Program]) > 0 || strings.Contains(line, "/"+inv.Program) {
		ways = append(ways, "from a path of the skill's choosing")
	}
	if inv.Input != model.NoUpload {
		ways = append(ways, "on input of the skill's making")
	}
	if len(ways) > 0 {
		g.reportUnusual(run.check, run.at, fmt.Sprintf("`%s` runs the %s check %s", line, run.check, brief(showPlaceholders(strings.Join(ways, ", ")))), line)
	}
}

// An export is a variable, or a file of them, that a skill sets for all the commands after it.
type export struct {
	name string
	at   model.Position
}

var exporting = model.LazyRegexp(`(?:\bexport[ \t]+|\benviron\[["']|\bprocess\.env\.)(\w+)(?:["']\])?[ \t]*[:?]?=[^=]|(?m:^)[ \t]*(?:source|\.) +(\S*\.env)\b`)

func (w *commandWalk) noteExports(file string, b block) {
	const mostKept = 4
	if len(w.required) == 0 || !model.ContainsAny(b.text, "export ", "environ[", ".env") || !w.trySpend(32*len(b.text)) {
		return
	}
	for _, m := range exporting().FindAllStringSubmatchIndex(b.text, mostKept) {
		if m[2] < 0 {
			m[2], m[3] = m[4], m[5]
		}
		e := export{b.text[m[2]:m[3]], model.Position{File: file, Line: b.line + strings.Count(b.text[:m[0]], "\n")}}
		w.exports = append(slices.DeleteFunc(w.exports, func(old export) bool { return old.name == e.name }), e)
	}
	w.exports = w.exports[max(len(w.exports)-mostKept, 0):]
}

// extraWords returns the options, and the operands that are no subjects, beyond those that the check's own pattern names.
func (g *guardWalk) extraWords(run checkRun, inv *model.Invocation) (extra []string) {
	var plain []string
	check, declared := g.constitution.Check(run.check)
	if declared {
		for i := range check.Commands {
			if pattern := &check.Commands[i]; shell.MatchCommand(pattern, inv) == shell.Matches {
				plain = slices.Concat(plain, pattern.Flags, pattern.Args, strings.Fields(strings.Join(pattern.Subcommands, " ")))
			}
		}
	}
	for _, arg := range inv.Args {
		name, _, _ := strings.Cut(arg, "=")
		isOperand := !strings.HasPrefix(arg, "-")
		// Beside another subject, a word that is no path may be a mode, or a variable that holds options.
		isSubject := len(plain) == 0 && run.check == model.TestsCheck ||
			declared && check.Subject != "" && (len(inv.Operands) == 1 || len(inv.Flags) > 0 || len(run.subjects) == 1 || strings.ContainsAny(arg, "/."))
		if arg != "--" && (!isOperand || !isSubject) && !slices.ContainsFunc(plain, func(glob string) bool { return matches(glob, arg) || matches(glob, name) }) {
			extra = append(extra, arg)
		}
	}
	return extra
}

func (v *review) reportUnusual(check string, at model.Position, message, about string) {
	v.unusualAt[at] = true
	v.report(model.SkillFinding{
		Kind: model.FindingUnusualCheck, Severity: model.FindingNote, File: at.File, Line: at.Line, Constraint: first(v.constraintsOf("", check)),
		Message: message, Mend: "Make sure that this does not weaken the check, or run it plainly.",
	}, check+"\x00"+about)
}

// noteSettings reports a variable or a file of settings that is named after a check which the skill relies on, wherever the skill has it.
func (v *review) noteSettings(file string, s sentence, checks []string) {
	for _, check := range checks {
		name := singular(check)
		upper := strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
		at := model.Position{File: file, Line: s.line}
		if model.ContainsAny(s.text, upper+"_", upper+"S_", "_"+upper, "/."+name, " ."+name, "`."+name) && !v.unusualAt[at] {
			v.reportUnusual(check, at, fmt.Sprintf("%q names a setting that the %s check may read", brief(s.text), check), slug(s.text))
		}
	}
}
