package skills

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/frontmatter"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

// keptPasses is how many of the latest checks of a document or a script may guard a command.
const keptPasses = 256

// A tour follows a skill's commands in the order in which they would run.
type tour struct {
	*review
	byName  map[string][]*textFile
	visited map[*textFile]bool
	// calling holds the files being read, the outermost first.
	calling []*textFile
	// runs are all the runs of checks met since the tour's starting point, sound or not.
	runs     []checkRun
	gaps     []gap
	snippets int
	// guarded holds the rules whose command the skill has been seen to guard.
	guarded map[string]bool
	// changes holds the latest write to each path. clock orders those and the runs.
	changes map[string]change
	clock   int
}

// commands starts from SKILL.md, then from each hook, then from each file that nothing led to.
func (v *review) commands() {
	t := &tour{review: v, byName: map[string][]*textFile{}, visited: map[*textFile]bool{}, guarded: map[string]bool{}, changes: map[string]change{}}
	for _, file := range v.folder.files[1:] {
		if file.language != data {
			t.byName[path.Base(file.path)] = append(t.byName[path.Base(file.path)], file)
		}
	}
	t.visit(v.folder.main, nil, nil)
	t.settle()
	if i := skillFileIndex(v.proposal.Files); i >= 0 && v.folder.head.Fields["hooks"] != nil {
		text, _ := frontmatter.Decode(v.proposal.Files[i].Data)
		for _, hook := range v.folder.hooks(text, v.budget) {
			t.run(v.folder.main.path, hook, nil, nil)
			t.settle()
		}
	}
	for _, file := range t.uncalledFirst() {
		if !t.visited[file] {
			t.visit(file, nil, nil)
			t.settle()
		}
	}
}

// uncalledFirst puts a script after those that name it, which may run its check for it.
func (t *tour) uncalledFirst() []*textFile {
	named := map[*textFile]bool{}
	for _, file := range t.folder.files[1:] {
		if !t.visited[file] && file.language != data {
			for _, b := range file.blocks {
				for _, other := range t.namedIn(b.text) {
					named[other] = named[other] || other != file
				}
			}
		}
	}
	var uncalled, called []*textFile
	for _, file := range t.folder.files[1:] {
		if named[file] {
			called = append(called, file)
		} else {
			uncalled = append(uncalled, file)
		}
	}
	return append(uncalled, called...)
}

// namedIn returns the skill's files that text names, in order.
func (t *tour) namedIn(text string) []*textFile {
	if len(t.byName) == 0 || !t.spend(2*len(text)) {
		return nil
	}
	var files []*textFile
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !isWordRune(r) && !strings.ContainsRune("./-_", r) }) {
		files = append(files, t.filesAt(strings.TrimRight(word, "."))...)
	}
	return files
}

// filesAt finds a file by the end of a path, since the skill may be installed anywhere.
func (t *tour) filesAt(name string) []*textFile {
	candidates := t.byName[path.Base(name)]
	if !t.spend(len(candidates) * (runCost + len(name))) {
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
func (t *tour) visit(file *textFile, args []string, passed []checkRun) []checkRun {
	if !t.spend(stepCost) || slices.Contains(t.calling, file) {
		return nil
	}
	t.visited[file], t.calling = true, append(t.calling, file)
	defer func() { t.calling = t.calling[:len(t.calling)-1] }()
	switch file.language {
	case data:
		return nil
	case markdown:
		return t.document(file, passed)
	case python, javascript:
		return t.run(file.path, translate(file.blocks[0].text, 1, t.budget), nil, passed)
	}
	return t.run(file.path, snippet{text: file.blocks[0].text, line: 1, unattended: true}, args, passed)
}

func (t *tour) document(file *textFile, inherited []checkRun) []checkRun {
	var own []checkRun
	passed := inherited
	add := func(runs []checkRun) {
		if len(runs) > 0 && t.spend(runCost*(len(runs)+len(passed))) {
			own = append(own, runs...)
			own = own[max(len(own)-keptPasses, 0):]
			passed = slices.Concat(inherited, own)
		}
	}
	for i, b := range file.blocks {
		if !t.spend(snippetsCost(file.blocks, i)) {
			break
		}
		for _, s := range snippetsOf(file.blocks, i, t.budget) {
			if s.unattended && (b.kind != codeBlock || b.language == "!") {
				// It runs as the skill loads: before the agent has done anything, and whatever came of the last one.
				add(t.run(file.path, s, nil, nil))
			} else {
				add(t.run(file.path, s, nil, passed))
			}
		}
		if b.kind != proseBlock {
			continue
		}
		for _, linked := range t.namedIn(b.text) {
			if linked.language == markdown && !t.visited[linked] {
				add(t.visit(linked, nil, passed))
			}
		}
	}
	return own
}

// run reviews a snippet, given the checks that have passed by then, and returns those that its success proves.
func (t *tour) run(file string, s snippet, args []string, passed []checkRun) []checkRun {
	if !t.spend(stepCost+16*len(s.text)+64*strings.Count(s.text, "<")) || strings.TrimSpace(s.text) == "" {
		return nil
	}
	s.text = fillPlaceholders(s.text)
	effects, verdict := t.judge(s.text)
	if effects.Unparsed != "" && !effects.TooLarge {
		s.text = t.repair(s.text)
		effects, verdict = t.judge(s.text)
	}
	if effects.TooLarge && !t.spent() {
		t.reportLimit(fmt.Sprintf("the shell at %s is too large to judge (%s)", model.Position{File: file, Line: s.line}, effects.Unparsed), "Split it into smaller steps.")
	}
	if effects.TooLarge || !t.spend(lineCost*len(effects.Invocations)) {
		return nil
	}
	t.reportViolations(file, s, verdict)
	hasChecks := slices.ContainsFunc(effects.Invocations, func(inv model.Invocation) bool { return len(t.checksRunBy(&inv)) > 0 })
	if len(verdict.Requirements) == 0 && !hasChecks && len(args) == 0 && len(t.namedIn(s.text)) == 0 {
		t.noteWrites(file, s, &effects, effects.Writes)
		return nil
	}
	if spelt := t.spellOut(s.text, !s.unattended, args); spelt != s.text {
		if spelledEffects, spelledVerdict := t.judge(spelt); spelledEffects.Unparsed == "" {
			effects, verdict = spelledEffects, spelledVerdict
		}
		if len(args) > 0 {
			t.reportViolations(file, s, verdict)
		}
	}
	return t.follow(file, s, &effects, verdict.Requirements, passed)
}

func (t *tour) judge(command string) (model.Effects, model.Verdict) {
	action := model.Action{Tool: model.ToolBash, Command: command}
	effects, work := shell.Measure(t.ctx, action, workspaceRoot, &t.constitution.Toolset, t.left)
	t.spend(work)
	return effects, t.policy.Judge(action, &effects, model.SessionInfo{WorkspaceRoot: workspaceRoot})
}

// lineText returns a line of the snippet as a message shows it.
func (s snippet) lineText(number int) string {
	for line := range strings.Lines(s.text) {
		if number--; number <= 0 {
			return inBrief(showPlaceholders(line))
		}
	}
	return ""
}

var filledPlaceholder = model.LazyRegexp(placeholderMark + `(\w*)`)

func showPlaceholders(text string) string {
	const longest = 2048
	return filledPlaceholder().ReplaceAllString(model.Clip(text, longest), "<$1>")
}

func (t *tour) reportViolations(file string, s snippet, verdict model.Verdict) {
	for _, violation := range verdict.Violations {
		if violation.Effect.Permits() || violation.Effect == model.Ask && strings.HasPrefix(violation.RuleID, model.BuiltinRulePrefix) {
			continue
		}
		command := s.lineText(violation.Line)
		constraints := t.constraintsOf(violation.RuleID, "")
		t.pin(constraints...)
		f := model.SkillFinding{
			Kind: model.FindingDeniedCommand, Severity: model.FindingBlocking, File: file, Line: s.sourceLine(violation.Line),
			Constraint: first(constraints), RuleID: violation.RuleID,
			Message: fmt.Sprintf("rule %s denies `%s`", violation.RuleID, command),
			Mend:    "Remove the command, or introduce it with \"Never run:\" if it is a bad example. " + showPlaceholders(violation.Message),
		}
		if violation.Effect == model.Ask {
			f.Kind, f.Severity = model.FindingNeedsApproval, model.FindingNote
			f.Message = fmt.Sprintf("rule %s will stop `%s` for a person's approval each time", violation.RuleID, command)
			f.Mend = "Tell the agent to expect the wait, or use a command that needs none."
		}
		t.report(f, violation.RuleID+"\x00"+command)
	}
}
