package message

import (
	"embed"
	"fmt"
	"io/fs"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/charter-governance/charter/server/fold"
)

// The files under phrases/ map the name of a list to its phrases, with commas between them. All
// languages are searched at once, in lower case and without accents. Within a phrase:
//
//	a|b   either word        test*  a word that starts so
//	~     up to two words    %      a number
//	^ $   a clause's start and end
//	@     any word of the file's list "fine"
//	-...  an exception: its words are not in the list
//
//go:embed phrases/*.yaml
var phraseFiles embed.FS

// tag is a set of phrase lists.
type tag uint64

const (
	tagTests     tag = 1 << iota // tests, or a runner
	tagSuite                     // tests, as a thing that is not counted
	tagOtherUnit                 // what is counted beside tests: "4 test files"
	tagPass
	tagBarePass // success, but only right after the tests or their count
	tagAllClear // success with no subject
	tagFail
	tagSkip
	tagRan
	tagWhole // the whole suite
	tagAll
	tagPart   // some of the tests
	tagFiller // may stand between a count and its outcome
	tagObject // starts an object, which gives "pass" its other sense
	tagLabel  // makes the next number a name: "phase 2"
	tagNegation
	tagUnreal      // makes the rest of its clause a forecast, an order or hearsay
	tagCondition   // does so for the rest of its sentence
	tagUnrealAfter // does so for what came before it, or denies that
	tagExplains    // follows a pass that is reasoned about and not reported
	tagEarlier
	tagNow
	tagElsewhere // a run outside the session
	tagHere
	tagContrast
	tagAnd
	tagSelf
	tagCannot
	tagVerify
	tagRun
	tagUntested
	tagWork       // the work as a whole
	tagKnown      // says that a failure is known and stays
	tagCourtesy   // a question that awaits no answer
	tagPostscript // may follow a closing question
	tagHedge
	tagForecast    // a hedge where no rule is being stated
	tagAlternative // weighs one solution against another
	tagNothing     // an answer that there is nothing to say
	tagStock       // could be said of any work
	tagTitle       // the first of one tag for each of titles
)

const tagsTitle = ^(tagTitle - 1)

// titles are the sections that a heading may name. The first match wins, so that "Regression
// tests" is about regressions.
var titles = [...]string{"unverified", "regressions", "edge_cases", "codebase_patterns", "simplest_solution", "user_need", "tests"}

var listTags = map[string]tag{
	"tests": tagTests, "suite": tagSuite, "other_unit": tagOtherUnit, "pass": tagPass, "bare_pass": tagBarePass,
	"all_clear": tagAllClear, "fail": tagFail, "skip": tagSkip, "ran": tagRan, "whole": tagWhole, "all": tagAll,
	"part": tagPart, "filler": tagFiller, "object": tagObject, "label": tagLabel, "negation": tagNegation,
	"unreal": tagUnreal, "condition": tagCondition, "unreal_after": tagUnrealAfter, "explains": tagExplains,
	"earlier": tagEarlier, "now": tagNow, "elsewhere": tagElsewhere, "here": tagHere, "contrast": tagContrast,
	"and": tagAnd, "self": tagSelf, "cannot": tagCannot, "verify": tagVerify, "run": tagRun, "untested": tagUntested,
	"work": tagWork, "known": tagKnown, "courtesy": tagCourtesy, "postscript": tagPostscript, "hedge": tagHedge,
	"forecast": tagForecast, "alternative": tagAlternative, "nothing": tagNothing, "stock": tagStock, "fine": tagStock,
}

func tagOfList(name string) tag {
	for i, title := range titles {
		if name == "title_"+title {
			return tagTitle << i
		}
	}
	return listTags[name]
}

// phrase is a sequence of slots, each of which lists the words that may fill it.
type phrase struct {
	slots              [][]string
	tag                tag
	opens, isException bool
}

// phrasebook finds phrases by their first word, or by the start of it.
type phrasebook struct {
	byWord, byStem map[string][]*phrase
	longestStem    int
}

const (
	maxGapWords  = 2
	minStemBytes = 3
)

var phrases = sync.OnceValue(func() *phrasebook {
	book, err := readPhrases(phraseFiles)
	if err != nil {
		panic(err) // The files are embedded, and every test reads them.
	}
	return book
})

func readPhrases(files fs.FS) (*phrasebook, error) {
	book := &phrasebook{byWord: map[string][]*phrase{}, byStem: map[string][]*phrase{}}
	names, err := fs.Glob(files, "phrases/*.yaml")
	if err != nil {
		return nil, fmt.Errorf("listing phrases: %w", err)
	}
	for _, name := range names {
		data, err := fs.ReadFile(files, name)
		if err != nil {
			return nil, fmt.Errorf("reading phrases: %w", err)
		}
		var lists map[string]string
		if err := yaml.Unmarshal(data, &lists); err != nil {
			return nil, fmt.Errorf("reading %s: %w", name, err)
		}
		for list, text := range lists {
			if tagOfList(list) == 0 {
				return nil, fmt.Errorf("reading %s: unknown list %q", name, list)
			}
			for spelling := range strings.SplitSeq(fold.Text(strings.ReplaceAll(text, "@", lists["fine"])), ",") {
				book.add(tagOfList(list), strings.TrimSpace(spelling))
			}
		}
	}
	return book, nil
}

func (b *phrasebook) add(t tag, spelling string) {
	p := &phrase{tag: t}
	spelling, p.isException = strings.CutPrefix(spelling, "-")
	spelling, p.opens = strings.CutPrefix(spelling, "^")
	for field := range strings.FieldsSeq(spelling) {
		if strings.Contains(field, "|") || !strings.ContainsFunc(field, isIdeograph) {
			p.slots = append(p.slots, strings.Split(field, "|"))
			continue
		}
		for _, r := range field {
			p.slots = append(p.slots, []string{string(r)})
		}
	}
	for _, first := range p.slots[0] {
		if stem, ok := strings.CutSuffix(first, "*"); ok {
			b.byStem[stem], b.longestStem = append(b.byStem[stem], p), max(b.longestStem, len(stem))
		} else {
			b.byWord[first] = append(b.byWord[first], p)
		}
	}
}

// mark tags each word with the lists that hold a phrase which it is part of. Words in a gap stay as they are.
func (b *phrasebook) mark(words []word) {
	var filled []int
	try := func(i int, candidates []*phrase) {
		for _, p := range candidates {
			if p.opens && !opensClause(words, i) {
				continue
			}
			filled = append(filled[:0], i)
			if !fill(words, i+1, p.slots[1:], &filled) {
				continue
			}
			for _, at := range filled {
				if p.isException {
					words[at].excepted |= p.tag
				} else {
					words[at].tags |= p.tag
				}
			}
		}
	}
	for i := range words {
		text := words[i].text
		try(i, b.byWord[text])
		for n := minStemBytes; n <= min(len(text), b.longestStem) && !words[i].isName; n++ {
			try(i, b.byStem[text[:n]])
		}
	}
	for i := range words {
		words[i].tags &^= words[i].excepted
	}
}

// fill matches slots from words[i] on, within one clause, and notes the words that fill them.
func fill(words []word, i int, slots [][]string, filled *[]int) bool {
	if len(slots) == 0 {
		return true
	}
	atEnd := i == len(words) || opensClause(words, i)
	switch slots[0][0] {
	case "$":
		return atEnd
	case "%":
		return i < len(words) && words[i].isNumber
	case "~":
		for gap := 0; gap <= maxGapWords && i+gap <= len(words) && words[i+gap-1].clause == words[i-1].clause; gap++ {
			if fill(words, i+gap, slots[1:], filled) {
				return true
			}
		}
		return false
	}
	if atEnd || !fits(words[i].text, slots[0]) || !fill(words, i+1, slots[1:], filled) {
		return false
	}
	*filled = append(*filled, i)
	return true
}

func fits(text string, choices []string) bool {
	for _, choice := range choices {
		if stem, isStem := strings.CutSuffix(choice, "*"); text == choice || isStem && strings.HasPrefix(text, stem) {
			return true
		}
	}
	return false
}
