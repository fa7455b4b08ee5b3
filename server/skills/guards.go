package skills

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/evidence/runners"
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
	// origin is nil unless a document leads to the run.
	origin *origin
	action action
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
	changes  map[string]change
	severity model.FindingSeverity
	// elsewhere is a run that would cover the command, were it not part of another routine.
	elsewhere *checkRun
}

// A guardWalk goes through the invocations of one snippet.
type guardWalk struct {
	*commandWalk
	file    string
	snippet snippet
	id      int
	// script is the snippet as it was spelt out, and effects are those of script.
	script  string
	effects *model.Effects
	// proves holds, for each invocation, the passes that its exiting 0 stands for.
	proves map[int][]checkRun
	// readings holds the invocations of the other readings that passedUnlessSet has made.
	readings map[string][]model.Invocation
}

// provedAmong returns the passes that some invocations stand for, the latest first.
func (g *guardWalk) provedAmong(invocations []int) (own []checkRun) {
	for _, j := range slices.Backward(invocations) {
		if own = append(own, g.proves[j]...); len(own) >= maxKeptPasses {
			break
		}
	}
	g.spend(len(invocations) + 4*runCost*len(own))
	return own
}

// checkGuards looks for a pass before each guarded command of a snippet, and returns the checks that its success proves.
func (g *guardWalk) checkGuards(requirements []model.Requirement, passed []checkRun) []checkRun {
	passedBy := func(inv *model.Invocation) []checkRun {
		g.spend(4 * runCost * len(passed))
		return append(g.provedAmong(inv.Flow.After), passed...)
	}
	required := map[int][]model.Requirement{}
	for _, r := range requirements {
		required[r.Invocation] = append(required[r.Invocation], r)
	}
	writes := map[int][]model.Target{}
	for _, write := range g.effects.Writes {
		writes[write.Invocation] = append(writes[write.Invocation], write)
	}
	moveTo := g.tracker()
	var proved []checkRun
	for i := range g.effects.Invocations {
		inv := &g.effects.Invocations[i]
		if !g.spend(stepCost*len(required[i]) + len(inv.Flow.After)/4) {
			return nil
		}
		moveTo(inv.Line)
		for _, r := range required[i] {
			r.Line, r.Subjects = inv.Line, withoutValues(r.Subjects, inv)
			g.require(r, optionsOf(inv), passedBy(inv))
		}
		g.noteWrites(g.file, g.snippet, g.effects, writes[i])
		runs := append(g.noteRuns(i), g.provedByTest(i)...)
		if script, args := g.scriptRunBy(inv); script != nil {
			runs = append(runs, g.visit(script, args, passedBy(inv))...)
		} else if tasks := g.taskFileOf(inv); tasks != nil {
			runs = append(runs, g.runTasks(tasks, inv, passedBy(inv))...)
		}
		if g.proves[i] = runs; inv.Flow.ZeroMeansSuccess {
			g.spend(4 * runCost * len(runs))
			proved = append(proved, runs...)
		}
	}
	for _, r := range required[-1] { // A bare redirect has a line and no invocation.
		if !g.spend(stepCost + 3*runCost*(len(proved)+len(passed))) {
			return nil
		}
		moveTo(r.Line)
		earlier := slices.DeleteFunc(slices.Clone(proved), func(run checkRun) bool { return run.snippet == g.id && run.at.Line > g.snippet.sourceLine(r.Line) })
		g.require(r, "", slices.Concat(passed, earlier))
	}
	return proved
}

// withoutValues leaves out a subject that is an option's value. Beside a real path the analysis does
// so itself, but it cannot know that a placeholder stands for one.
func withoutValues(subjects []string, inv *model.Invocation) []string {
	const mostOptions = 16
	rest := slices.DeleteFunc(slices.Clone(subjects), func(subject string) bool {
		return slices.ContainsFunc(inv.Flags[:min(len(inv.Flags), mostOptions)], func(f model.Flag) bool {
			return f.Value == path.Base(subject) && !strings.ContainsAny(f.Value, "/.")
		})
	})
	if len(rest) == 0 {
		return subjects
	}
	return rest
}

// tracker returns a function that notes which line of the snippet the walk has reached, if a document holds the snippet itself.
func (g *guardWalk) tracker() func(line int) {
	if g.document == nil || g.document.path != g.file {
		return func(int) {}
	}
	var starts []int
	if !g.snippet.unattended {
		starts = g.firstLines(g.snippet.text)
	}
	return func(line int) {
		g.placeIn[g.document], g.action = placeOf(g.snippet.sourceLine(line), g.snippet.sentence), action{}
		if next, _ := slices.BinarySearch(starts, line+1); next > 0 {
			g.action = action{g.id, starts[next-1]}
		}
	}
}

// noteRuns returns the runs of checks that the invocation at an index is.
func (g *guardWalk) noteRuns(at int) []checkRun {
	inv := &g.effects.Invocations[at]
	runs := g.checksRunBy(inv)
	for i := range runs {
		run := &runs[i]
		run.at, run.snippet, run.step = model.Position{File: g.file, Line: g.snippet.sourceLine(inv.Line)}, g.id, g.step
		run.anySubject = run.anySubject || g.snippet.inline && len(run.subjects) == 0
		run.conditional, run.origin, run.action = inBranch(g.effects, inv.Flow), g.originHere(), g.action
		g.noteUnusual(*run, at)
	}
	g.runs = append(g.runs, runs...)
	return runs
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
	if slices.ContainsFunc(inv.Args, runners.AsksForHelp) {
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
	if len(files) != 1 || files[0].language == markdown || files[0].holdsTasks() {
		return nil, nil
	}
	return files[0], plainArguments(args)
}

// plainArguments puts a placeholder for each argument that would need quotes.
func plainArguments(args []string) []string {
	words := slices.Clone(args)
	for i, word := range words {
		if word == "" || strings.ContainsFunc(word, func(r rune) bool { return !isWordRune(r) && !strings.ContainsRune("./-_=:@+,", r) }) {
			words[i] = placeholder(word)
		}
	}
	return words
}

// synopsis fits a line that shows a command's syntax, and that nobody could run as it stands.
var synopsis = model.LazyRegexp(` \[(?:(?i:options?|flags?|args)\b|--?\pL)[^\]]*\]`)

func (g *guardWalk) require(r model.Requirement, options string, passed []checkRun) {
	s := g.snippet
	if !g.spend((len(s.text)+len(s.source))/8 + 3*comparisonCost(r.Subjects, passed) + 2*runCost*len(passed)) {
		return
	}
	g.pin(g.constraintsOf(r.RuleID, r.Check)...)
	c := unguardedCommand{
		Requirement: r, at: model.Position{File: g.file, Line: s.sourceLine(r.Line)}, command: s.lineText(r.Line), severity: s.intent.severity(),
		snippet: g.id, runsBefore: len(g.runs), named: s.inline && r.SubjectUnknown && !g.underShortcutTitle(), changes: map[string]change{},
	}
	g.judged[c.at] = true
	for _, subject := range r.Subjects {
		if changed, found := g.changes[subject]; found {
			c.changes[subject] = changed
		}
	}
	var own, others []checkRun
	for _, run := range passed {
		switch {
		case run.check != r.Check:
		case g.serves(run.origin, options):
			own = append(own, run)
		default:
			others = append(others, run)
		}
	}
	switch {
	case c.coveredBy(own):
		if g.guarded[r.RuleID] = true; !c.named {
			if !slices.ContainsFunc(own, func(run checkRun) bool { return !g.isDistant(run.origin) }) {
				g.noteDistant(c, own)
			}
			g.use(own, options)
		}
		g.noteChained(c, own)
		return
	case r.Effect.Permits(), s.inline && s.intent == watched:
		return
	case len(others) > 0 && (s.illustrates || synopsis().MatchString(c.command)) && !g.underShortcutTitle():
		g.noteDistant(c, others)
		return
	case len(others) > 0 && c.coveredBy(passed):
		c.elsewhere, c.severity = &others[len(others)-1], model.FindingWaivable
	case len(g.runs) == 0 && g.isNamedInProse(r.Check): // The prose may order it in words that review does not know.
		c.severity = model.FindingWaivable
	}
	g.unguarded = append(g.unguarded, c)
}

func (w *commandWalk) isNamedInProse(name string) bool {
	check, found := w.constitution.Check(name)
	return found && slices.ContainsFunc(check.Commands, func(pattern model.CommandPattern) bool { return w.proseSpans[first(pattern.Programs)] })
}

func (g *guardWalk) noteDistant(c unguardedCommand, passes []checkRun) {
	if c.Effect.Permits() {
		return
	}
	g.report(model.SkillFinding{
		Kind: model.FindingDistantCheck, Severity: model.FindingNote, File: c.at.File, Line: c.at.Line,
		Constraint: first(g.constraintsOf(c.RuleID, c.Check)), RuleID: c.RuleID,
		Message: fmt.Sprintf("`%s` relies on the %s check at %s, in another part of the text", c.command, c.Check, passes[len(passes)-1].at),
		Mend:    "Repeat the check here if a reader might follow this section by itself, or number the steps.",
	}, c.RuleID+"\x00"+c.command)
}

// noteChained reports a command whose every pass comes from its own action, which CheckAction judges before any of it runs.
func (g *guardWalk) noteChained(c unguardedCommand, passes []checkRun) {
	earlier := slices.DeleteFunc(slices.Clone(passes), func(run checkRun) bool { return run.action == g.action })
	if g.action == (action{}) || c.Effect.Permits() || c.coveredBy(earlier) {
		return
	}
	how, isCommand := g.howToRun(c.Check, cmp.Or(brief(showPlaceholders(strings.Join(c.Subjects, " "))), subjectWord))
	if isCommand {
		how = "`" + how + "`"
	}
	g.report(model.SkillFinding{
		Kind: model.FindingChainedCheck, Severity: model.FindingNote, File: c.at.File, Line: c.at.Line,
		Constraint: first(g.constraintsOf(c.RuleID, c.Check)), RuleID: c.RuleID,
		Message: fmt.Sprintf("`%s` will be stopped as written: a line or a script is judged before any of it runs, so the %s check within it does not count", c.command, c.Check),
		Mend:    fmt.Sprintf("Have the agent run the check first, as a command of its own: %s.", how),
	}, c.RuleID+"\x00"+c.command)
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
			Kind: kind, Severity: g.severity, File: g.at.File, Line: g.at.Line,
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
	if g.elsewhere != nil {
		return model.FindingMissingCheck, fmt.Sprintf("which %s runs for another routine; a reader may follow this one by itself", g.elsewhere.at)
	}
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
	return fmt.Sprintf("Run `%s` first, as a command of its own, and go on only if it passes. In a script, stop when it fails.", command)
}
