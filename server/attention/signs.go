package attention

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/markdown"
	"github.com/charter-governance/charter/server/model"
)

// One program or file stands for rulesPerSign rules, or for up to equalRules that fit it equally well. Of more, none is singled out.
const rulesPerSign, equalRules = 3, 6

// place is where a rule mentions something. An earlier place says more of what the rule is about.
type place uint8

const (
	inName place = iota
	inDescription
	// inCommand is as the program of a command in the body.
	inCommand
)

// mention is one rule's use of a word, or of two in a row.
type mention struct {
	rule  int32
	place place
	// others counts the other telling words in that place.
	others int
}

// Signs finds the rules that are about a program or a kind of file. It stems nothing and reads only the code in a
// body, so it is quick to build. It is immutable and safe for concurrent use.
type Signs struct {
	scopes *Scopes
	// byWord holds the few rules that a word singles out, and bySubject those of each subject.
	byWord    map[string][]mention
	bySubject map[*subject][]mention
	// naming holds every rule that names a subject with rivals.
	naming map[*subject][]mention
}

// NewSigns indexes the same rules as the scopes do.
func NewSigns(scopes *Scopes) *Signs {
	mentions := map[string][]mention{}
	for i, rule := range scopes.rules {
		add := func(key string, at place, others int) {
			if list := mentions[key]; len(list) == 0 || list[len(list)-1].rule != int32(i) {
				mentions[key] = append(list, mention{int32(i), at, others})
			}
		}
		addText := func(text string, at place) {
			keys, telling := signKeys(text)
			for _, key := range keys {
				add(key, at, max(telling-1-strings.Count(key, "-"), 0))
			}
		}
		addText(path.Base(rule.ID), inName)
		addText(rule.Name, inName)
		addText(cmp.Or(rule.Description, openingLine(rule.Body)), inDescription)
		for _, example := range rule.Tasks {
			if example.Routed {
				addText(example.Task, inDescription)
			}
		}
		eachCommand(rule.Body, func(program string) { add(commandKey(program), inCommand, 0) })
	}
	s := &Signs{scopes: scopes, byWord: map[string][]mention{}, bySubject: map[*subject][]mention{}, naming: map[*subject][]mention{}}
	for _, subject := range subjects().all {
		var all []mention
		for _, name := range subject.names {
			all = append(all, mentions[singular(name)]...)
		}
		if subject.rivals != nil {
			s.naming[subject] = slices.Clone(all)
		}
		if len(all) == 0 {
			for _, program := range subject.programs {
				all = append(all, mentions[commandKey(program)]...)
			}
		}
		s.bySubject[subject] = singleOut(all)
	}
	for key, all := range mentions {
		if few := singleOut(all); len(few) > 0 {
			s.byWord[key] = few
		}
	}
	return s
}

// openingLine returns a body's title or short first line, which stands for a description that the rule lacks.
func openingLine(body string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(body), "\n")
	if len(line) >= 2*maxSummary {
		return ""
	}
	return line
}

// commandKey keeps a command apart from the same word in prose.
func commandKey(program string) string { return "$" + program }

// singular leaves short words alone, since ts and aws are no plurals.
func singular(word string) string {
	if last := word[strings.LastIndexByte(word, '-')+1:]; len(last) <= 3 {
		return word
	}
	return strings.TrimSuffix(word, "s")
}

// signKeys returns a text's words and its pairs of words, and counts the words that are not common.
func signKeys(text string) (keys []string, telling int) {
	previous := ""
	eachWord(text, func(written string) {
		word := appendForms(nil, written)[0]
		if written == "go" && !strings.Contains(text, " ") { // As a file's name has it.
			word = "golang"
		}
		if inEnglish.ignores(word) {
			previous = ""
			return
		}
		if !isCommonWord(word) && !isCommonWord(singular(word)) {
			telling++
		}
		if keys = append(keys, singular(word)); previous != "" {
			keys = append(keys, previous+"-"+singular(word))
		}
		previous = word
	})
	return keys, telling
}

// eachCommand visits the first word of each code span, and of each line in a fence, that has arguments after it.
func eachCommand(body string, visit func(program string)) {
	if !strings.Contains(body, "`") && !strings.Contains(body, "~~~") {
		return
	}
	command := func(code string) {
		first, rest, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(code), "$ "), " ")
		if rest != "" && !strings.ContainsAny(rest[:1], "=:({") && first == strings.ToLower(first) && !strings.ContainsAny(first, `=:,("'<`) {
			visit(path.Base(first))
		}
	}
	for _, line := range markdown.Lines(body) {
		if line.Kind != markdown.Prose {
			command(line.Text)
			continue
		}
		inCode := false
		for part := range strings.SplitSeq(line.Text, "`") {
			if inCode {
				command(part)
			}
			inCode = !inCode
		}
	}
}

// singleOut keeps the rules that are most about something. Where too many are, it keeps those that name nothing else.
func singleOut(all []mention) (few []mention) {
	slices.SortFunc(all, func(a, b mention) int {
		return cmp.Or(cmp.Compare(a.place, b.place), cmp.Compare(a.others, b.others), cmp.Compare(a.rule, b.rule))
	})
	for _, m := range all {
		if slices.ContainsFunc(few, func(kept mention) bool { return kept.rule == m.rule }) {
			continue
		}
		if len(few) == equalRules || len(few) >= rulesPerSign && m.place != few[0].place {
			return slices.DeleteFunc(few, func(kept mention) bool { return kept.place == m.place && (m.place != inName || kept.others > 0) })
		}
		few = append(few, m)
	}
	return few
}

// Suggested returns the rules about the programs that an action runs, the kinds of file that it reads or writes, and the
// folders that it writes in. What a sign stands for never depends on the session, so a repeat brings no weaker rules.
func (s *Signs) Suggested(effects *model.Effects, taskType string) (rules []*model.Rule) {
	if effects == nil || len(s.scopes.rules) == 0 {
		return nil
	}
	add := func(mentions []mention, fits func(mention, *model.Rule) bool) {
		for _, m := range mentions {
			if rule := s.scopes.rules[m.rule]; fits(m, rule) && !slices.Contains(rules, rule) && s.isOpen(m.rule, taskType) {
				rules = append(rules, rule)
			}
		}
	}
	for i := range effects.Invocations {
		s.eachOfProgram(&effects.Invocations[i], func(mentions []mention) { add(mentions, func(mention, *model.Rule) bool { return true }) })
	}
	for kind, targets := range [...][]model.Target{effects.Writes, effects.Reads} {
		for i := range targets {
			target := &targets[i]
			if target.Certainty != model.Exact || !inWorkspace(target.Path) {
				continue
			}
			for _, subject := range subjects().ofFile(target.Path) {
				add(s.bySubject[subject], fitsFile)
			}
			if kind > 0 {
				continue
			}
			for folder := range strings.SplitSeq(path.Dir(target.Path), "/") {
				for _, subject := range subjects().byFile[folder+"/"] {
					add(s.bySubject[subject], fitsFile)
				}
				if !isSourceFolder(folder) && !isCommonWord(singular(folder)) {
					add(s.byWord[singular(folder)], fitsFolder)
				}
			}
		}
	}
	return rules
}

// fitsFile leaves out a rule whose paths already say which files it is for.
func fitsFile(m mention, rule *model.Rule) bool { return len(rule.Paths) == 0 && m.place != inCommand }

// fitsFolder asks for advice that is named after the folder. The name of an enforced rule says what it forbids, not where.
func fitsFolder(m mention, rule *model.Rule) bool {
	return len(rule.Paths)+len(rule.Enforce) == 0 && m.place == inName && m.others == 0
}

func (s *Signs) eachOfProgram(call *model.Invocation, visit func([]mention)) {
	known := subjects().byProgram[call.Program]
	command := call.Program
	for _, operand := range call.Operands[:min(len(call.Operands), 2)] {
		command += "-" + operand[:min(len(operand), maxWord)]
		known = append(slices.Clip(known), subjects().byProgram[command]...)
	}
	for _, subject := range known {
		visit(s.bySubject[subject])
	}
	if len(known) > 0 || isEverydayProgram(call.Program) || isCommonWord(call.Program) {
		return
	}
	if named := s.byWord[singular(call.Program)]; len(named) > 0 {
		visit(named)
	} else {
		visit(s.byWord[commandKey(call.Program)])
	}
}

// isOpen reports whether a rule's scope leaves it open to work of which only the type is known. One that is tied to folders comes with them.
func (s *Signs) isOpen(number int32, taskType string) bool {
	globs := s.scopes.globs[number]
	return fitsType(s.scopes.rules[number], taskType) &&
		(len(globs) == 0 || slices.ContainsFunc(globs, func(g *pathScope) bool { return g.base == "" || g.base == g.pattern && isManifest(g.base) }))
}

func isManifest(name string) bool { return subjects().byFile[name] != nil }

// fitsType holds unless both the rule and the task have types, and these differ.
func fitsType(rule *model.Rule, taskType string) bool {
	return taskType == "" || len(rule.TaskTypes) == 0 ||
		slices.ContainsFunc(rule.TaskTypes, func(own string) bool { return strings.EqualFold(own, taskType) })
}
