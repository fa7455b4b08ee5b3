package skills

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/charter-governance/charter/server/model"
)

// A guarded command may stand where review cannot follow it: in a language that it does not read, or in a
// sentence that is no plain order. The approver is shown each such line, so that none passes in silence.

// A guardedName is the words that follow a program in a guarded command.
type guardedName struct {
	words       []string
	rule, check string
}

// guardedNames returns the guarded commands by program.
func guardedNames(c *model.Constitution) map[string][]guardedName {
	names := map[string][]guardedName{}
	for _, rule := range c.Rules {
		for _, e := range rule.Enforce {
			if e.Requires == "" || e.Command == nil || e.Effect.Permits() {
				continue
			}
			for _, command := range spellCommands(*e.Command) {
				if words := strings.Fields(command); len(words) > 0 {
					names[words[0]] = append(names[words[0]], guardedName{words[1:], rule.ID, e.Requires})
				}
			}
		}
	}
	return names
}

// guardedIn finds a guarded command among the words of a line, and returns the words after it.
func (w *commandWalk) guardedIn(line string) (name guardedName, rest []string, found bool) {
	words := strings.FieldsFunc(line, func(r rune) bool { return !isWordRune(r) && !strings.ContainsRune("./-_", r) })
	for i, word := range words {
		for _, name := range w.guardedNames[path.Base(word)] {
			end := min(i+1+len(name.words), len(words))
			if w.trySpend(runCost) && slices.EqualFunc(name.words, words[i+1:end], matches) && !slices.Contains(words[end:min(end+1, len(words))], "--help") {
				return name, words[end:], true
			}
		}
	}
	return name, nil, false
}

// noteMentions comes last, and takes only what is left of the budget.
func (w *commandWalk) noteMentions() {
	if len(w.guardedNames) == 0 {
		return
	}
	judgedFiles := map[string]bool{}
	for at := range w.judged {
		judgedFiles[at.File] = true
	}
	for _, file := range w.folder.files {
		if file.language == markdown {
			w.noteMentionsInDocument(file)
		}
	}
	for _, file := range model.SortFiles(w.proposal.Files) {
		// Where a script's own calls were followed, the rest are likely its messages.
		if language := languageOf(file); language != markdown && !isShell(language) && !judgedFiles[file.Path] && w.trySpend(len(file.Data)/8) && utf8.Valid(file.Data) {
			w.noteMentionsInCode(file.Path, string(file.Data), 1)
		}
	}
}

func (w *commandWalk) noteMentionsInDocument(file *textFile) {
	for i, b := range file.blocks {
		switch {
		case b.kind == codeBlock:
			isRead := scriptLanguage(b.language) != "" || isPlain(b.language) || isOtherShell(b.language)
			if !isRead && w.trySpend(snippetsCost(file.blocks, i)) && !isBadExample(file.blocks, i) {
				w.noteMentionsInCode(file.path, b.text, b.line)
			}
		case strings.Contains(b.text, "`") && w.trySpend(16*len(b.text)) && !b.inBadList():
			for _, s := range b.sentences() {
				w.noteMentionsInSentence(file.path, s)
			}
		}
	}
}

func (w *commandWalk) noteMentionsInSentence(file string, s sentence) {
	for line := s.line; line <= s.line+strings.Count(s.text, "\n"); line++ {
		if w.judged[model.Position{File: file, Line: line}] {
			return
		}
	}
	for i, span := range strings.Split(s.text, "`") {
		// A command with no operand is only being named.
		if name, rest, found := w.guardedIn(span); i%2 == 1 && found && len(rest) > 0 {
			if !negators.in(tokenize(withoutSpans(s.text))) {
				w.reportMention(name, model.Position{File: file, Line: s.line}, s.text)
			}
			return
		}
	}
}

func (w *commandWalk) noteMentionsInCode(file, text string, line int) {
	if !w.trySpend(8 * len(text)) {
		return
	}
	for code := range strings.Lines(text) {
		if name, _, found := w.guardedIn(code); found && !model.HasAnyPrefix(strings.TrimSpace(code), "#", "//") {
			w.reportMention(name, model.Position{File: file, Line: line}, strings.TrimSpace(code))
		}
		line++
	}
}

func (w *commandWalk) reportMention(name guardedName, at model.Position, text string) {
	if !w.trySpend(stepCost) {
		return
	}
	w.report(model.SkillFinding{
		Kind: model.FindingListedCommand, Severity: model.FindingNote, File: at.File, Line: at.Line,
		Constraint: first(w.constraintsOf(name.rule, name.check)), RuleID: name.rule,
		Message: fmt.Sprintf("%q has a command that needs a pass of the %s check, and review cannot tell whether or when it runs", brief(text), name.check),
		Mend:    "Make sure that the check comes first wherever an agent would run it.",
	}, name.rule+"\x00"+brief(text))
}
