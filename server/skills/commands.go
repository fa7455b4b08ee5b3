package skills

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/frontmatter"
	"github.com/charter-governance/charter/server/glob"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

// maxKeptPasses is how many of the latest checks of a document or a script may guard a command.
const maxKeptPasses = 256

// A commandWalk follows a skill's commands in the order in which they would run.
type commandWalk struct {
	*review
	byName  map[string][]*textFile
	visited map[*textFile]bool
	// calling holds the files being read, the outermost first.
	calling []*textFile
	// runs are all the runs of checks met since the walk's starting point, sound or not.
	runs      []checkRun
	unguarded []unguardedCommand
	snippets  int
	// guarded holds the rules whose command the skill has been seen to guard.
	guarded map[string]bool
	// changes holds the latest write to each path. step orders those and the runs.
	changes map[string]change
	step    int
	// document is the innermost one being read, and placeIn the place that the walk has reached in each.
	document *textFile
	placeIn  map[*textFile]place
	layouts  map[*textFile]parts
	// passesOf holds the passes that each document has added, for the next link to it.
	passesOf map[*textFile][]checkRun
	// action is what an agent would send as one action to get where the walk is.
	action action
	// taskFiles are by language.
	taskFiles map[string][]*textFile
	ranTasks  map[taskKey]bool
	// proseSpans holds the first word of each code span of prose that has been passed.
	proseSpans map[string]bool
	// judged holds the places of the guarded commands that the walk has met.
	judged map[model.Position]bool
	// libraries holds the files that other scripts load.
	libraries map[*textFile]*libraryUse
	// exports are the latest variables that the skill has put in the environment.
	exports []export
}

// An action is a line of a snippet. It is zero for what the host runs by itself.
type action struct{ snippet, line int }

// checkCommands starts from SKILL.md, then from each hook, then from each file that nothing led to.
func (v *review) checkCommands() *commandWalk {
	w := &commandWalk{
		review: v, byName: map[string][]*textFile{}, visited: map[*textFile]bool{}, guarded: map[string]bool{}, changes: map[string]change{},
		placeIn: map[*textFile]place{}, layouts: map[*textFile]parts{}, passesOf: map[*textFile][]checkRun{},
		taskFiles: map[string][]*textFile{}, ranTasks: map[taskKey]bool{}, proseSpans: map[string]bool{}, judged: map[model.Position]bool{},
		libraries: map[*textFile]*libraryUse{},
	}
	for _, file := range v.folder.files[1:] {
		if file.holdsTasks() {
			w.taskFiles[file.language] = append(w.taskFiles[file.language], file)
		}
		if file.language != data {
			w.byName[path.Base(file.path)] = append(w.byName[path.Base(file.path)], file)
		}
	}
	w.visit(v.folder.main, nil, nil)
	w.reportUnguarded()
	if i := skillFileIndex(v.proposal.Files); i >= 0 && v.folder.head.Fields["hooks"] != nil {
		text, _ := frontmatter.Decode(v.proposal.Files[i].Data)
		for _, hook := range v.folder.hooks(text, v.budget) {
			w.action = action{}
			w.run(v.folder.main.path, hook, nil, nil)
			w.reportUnguarded()
		}
	}
	for _, file := range w.uncalledFirst() {
		if !w.visited[file] {
			w.action = action{w.snippets, -1}
			w.visit(file, nil, nil)
			w.reportUnguarded()
		}
	}
	return w
}

// uncalledFirst puts a script after those that name it, which may run its check for it.
func (w *commandWalk) uncalledFirst() []*textFile {
	named := map[*textFile]bool{}
	for _, file := range w.folder.files[1:] {
		if !w.visited[file] && file.language != data {
			for _, b := range file.blocks {
				for _, other := range w.namedIn(b.text) {
					named[other] = named[other] || other != file
				}
			}
			for _, library := range w.librariesOf(file) {
				named[library] = true
			}
		}
	}
	var uncalled, tasks, called []*textFile
	for _, file := range w.folder.files[1:] {
		switch {
		case named[file]:
			called = append(called, file)
		case file.holdsTasks(): // A script runs them without naming their file.
			tasks = append(tasks, file)
		default:
			uncalled = append(uncalled, file)
		}
	}
	return slices.Concat(uncalled, tasks, called)
}

// namedIn returns the skill's files that text names, in order.
func (w *commandWalk) namedIn(text string) []*textFile {
	if len(w.byName) == 0 || !w.spend(2*len(text)) {
		return nil
	}
	var files []*textFile
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !isWordRune(r) && !strings.ContainsRune("./-_", r) }) {
		files = append(files, w.filesAt(strings.TrimRight(word, "."))...)
	}
	return files
}

// filesAt finds a file by the end of a path, since the skill may be installed anywhere.
func (w *commandWalk) filesAt(name string) []*textFile {
	candidates := w.byName[path.Base(name)]
	if !w.spend(len(candidates) * (runCost + len(name))) {
		return nil
	}
	for _, file := range candidates {
		if strings.HasSuffix("/"+name, "/"+file.path) {
			return []*textFile{file}
		}
	}
	return candidates
}

// visit reads a file, given the checks that have passed by then, and returns those that it adds.
func (w *commandWalk) visit(file *textFile, args []string, passed []checkRun) []checkRun {
	if !w.spend(stepCost) || slices.Contains(w.calling, file) {
		return nil
	}
	w.visited[file], w.calling = true, append(w.calling, file)
	defer func() { w.calling = w.calling[:len(w.calling)-1] }()
	if file.language != markdown && file.language != data {
		w.noteExports(file.path, file.blocks[0])
	}
	switch file.language {
	case data:
		return nil
	case markdown:
		return w.readDocument(file, passed)
	case makeTasks, justTasks, packageTasks:
		w.checkOtherTasks(file)
		return nil
	}
	text, lines := w.withLibraries(file)
	if isShell(file.language) {
		return w.run(file.path, snippet{text: text, line: 1, lines: lines, unattended: true}, args, passed)
	}
	s := translate(text, args, 1, w.budget)
	if lines != nil {
		s.source = file.blocks[0].text
		for i, line := range s.lines {
			s.lines[i] = lines[line-1]
		}
	}
	return w.run(file.path, s, nil, passed)
}

func (w *commandWalk) readDocument(file *textFile, inherited []checkRun) []checkRun {
	defer func(outer *textFile) { w.document = outer }(w.document)
	w.document = file
	var own []checkRun
	passed := inherited
	add := func(runs []checkRun) {
		if len(runs) > 0 && w.spend(runCost*(len(runs)+len(passed))) {
			own = append(own, runs...)
			own = own[max(len(own)-maxKeptPasses, 0):]
			passed = slices.Concat(inherited, own)
		}
	}
	for i, b := range file.blocks {
		if !w.spend(snippetsCost(file.blocks, i)) {
			break
		}
		runsBefore := len(w.runs)
		w.noteExports(file.path, b)
		for _, s := range snippetsOf(file.blocks, i, w.budget) {
			if w.isAboutSafety && b.kind == codeBlock && !s.unattended && !isOrdered(file.blocks, i) {
				s.intent = watched
			} else if w.isAboutHazards && !s.unattended {
				s.intent = max(s.intent, inferred)
			}
			if s.unattended && (b.kind != codeBlock || b.language == "!") {
				// It runs as the skill loads: before the agent has done anything, and whatever came of the last one.
				add(w.run(file.path, s, nil, nil))
			} else {
				add(w.run(file.path, s, nil, passed))
			}
		}
		if len(w.runs) > runsBefore {
			w.checkBlocks[&file.blocks[i]] = w.runs[runsBefore].check
		}
		if b.kind != proseBlock {
			continue
		}
		w.noteSpans(b.text)
		for _, linked := range w.namedIn(b.text) {
			if linked.language != markdown {
				continue
			}
			if w.placeIn[file] = placeOf(b.line+strings.Count(b.text, "\n"), lineEnd); !w.visited[linked] {
				w.passesOf[linked] = w.visit(linked, nil, passed)
			}
			add(w.linkedHere(w.passesOf[linked]))
		}
	}
	return own
}

func (w *commandWalk) noteSpans(prose string) {
	for i, piece := range strings.Split(prose, "`") {
		if program, _, _ := strings.Cut(piece, " "); i%2 == 1 {
			w.proseSpans[path.Base(program)] = true
		}
	}
}

// run reviews a snippet, given the checks that have passed by then, and returns those that its success proves.
func (w *commandWalk) run(file string, s snippet, args []string, passed []checkRun) []checkRun {
	if !w.spend(stepCost+16*len(s.text)+64*strings.Count(s.text, "<")) || strings.TrimSpace(s.text) == "" {
		return nil
	}
	s.text = fillPlaceholders(s.text)
	effects, verdict := w.judge(s.text)
	if effects.Unparsed != "" && !effects.TooLarge {
		s.text = w.repair(s.text)
		effects, verdict = w.judge(s.text)
	}
	if effects.TooLarge && !w.spent() {
		w.reportLimit(fmt.Sprintf("the shell at %s is too large to judge (%s)", model.Position{File: file, Line: s.line}, effects.Unparsed), "Split it into smaller steps.")
	}
	if effects.TooLarge || !w.spend(lineCost*len(effects.Invocations)) {
		return nil
	}
	w.reportViolations(file, s, verdict)
	if s.intent < itemised || verdict.Effect.Permits() {
		w.noteEffects(file, s, &effects)
	}
	hasChecks := slices.ContainsFunc(effects.Invocations, func(inv model.Invocation) bool { return len(w.checksRunBy(&inv)) > 0 || w.taskFileOf(&inv) != nil })
	if len(verdict.Requirements) == 0 && !hasChecks && len(args) == 0 && len(w.namedIn(s.text)) == 0 {
		w.noteWrites(file, s, &effects, effects.Writes)
		return nil
	}
	script := s.text
	if spelled := w.spellOut(s.text, !s.unattended, args); spelled != s.text {
		if spelledEffects, spelledVerdict := w.judge(spelled); spelledEffects.Unparsed == "" {
			script, effects, verdict = spelled, spelledEffects, spelledVerdict
		}
		if len(args) > 0 {
			w.reportViolations(file, s, verdict)
		}
	}
	w.snippets++
	g := guardWalk{
		commandWalk: w, file: file, snippet: s, id: w.snippets, script: script, effects: &effects,
		proves: map[int][]checkRun{}, readings: map[string][]model.Invocation{},
	}
	return g.checkGuards(verdict.Requirements, passed)
}

func (w *commandWalk) analyze(command string) model.Effects {
	effects, work := shell.Measure(w.ctx, model.Action{Tool: model.ToolBash, Command: command}, workspaceRoot, &w.constitution.Toolset, w.left)
	w.spend(work)
	return effects
}

func (w *commandWalk) judge(command string) (model.Effects, model.Verdict) {
	effects := w.analyze(command)
	trustSpelledWrites(&effects)
	return effects, w.policy.Judge(model.Action{Tool: model.ToolBash, Command: command}, &effects, model.SessionInfo{WorkspaceRoot: workspaceRoot})
}

// trustSpelledWrites holds inline code to the paths that it spells out, as a script in a file is. At run time they are only possible.
func trustSpelledWrites(effects *model.Effects) {
	guessing := map[int]bool{}
	for _, t := range effects.Writes {
		guessing[t.Invocation] = guessing[t.Invocation] || t.Certainty == model.Unknown
	}
	for i, t := range effects.Writes {
		if t.Certainty == model.Possible && t.Invocation >= 0 && !guessing[t.Invocation] && !strings.ContainsAny(t.Path, glob.Syntax) &&
			isInterpreter(effects.Invocations[t.Invocation].Program) {
			effects.Writes[i].Certainty = model.Exact
		}
	}
}

// lineText returns a line of the snippet as a message shows it.
func (s snippet) lineText(number int) string {
	text := s.text
	if s.source != "" {
		text, number = s.source, s.sourceLine(number)-s.sourceStart+1
	}
	for line := range strings.Lines(text) {
		if number--; number <= 0 {
			if _, recipe, found := strings.Cut(line, s.prefix); found {
				line = recipe
			}
			return brief(showPlaceholders(line))
		}
	}
	return ""
}

var filledPlaceholder = model.LazyRegexp(placeholderMark + `(\w*)`)

func showPlaceholders(text string) string {
	const longest = 2048
	return filledPlaceholder().ReplaceAllString(model.Clip(text, longest), "<$1>")
}

func (w *commandWalk) reportViolations(file string, s snippet, verdict model.Verdict) {
	for _, violation := range verdict.Violations {
		if violation.Effect.Permits() || violation.Effect == model.Ask && strings.HasPrefix(violation.RuleID, model.BuiltinRulePrefix) {
			continue
		}
		command := s.lineText(violation.Line)
		constraints := w.constraintsOf(violation.RuleID, "")
		w.pin(constraints...)
		f := model.SkillFinding{
			Kind: model.FindingDeniedCommand, Severity: s.intent.severity(), File: file, Line: s.sourceLine(violation.Line),
			Constraint: first(constraints), RuleID: violation.RuleID,
			Message: fmt.Sprintf("rule %s denies `%s`", violation.RuleID, command),
			Mend:    "Remove the command, or introduce it with \"Never run:\" if it is a bad example. " + showPlaceholders(violation.Message),
		}
		switch {
		case s.intent >= itemised && violation.Effect == model.Ask:
			continue
		case s.intent >= itemised:
			f.Kind, f.Severity = model.FindingListedCommand, model.FindingNote
			f.Message += ", which the skill seems to list and not to run"
			f.Mend = "Make sure that an agent would not read it as a step."
		case violation.Effect == model.Ask:
			f.Kind, f.Severity = model.FindingNeedsApproval, model.FindingNote
			f.Message = fmt.Sprintf("rule %s will stop `%s` for a person's approval each time", violation.RuleID, command)
			f.Mend = "Tell the agent to expect the wait, or use a command that needs none."
		}
		w.report(f, violation.RuleID+"\x00"+command)
	}
}
