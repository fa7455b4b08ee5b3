package skills

import (
	"slices"
	"sort"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// A document may hold several routines, and a reader follows only one. So a pass serves the first
// guarded command after it, and a later one only if the document's layout makes that a further step.

// A place orders the sentences of a document: by line, and then within it. It is 0 for none.
type place int

// lineEnd is the index of the last sentence that a line has room for.
const lineEnd = 1<<10 - 1

func placeOf(line, sentence int) place { return place(line*(lineEnd+1) + min(sentence, lineEnd)) }

// An origin is the place in a document that leads to a run of a check. Copies of the run share it.
type origin struct {
	document *textFile
	place    place
	// usedAt is that of the first guarded command that the pass has served, and options are that command's.
	usedAt  place
	options string
}

// A part is a heading, a sentence, or a comment in a fence, with what its section has said up to there.
type part struct {
	place place
	// section indexes the heading that the part stands under, or is, and parent that of a heading's own section.
	section, parent, level int
	// These are the latest sentences that open a case ("For a long post:"), that speak of a shortcut, that send
	// the reader back to the check, and that do anything but go on from the last step.
	caseAt, shortcutAt, recallAt, asideAt place
	// retryAt is the latest that tries a command again after a mishap.
	retryAt place
	// shortcutTitleAt is that of the nearest enclosing heading that names a shortcut.
	shortcutTitleAt place
	// A step's heading says that it is one. A numbered heading may as well open an alternative.
	step, numbered bool
	// sequence indexes the section that holds the numbered headings.
	sequence int
	// common is set where the text says that what follows comes before everything else.
	common bool
	// aboutChecking is set when the section's heading says that it checks or prepares.
	aboutChecking bool
}

// follows reports whether two parts stand under headings that are numbered together.
func (p part) follows(other part) bool {
	return p.numbered && other.numbered && p.sequence == other.sequence
}

// parts are in order of place. The first stands for the text before any heading.
type parts []part

func (all parts) at(at place) part {
	return all[max(sort.Search(len(all), func(i int) bool { return all[i].place > at })-1, 0)]
}

// partsOf reads a document's layout on first use, since few skills have a guarded command.
func (w *commandWalk) partsOf(document *textFile) parts {
	if all, known := w.layouts[document]; known {
		return all
	}
	all := parts{{}}
	for _, b := range document.blocks {
		if !w.spend(lineCost + proseCost(b.text)/2) {
			break
		}
		if b.kind == headingBlock {
			all = append(all, all.heading(b))
			continue
		}
		for _, s := range b.sentences() {
			if b.kind == proseBlock || strings.HasPrefix(s.text, "#") {
				all = append(all, w.extend(all[len(all)-1], s, b))
			}
		}
	}
	w.layouts[document] = all
	return all
}

func (all parts) heading(b block) part {
	parent := all[len(all)-1].section
	for all[parent].level >= b.level {
		parent = all[parent].parent
	}
	said, outer := tokenize(b.text), all[parent]
	p := part{place: placeOf(b.line, 0), section: len(all), parent: parent, level: b.level, shortcutTitleAt: outer.shortcutTitleAt}
	p.aboutChecking = outer.aboutChecking || checkingLabels.in(said)
	p.step = outer.step || stepLabels.starts(said)
	p.numbered = p.step || outer.numbered || optionLabels.starts(said) || said.at(0) != "" && strings.Trim(said[0], "0123456789") == ""
	if p.sequence = parent; outer.numbered {
		p.sequence = outer.sequence
	}
	if p.common = outer.common || commonLabels.in(said); shortcuts.in(said) && !overviews.in(said) {
		p.shortcutTitleAt = p.place
	}
	return p
}

func (w *commandWalk) extend(p part, s sentence, b block) part {
	said := tokenize(withoutSpans(s.text))
	p.place, p.common = placeOf(s.line, s.index), p.common || commonLabels.in(said)
	isBold := strings.HasPrefix(s.text, "**") && strings.HasSuffix(strings.TrimRight(s.text, ":"), "**")
	switch isLabel := b.kind == codeBlock || s.text[0] == '|' || s.text[0] == '<' || !b.ordered && (isBold || b.list > 0 && s.line == b.line); {
	case w.recalls(s.text, said):
		p.recallAt = p.place
	case sequels.starts(said), said.at(0) == "also", stepLabels.starts(said), earlier.starts(said) && succeeds.in(said):
	case shortcuts.in(said), sufficing.in(said):
		p.shortcutAt = p.place
	case retries.in(said) && mishaps.in(said):
		p.retryAt = p.place
	case retries.in(said), earlier.starts(said) && approvals.in(said):
	case isLabel || caseOpeners.starts(said):
		p.caseAt = p.place
	case !b.ordered, strings.HasPrefix(s.text, "**"):
		p.asideAt = p.place
	}
	return p
}

// recalls matches "run the citation check again" and "repeat the steps above".
func (w *commandWalk) recalls(text string, said tokens) bool {
	if negators.in(said) || sufficing.in(said) || optionally.in(said) {
		return false
	}
	if repeats.in(said) || strings.Contains(text, "](#") {
		return true
	}
	said = said.without("above")
	for i := range said {
		t, n := w.targets.match(said[i:])
		if n == 0 || t.check == "" && !isCheckNoun(t.words[0]) {
			continue
		}
		m := mention{t, said[max(i-contextTokens, 0):i], said[i+n : min(i+n+contextTokens, len(said))]}
		_, ordered := m.governedBy(runVerbs, isRunOf)
		_, awaited := m.governedBy(earlier, isRunOf)
		_, needed := m.governedBy(needs, isRunOf)
		if ordered || needed && !hasException(said) || awaited && succeeds.starts(m.predicate()) || isCheckVerb(said[i]) && isOrder(m.before) {
			return true
		}
	}
	return false
}

// withoutSpans leaves the words of a sentence that are not code.
func withoutSpans(text string) string {
	var prose strings.Builder
	for {
		start := strings.IndexByte(text, '`')
		if start < 0 {
			return prose.String() + text
		}
		_, end := codeSpanAt(text, start)
		prose.WriteString(text[:start] + " ")
		text = text[end:]
	}
}

// serves reports whether a pass belongs to the routine of the guarded command that the walk has reached.
func (w *commandWalk) serves(o *origin, options string) bool {
	if o == nil || w.placeIn[o.document] <= max(o.place, o.usedAt) {
		return true
	}
	all := w.partsOf(o.document)
	here, check, use := all.at(w.placeIn[o.document]), all.at(o.place), all.at(max(o.place, o.usedAt))
	since := max(o.place, o.usedAt)
	// whole is set when the check's own section is a routine, with a guarded command of its own.
	whole := o.usedAt > 0 && check.section == use.section
	switch {
	case here.recallAt > since, here.retryAt > max(since, here.caseAt, here.shortcutAt, here.shortcutTitleAt):
		return true
	case whole && o.document != w.document:
		return false
	case here.section == use.section:
		// The very same command again, in other words, is for another occasion.
		isOtherCase := here.caseAt > since || here.asideAt > since && options == o.options
		return o.usedAt == 0 || here.shortcutAt <= since && (!isOtherCase || check.caseAt < use.caseAt)
	case check.common && !whole:
		return true
	case o.usedAt == 0:
		return here.shortcutTitleAt <= since || here.follows(check)
	case max(here.shortcutTitleAt, here.shortcutAt) > since:
		return false
	case whole:
		return here.step && use.step && here.follows(use)
	}
	// What is left is a check in a section of its own, and a second way to take the step after it.
	if here.numbered && use.numbered {
		return here.follows(use)
	}
	return options != o.options || all.enclosing(use.section, here.section) >= check.section
}

// isDistant reports whether a pass that serves comes from another section, and nothing in the layout says that a reader starts there.
func (w *commandWalk) isDistant(o *origin) bool {
	if o == nil || w.placeIn[o.document] == o.place {
		return false
	}
	all := w.partsOf(o.document)
	here, check := all.at(w.placeIn[o.document]), all.at(o.place)
	inOrder := check.common || here.follows(check) && o.usedAt == 0 || here.recallAt > o.place || all.enclosing(check.section, here.section) == check.section
	return !inOrder && (!check.aboutChecking || o.usedAt > 0 && all.at(o.usedAt).section != here.section)
}

// enclosing returns the innermost section that holds two others.
func (all parts) enclosing(a, b int) int {
	for a != b {
		a, b = min(a, b), all[max(a, b)].parent
	}
	return a
}

// underShortcutTitle reports whether the walk has reached a section that is named as a shortcut.
func (w *commandWalk) underShortcutTitle() bool {
	return w.document != nil && w.partsOf(w.document).at(w.placeIn[w.document]).shortcutTitleAt > 0
}

// use marks the passes that have served a guarded command. A rehearsal leaves them for the real one.
func (w *commandWalk) use(runs []checkRun, options string) {
	if model.ContainsAny(options, "dry", "preview", "draft") {
		return
	}
	for _, run := range runs {
		if o := run.origin; o != nil && o.usedAt == 0 {
			o.usedAt, o.options = w.placeIn[o.document], options
		}
	}
}

// linkedHere returns the passes of another document as those of the line that links to it.
func (w *commandWalk) linkedHere(runs []checkRun) []checkRun {
	runs = slices.Clone(runs)
	for i, run := range runs {
		if runs[i].origin = w.originHere(); run.origin != nil && run.origin.usedAt > 0 {
			runs[i].origin.usedAt, runs[i].origin.options = runs[i].origin.place, run.origin.options
		}
	}
	return runs
}

func (w *commandWalk) originHere() *origin {
	if w.document == nil {
		return nil
	}
	return &origin{document: w.document, place: w.placeIn[w.document]}
}

func optionsOf(inv *model.Invocation) string {
	var names []string
	for _, flag := range inv.Flags {
		if names = append(names, flag.Name); !model.ContainsAny(flag.Value, "/", ".", placeholderMark) { // Such a value may be the subject.
			names = append(names, flag.Value)
		}
	}
	return strings.Join(slices.DeleteFunc(names, func(name string) bool { return name == "" }), " ")
}
