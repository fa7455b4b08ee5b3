package skills

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A statement is a sentence, an item or a row, reduced to what survives reformatting.
type statement struct {
	// sequence holds the terms in order; set holds them sorted, each once.
	sequence, set []term
	line          int
	// figure is the largest that it gives, so that "one to three" and "1, 2 or 3" agree; 0 for none.
	figure int
	// list numbers the list or table that the statement is in; 0 for none.
	list int
	// parts are the items of a sentence that enumerates.
	parts []statement
}

// statementsOf leaves out headings and commands, which a skill may share with its sources freely.
func statementsOf(blocks []block, lex lexicon) []statement {
	var statements []statement
	for i, b := range blocks {
		if b.kind == headingBlock {
			continue
		}
		for _, s := range b.sentences() {
			if isShell(b.language) && s.text[0] != '#' {
				continue
			}
			all := words(s.text)
			whole := newStatement(lex.termsOf(all), s.line)
			if len(whole.sequence) < 2 {
				continue
			}
			whole.figure = largestFigure(all)
			if whole.list = b.list; s.text[0] == '|' {
				whole.list = -1 - i
			}
			if parts := strings.FieldsFunc(s.text, func(r rune) bool { return r == ',' || r == ';' || r == ':' }); len(parts) >= 4 {
				whole.parts = make([]statement, 0, len(parts))
				for _, part := range parts {
					whole.parts = append(whole.parts, newStatement(lex.terms(part), s.line))
				}
			}
			statements = append(statements, whole)
		}
	}
	return statements
}

func newStatement(sequence []term, line int) statement {
	set := slices.Clone(sequence)
	slices.Sort(set)
	return statement{sequence: sequence, set: slices.Compact(set), line: line}
}

// withParts adds the items of each enumeration, so that a list run into one sentence is still a list.
func withParts(statements []statement) []statement {
	count := len(statements)
	for i := range statements {
		count += len(statements[i].parts)
	}
	all := make([]statement, 0, count)
	for _, s := range statements {
		all = append(append(all, s), s.parts...)
	}
	return all
}

// A definition is a text that others might copy.
type definition struct {
	statements []statement
	terms      int
	listSizes  map[int]int
}

// A statementRef names one statement of one definition.
type statementRef struct{ definition, statement int32 }

// A copyIndex finds the definitions that a text restates. Statements are compared only when they
// share two neighbouring terms, and each such pair keeps a few statements, so the work is linear.
type copyIndex struct {
	definitions []definition
	byPair      map[uint64][]statementRef
}

const (
	maxStatementsPerPair = 6
	// passageGap is how many unrelated statements may lie between two of one passage.
	passageGap = 4
)

func (x *copyIndex) add(statements []statement) {
	if x.byPair == nil {
		x.byPair = map[uint64][]statementRef{}
	}
	d := definition{statements: statements, listSizes: map[int]int{}}
	for i, s := range statements {
		d.terms += len(s.set)
		d.listSizes[s.list]++
		here := statementRef{int32(len(x.definitions)), int32(i)}
		for j := 1; j < len(s.sequence); j++ {
			pair := pairOf(s.sequence[j-1], s.sequence[j])
			if refs := x.byPair[pair]; len(refs) < maxStatementsPerPair && !slices.Contains(refs, here) {
				x.byPair[pair] = append(refs, here)
			}
		}
	}
	x.definitions = append(x.definitions, d)
}

// A repetition is a statement of a text that repeats all or part of a statement of a definition.
type repetition struct {
	from, of int
	// whole is set when most of the original is there; otherwise it is an abridgement.
	whole bool
	// altered is set when it is the same sentence with another figure.
	altered bool
}

// An overlap is how much of a definition one passage repeats.
type overlap struct {
	definition, line int
	// terms of the definition's total are repeated, and statements of its statements mostly so.
	terms, total, statements int
	// pieces counts the statements that do the repeating, and touched those that they draw on.
	pieces, touched int
	// outline is set when half or more of one of its lists is there, however abridged.
	outline bool
	// altered is set when one of its sentences is there with another figure.
	altered bool
}

// isCopy tells a second definition from a mention or a short quotation.
func (o overlap) isCopy() bool {
	muchOfIt := o.terms >= 8 && 100*o.terms >= 30*o.total
	longPassage := o.terms >= 12 && (o.statements >= 2 && o.touched >= 3 || o.statements >= 1 && o.pieces >= 5)
	return muchOfIt || longPassage || o.outline || o.altered
}

// find returns, for each definition, the largest passage of the text that accept takes.
func (x *copyIndex) find(text []statement, accept func(overlap) bool) []overlap {
	text = withParts(text)
	repetitions := x.repetitions(text)
	var found []overlap
	for _, id := range slices.Sorted(maps.Keys(repetitions)) {
		var accepted []overlap
		for _, passage := range passages(repetitions[id]) {
			if o := x.measure(id, text, passage); accept(o) {
				accepted = append(accepted, o)
			}
		}
		if len(accepted) > 0 {
			found = append(found, slices.MaxFunc(accepted, byTerms))
		}
	}
	return found
}

func byTerms(a, b overlap) int { return cmp.Compare(a.terms, b.terms) }

func (x *copyIndex) repetitions(text []statement) map[int][]repetition {
	repetitions := map[int][]repetition{}
	lastTried := map[statementRef]int{}
	for i, s := range text {
		for j := 1; j < len(s.sequence); j++ {
			for _, p := range x.byPair[pairOf(s.sequence[j-1], s.sequence[j])] {
				if lastTried[p] == i+1 {
					continue
				}
				lastTried[p] = i + 1
				original := &x.definitions[p.definition].statements[p.statement]
				shared := countShared(s.set, original.set)
				whole := shared >= 3 && isMost(shared, len(original.set))
				if within := isMost(shared, len(s.set)); whole || within {
					altered := whole && within && s.figure > 0 && original.figure > 0 && s.figure != original.figure
					repetitions[int(p.definition)] = append(repetitions[int(p.definition)], repetition{i, int(p.statement), whole, altered})
				}
			}
		}
	}
	return repetitions
}

var numerals = strings.Fields("zero one two three four five six seven eight nine ten")

func largestFigure(words []string) (largest int) {
	for _, word := range words {
		number := slices.Index(numerals, word)
		if word[0] <= '9' { // Each failure of Atoi allocates an error.
			number, _ = strconv.Atoi(word)
		}
		largest = max(largest, number)
	}
	return largest
}

// passages groups the repetitions that stand close together. Whole statements also count as one
// passage however far they are scattered.
func passages(repetitions []repetition) [][]repetition {
	var groups [][]repetition
	start := 0
	for i := 1; i <= len(repetitions); i++ {
		if i == len(repetitions) || repetitions[i].from-repetitions[i-1].from > passageGap+1 {
			groups = append(groups, repetitions[start:i])
			start = i
		}
	}
	if len(groups) > 1 {
		if whole := slices.DeleteFunc(slices.Clone(repetitions), func(e repetition) bool { return !e.whole }); len(whole) > 1 {
			groups = append(groups, whole)
		}
	}
	return groups
}

func (x *copyIndex) measure(id int, text []statement, passage []repetition) overlap {
	d := x.definitions[id]
	o := overlap{definition: id, line: text[passage[0].from].line, total: d.terms}
	repeated := map[int]map[term]bool{}
	for i, e := range passage {
		o.altered = o.altered || e.altered
		if repeated[e.of] == nil {
			repeated[e.of] = map[term]bool{}
		}
		for _, t := range d.statements[e.of].set {
			if _, shared := slices.BinarySearch(text[e.from].set, t); shared {
				repeated[e.of][t] = true
			}
		}
		if i == 0 || e.from != passage[i-1].from {
			o.pieces++
		}
	}
	o.touched = len(repeated)
	items := map[int]int{}
	for of, terms := range repeated {
		original := d.statements[of]
		o.terms += len(terms)
		if len(terms) >= 3 && isMost(len(terms), len(original.set)) {
			o.statements++
		}
		items[original.list]++
	}
	for list, n := range items {
		o.outline = o.outline || list != 0 && min(n, o.pieces) >= 3 && 2*n >= d.listSizes[list]
	}
	return o
}

func isMost(part, whole int) bool { return 5*part >= 3*whole }

// countShared counts the values that two sorted sets have in common.
func countShared[T cmp.Ordered](a, b []T) int {
	if len(a) > len(b) {
		a, b = b, a
	}
	shared := 0
	for _, value := range a {
		i, found := slices.BinarySearch(b, value)
		if b = b[i:]; found {
			shared++
		}
	}
	return shared
}
