package skills

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

// A checkRun is a place where a skill runs a check.
type checkRun struct {
	check    string
	subjects []string
	// anySubject is set where the skill does not say what the check runs on.
	anySubject bool
	at         model.Position
	snippet    int
	step       int
	// conditional is set on a run that only some branches reach.
	conditional bool
}

// A change is a write to a file, which ends the passes that came before it.
type change struct {
	at   model.Position
	step int
}

// An unguardedCommand is a guarded command that no pass of its check is known to come before.
type unguardedCommand struct {
	model.Requirement
	at      model.Position
	command string
	snippet int
	// runsBefore counts the walk's runs up to the command.
	runsBefore int
	// named is set where prose names the command without its operands.
	named bool
	// changes holds the latest write to each of its subjects that has had one.
	changes map[string]change
}

// checkGuards looks for a pass before each guarded command of a snippet, and returns the checks that its success proves.
func (w *commandWalk) checkGuards(file string, s snippet, effects *model.Effects, requirements []model.Requirement, passed []checkRun) []checkRun {
	w.snippets++
	id := w.snippets
	// proves holds, for each invocation that runs a check, the passes that its exiting 0 stands for.
	proves := map[int][]checkRun{}
	passedBy := func(i int) []checkRun {
		var own []checkRun
		for _, j := range slices.Backward(effects.Invocations[i].Flow.After) {
			if own = append(own, proves[j]...); len(own) >= maxKeptPasses {
				break
			}
		}
		w.spend(len(effects.Invocations[i].Flow.After) + 3*runCost*(len(own)+len(passed)))
		return append(own, passed...)
	}
	required := map[int][]model.Requirement{}
	for _, r := range requirements {
		required[r.Invocation] = append(required[r.Invocation], r)
	}
	writes := map[int][]model.Target{}
	for _, write := range effects.Writes {
		writes[write.Invocation] = append(writes[write.Invocation], write)
	}
	var proved []checkRun
	for i := range effects.Invocations {
		inv := &effects.Invocations[i]
		if !w.spend(stepCost*len(required[i]) + len(inv.Flow.After)/4) {
			return nil
		}
		for _, r := range required[i] {
			r.Line = inv.Line
			w.require(r, file, s, id, passedBy(i))
		}
		w.noteWrites(file, s, effects, writes[i])
		runs := w.checksRunBy(inv)
		for j := range runs {
			run := &runs[j]
			run.at, run.snippet, run.step = model.Position{File: file, Line: s.sourceLine(inv.Line)}, id, w.step
			run.anySubject = run.anySubject || s.inline && len(run.subjects) == 0
			run.conditional = inBranch(effects, inv.Flow)
		}
		w.runs = append(w.runs, runs...)
		if script, args := w.scriptRunBy(inv); script != nil {
			runs = append(runs, w.visit(script, args, passedBy(i))...)
		}
		if proves[i] = runs; inv.Flow.ZeroMeansSuccess {
			w.spend(3 * runCost * len(runs))
			proved = append(proved, runs...)
		}
	}
	for _, r := range required[-1] { // A bare redirect has a line and no invocation.
		if !w.spend(stepCost + 2*runCost*(len(proved)+len(passed))) {
			return nil
		}
		earlier := slices.DeleteFunc(slices.Clone(proved), func(run checkRun) bool { return run.snippet == id && run.at.Line > s.sourceLine(r.Line) })
		w.require(r, file, s, id, slices.Concat(passed, earlier))
	}
	return proved
}

// noteWrites keeps only the writes that are sure to happen, since their finding cannot be waived.
func (w *commandWalk) noteWrites(file string, s snippet, effects *model.Effects, writes []model.Target) {
	for _, write := range writes {
		if write.Certainty == model.Exact && write.Invocation >= 0 && !s.inline && w.spend(len(effects.Invocations[write.Invocation].Flow.After)/4) &&
			!inBranch(effects, effects.Invocations[write.Invocation].Flow) {
			w.step++
			w.changes[write.Path] = change{model.Position{File: file, Line: s.sourceLine(write.Line)}, w.step}
		}
	}
}

// inBranch tells a command under a condition from one that merely follows others which must succeed.
func inBranch(effects *model.Effects, flow model.Flow) bool {
	mayFail := func(i int) bool { return !effects.Invocations[i].Flow.ZeroMeansSuccess }
	return flow.Conditional && (len(flow.After) == 0 || slices.ContainsFunc(flow.After, mayFail))
}

func (w *commandWalk) checksRunBy(inv *model.Invocation) []checkRun {
	if slices.ContainsFunc(inv.Flags, func(f model.Flag) bool { return f.Name == "--help" || f.Name == "--version" }) {
		return nil
	}
	var runs []checkRun
	if w.runsTests(*inv) {
		runs = append(runs, checkRun{check: model.TestsCheck, anySubject: true})
	}
	for _, check := range w.constitution.Checks {
		for i := range check.Commands {
			if pattern := &check.Commands[i]; shell.MatchCommand(pattern, inv) == shell.Matches {
				subjects, known := shell.Subjects(pattern, inv, workspaceRoot)
				runs = append(runs, checkRun{check: check.Name, subjects: subjects, anySubject: check.Subject == "" || !known && inv.Unresolved})
			}
		}
		// Prose calls a tool by its name: "Call `lint_post`".
		if slices.ContainsFunc(check.Tools, func(glob string) bool { return matches(glob, inv.Program) }) {
			runs = append(runs, checkRun{check: check.Name, anySubject: true})
		}
	}
	return runs
}

// runsTests asks the gate about the command alone; what becomes of its status is for checkGuards to judge.
func (w *commandWalk) runsTests(inv model.Invocation) bool {
	if w.gate == nil {
		return false
	}
	inv.Flow = model.Flow{ZeroMeansSuccess: true}
	facts := w.gate.Observe(model.Action{Tool: model.ToolBash}, &model.Effects{Invocations: []model.Invocation{inv}}, workspaceRoot)
	return slices.ContainsFunc(facts.Runs, func(run model.CheckRun) bool { return run.Check == model.TestsCheck && run.Void == "" })
}

func matches(glob, name string) bool {
	matched, _ := path.Match(glob, name)
	return matched || glob == name
}

// scriptRunBy returns the skill's own script that an invocation runs, and its arguments.
func (w *commandWalk) scriptRunBy(inv *model.Invocation) (*textFile, []string) {
	files, args := w.filesAt(inv.Program), inv.Args
	if len(files) == 0 && isInterpreter(inv.Program) {
		if i := slices.IndexFunc(args, func(arg string) bool { return arg != "run" && !strings.HasPrefix(arg, "-") }); i >= 0 {
			files, args = w.filesAt(args[i]), args[i+1:]
		}
	}
	if len(files) != 1 || files[0].language == markdown {
		return nil, nil
	}
	words := slices.Clone(args)
	for i, word := range words {
		if word == "" || strings.ContainsFunc(word, func(r rune) bool { return !isWordRune(r) && !strings.ContainsRune("./-_=:@+,", r) }) {
			words[i] = placeholder(word)
		}
	}
	return files[0], words
}

func (w *commandWalk) require(r model.Requirement, file string, s snippet, snippetID int, passed []checkRun) {
	if !w.spend(len(s.text)/8 + comparisonCost(r.Subjects, passed)) {
		return
	}
	w.pin(w.constraintsOf(r.RuleID, r.Check)...)
	g := unguardedCommand{
		Requirement: r, at: model.Position{File: file, Line: s.sourceLine(r.Line)},
		snippet: snippetID, runsBefore: len(w.runs), named: s.inline && r.SubjectUnknown, changes: map[string]change{},
	}
	for _, subject := range r.Subjects {
		if c, changed := w.changes[subject]; changed {
			g.changes[subject] = c
		}
	}
	if g.coveredBy(passed) {
		w.guarded[r.RuleID] = true
	} else if !r.Effect.Permits() {
		g.command = s.lineText(r.Line)
		w.unguarded = append(w.unguarded, g)
	}
}

func (g unguardedCommand) coveredBy(runs []checkRun) bool {
	if len(g.Subjects) == 0 {
		return slices.ContainsFunc(runs, func(run checkRun) bool { return run.check == g.Check })
	}
	return !slices.ContainsFunc(g.Subjects, func(subject string) bool {
		return !slices.ContainsFunc(runs, func(run checkRun) bool {
			return run.check == g.Check && run.step >= g.changes[subject].step && run.covers(subject, run.snippet == g.snippet)
		})
	})
}

// covers compares subjects. Within one snippet a placeholder equals only itself; between two, the
// agent fills each in, and an author may well write <post> here and posts/a.md there.
func (run checkRun) covers(subject string, sameSnippet bool) bool {
	return run.anySubject || slices.ContainsFunc(run.subjects, func(checked string) bool {
		return matches(checked, subject) || !sameSnippet && strings.Contains(checked+subject, placeholderMark)
	})
}

// reportUnguarded reports what was found since the last starting point, and clears it for the next.
func (w *commandWalk) reportUnguarded() {
	// An overview may name a command whose steps are spelt out further on.
	unguarded := slices.DeleteFunc(w.unguarded, func(g unguardedCommand) bool { return g.named && w.guarded[g.RuleID] })
	for _, g := range unguarded[:min(len(unguarded), maxFindings)] {
		if !w.spend(stepCost + 4*comparisonCost(g.Subjects, w.runs)) {
			break
		}
		kind, fault := g.diagnose(w.runs[:g.runsBefore], w.runs[g.runsBefore:])
		f := model.SkillFinding{
			Kind: kind, Severity: model.FindingBlocking, File: g.at.File, Line: g.at.Line,
			Constraint: first(w.constraintsOf(g.RuleID, g.Check)), RuleID: g.RuleID,
			Message: fmt.Sprintf("`%s` needs a pass of the %s check, %s", g.command, g.Check, fault),
			Mend:    w.mend(g),
		}
		w.report(f, g.RuleID+"\x00"+g.command)
	}
	w.unguarded, w.runs = nil, nil
}

func (g unguardedCommand) diagnose(before, after []checkRun) (kind, fault string) {
	ofCheck := func(run checkRun) bool { return run.check == g.Check }
	covering := func(run checkRun) bool { return g.coveredBy([]checkRun{run}) }
	if i := slices.IndexFunc(before, covering); i >= 0 {
		if before[i].conditional {
			return model.FindingMissingCheck, fmt.Sprintf("which %s runs only in one branch", before[i].at)
		}
		return model.FindingDiscardedCheck, fmt.Sprintf("and would run even if the check at %s failed", before[i].at)
	}
	if i := slices.IndexFunc(after, covering); i >= 0 {
		return model.FindingLateCheck, fmt.Sprintf("which comes only afterwards, at %s", after[i].at)
	}
	if i := slices.IndexFunc(before, ofCheck); i >= 0 {
		for _, subject := range g.Subjects {
			if c := g.changes[subject]; c.step > before[i].step && before[i].covers(subject, before[i].snippet == g.snippet) {
				return model.FindingMissingCheck, fmt.Sprintf("and %s changes %s after the check at %s", c.at, brief(showPlaceholders(subject)), before[i].at)
			}
		}
		subjects := cmp.Or(strings.Join(before[i].subjects, " "), "nothing")
		return model.FindingMissingCheck, fmt.Sprintf("which %s runs on %s, not on %s", before[i].at,
			brief(showPlaceholders(subjects)), brief(showPlaceholders(strings.Join(g.Subjects, " "))))
	}
	return model.FindingMissingCheck, "which the skill does not run"
}

func (w *commandWalk) mend(g unguardedCommand) string {
	subjects := cmp.Or(brief(showPlaceholders(strings.Join(g.Subjects, " "))), subjectWord)
	command, isCommand := w.howToRun(g.Check, subjects)
	if !isCommand {
		return fmt.Sprintf("First have the agent run %s, and go on only if it passes.", command)
	}
	return fmt.Sprintf("Run `%s` first and go on only if it passes: join the two with &&.", command)
}
