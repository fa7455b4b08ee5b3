package shell

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/charter-governance/charter/server/model"
)

// word is one argument after expansion.
type word struct {
	// text spells what is unknown as the script does: "$HOST/api".
	text string
	// glob is set when text stands for the files that it matches.
	glob bool
	// open is nil when the value is known.
	open *unresolved
	span model.Span
}

type unresolved struct {
	// guesses are globs, perhaps with holes, over the values that the command suggests.
	guesses, except []string
	// sure is set when the word stands for every file that the guesses match, as find's {} does.
	sure bool
	// status is set when the value is an exit status.
	status *outcome
}

var anything = &unresolved{guesses: []string{hole}}

func unknown(spelling string) word { return word{text: spelling, open: anything} }

func guessed(spelling string, guesses, except []string) word {
	if len(guesses) == 0 {
		return unknown(spelling)
	}
	return word{text: spelling, open: &unresolved{guesses: guesses, except: except}}
}

// anyOf returns a word that is one of several.
func anyOf(spelling string, words ...word) word {
	if len(words) == 1 {
		return words[0]
	}
	var guesses []string
	for _, w := range words {
		guesses = append(guesses, w.values()...)
	}
	slices.Sort(guesses)
	return guessed(spelling, slices.Compact(guesses), nil)
}

func literals(texts []string) []word {
	words := make([]word, len(texts))
	for i, text := range texts {
		words[i].text = text
	}
	return words
}

func (w word) values() []string {
	if w.open != nil {
		return w.open.guesses
	}
	return []string{w.text}
}

// mapped applies a change to the word's value, or to each guess at it.
func (w word) mapped(change func(string) string) word {
	if w.open == nil {
		w.text = change(w.text)
		return w
	}
	open := unresolved{sure: w.open.sure, except: w.open.except, guesses: make([]string, len(w.open.guesses))}
	for i, guess := range w.open.guesses {
		open.guesses[i] = change(guess)
	}
	w.open = &open
	return w
}

// from drops a known prefix of n bytes, such as "--output=".
func (w word) from(n int) word {
	prefix := w.text[:n]
	if w.open != nil {
		w = w.mapped(func(guess string) string { return strings.TrimPrefix(guess, prefix) })
	}
	w.text = w.text[n:]
	return w
}

func (a *analyzer) concat(x, y word) word {
	if x.text == "" && x.open == nil {
		y.span = cover(x.span, y.span)
		return y
	}
	if (y.text == "" && y.open == nil) || !a.spend(wordCost/4+len(x.text)+len(y.text)) {
		return x
	}
	joined := word{text: x.text + y.text, glob: x.glob || y.glob, span: cover(x.span, y.span)}
	if x.open == nil && y.open == nil {
		return joined
	}
	joined.open = &unresolved{sure: (x.open == nil || x.open.sure) && (y.open == nil || y.open.sure)}
	heads, tails := x.values(), y.values()
	if len(heads) > 1 && len(tails) > 1 && len(heads)*len(tails) > MaxExpansion {
		tails = anything.guesses
	}
	if x.open != nil {
		joined.open.except = x.open.except
	}
	for _, head := range heads {
		for _, tail := range tails {
			if !a.spend(wordCost/2 + len(head) + len(tail)) {
				return x
			}
			joined.open.guesses = append(joined.open.guesses, head+tail)
		}
	}
	return joined
}

func (a *analyzer) joinWords(words []word, separator string) word {
	switch len(words) {
	case 0:
		return word{}
	case 1:
		return words[0]
	}
	const many = 16
	if len(words) > many && !slices.ContainsFunc(words, func(w word) bool { return w.open != nil && (len(w.open.guesses) != 1 || w.open.except != nil) }) {
		return a.joinSingles(words, separator)
	}
	half := len(words) / 2
	return a.concat(a.concat(a.joinWords(words[:half], separator), word{text: separator}), a.joinWords(words[half:], separator))
}

// joinSingles joins words that have one value each, such as the parts of a long heredoc, and copies each only once.
func (a *analyzer) joinSingles(words []word, separator string) (joined word) {
	if !a.spend(sizeOf(words)) {
		return joined
	}
	texts, values := make([]string, len(words)), make([]string, len(words))
	known, sure := true, true
	for i, w := range words {
		texts[i], values[i] = w.text, w.text
		if w.open != nil {
			values[i], known, sure = w.open.guesses[0], false, sure && w.open.sure
		}
		joined.glob, joined.span = joined.glob || w.glob, cover(joined.span, w.span)
	}
	if joined.text = strings.Join(texts, separator); !known && a.spend(len(joined.text)) {
		joined.open = &unresolved{guesses: []string{strings.Join(values, separator)}, sure: sure}
	}
	return joined
}

// fields expands the words of a command.
func (a *analyzer) fields(words []*syntax.Word, f frame) []word {
	if !a.spend(len(words) * wordCost / 2) {
		return nil
	}
	fields := make([]word, 0, len(words))
	for _, w := range words {
		if lit, ok := w.Parts[0].(*syntax.Lit); ok && len(w.Parts) == 1 && a.spend(len(lit.Value)/4) && !strings.ContainsAny(lit.Value, `\{*?[`) {
			fields = append(fields, word{text: lit.Value, span: a.span(lit)})
			continue
		}
		first := len(fields)
		for _, alternative := range a.braces(w) {
			e := expansion{analyzer: a, frame: f, done: fields}
			e.parts(alternative.Parts, unquoted)
			e.endField()
			fields = e.done
		}
		for i := first; i < len(fields); i++ {
			fields[i].span = cover(fields[i].span, a.span(w))
		}
	}
	return fields
}

// value expands a word that is neither split nor matched against files, as in an assignment.
func (a *analyzer) value(w *syntax.Word, f frame) word {
	value, _ := a.valueAndStatus(w, f)
	return value
}

func (a *analyzer) valueAndStatus(w *syntax.Word, f frame) (word, *outcome) {
	if w == nil || len(w.Parts) == 0 {
		return word{}, nil
	}
	e := expansion{analyzer: a, frame: f, whole: true}
	e.parts(w.Parts, unquoted)
	value := e.word()
	value.span = a.span(w)
	return value, e.status
}

// braces expands {a,b} and {1..3}, unless there would be too many words.
func (a *analyzer) braces(w *syntax.Word) []*syntax.Word {
	if a.TooLarge {
		return nil
	}
	opened, cuts, length := 0, 0, 0
	for _, part := range w.Parts {
		if lit, ok := part.(*syntax.Lit); ok {
			opened += strings.Count(lit.Value, "{")
			cuts += strings.Count(lit.Value, ",") + strings.Count(lit.Value, "..")
			length += len(lit.Value)
		}
	}
	split := &syntax.Word{Parts: w.Parts}
	if opened == 0 || opened > MaxNesting || !a.spend(length+2*wordCost*(opened+cuts)) || !syntax.SplitBraces(split) {
		return []*syntax.Word{w}
	}
	count := countBraces(split)
	if count > MaxExpansion || !a.spend(count*(length+wordCost*(1+opened)*len(split.Parts)/2)) {
		return []*syntax.Word{split}
	}
	return expand.Braces(split) //nolint:staticcheck // The count is bounded above.
}

func countBraces(w *syntax.Word) int {
	count := 1
	for _, part := range w.Parts {
		brace, ok := part.(*syntax.BraceExp)
		if !ok {
			continue
		}
		n := 0
		for _, elem := range brace.Elems {
			n += countBraces(elem)
		}
		if brace.Sequence {
			n = 58 // From A to z.
			if from, err := strconv.ParseFloat(brace.Elems[0].Lit(), 64); err == nil {
				to, _ := strconv.ParseFloat(brace.Elems[1].Lit(), 64)
				if n = MaxExpansion + 1; max(from, to, -from, -to) < 1e9 {
					n = int(max(to-from, from-to)) + 1
				}
			}
		}
		count = min(count*n, MaxExpansion+1)
	}
	return count
}

// quoting is the characters that a backslash escapes; empty means any.
type quoting string

const (
	unquoted  quoting = ""
	inQuotes  quoting = "$`\"\\"
	inHeredoc quoting = "$`\\"
)

// expansion builds the fields of one word.
type expansion struct {
	*analyzer
	frame frame
	// whole turns off splitting and globbing.
	whole   bool
	done    []word
	current []word
	// status is how the last substitution ended.
	status *outcome
}

func (e *expansion) word() word { return e.joinWords(e.current, "") }

func (e *expansion) endField() {
	if len(e.current) > 0 && e.spend(2*wordCost) {
		e.done = append(e.done, e.word())
	}
	e.current = e.current[:0]
}

func (e *expansion) parts(parts []syntax.WordPart, q quoting) {
	for _, part := range parts {
		if !e.spend(2 * wordCost) {
			return
		}
		switch part := part.(type) {
		case *syntax.Lit:
			e.spend(len(part.Value))
			e.current = append(e.current, word{text: unescape(part.Value, q), glob: q == unquoted && !e.whole && hasGlob(part.Value) && !strings.Contains(part.Value, `\*`)})
		case *syntax.SglQuoted:
			text := part.Value
			if part.Dollar && e.spend(4*len(text)) {
				text = decodeEscapes(text)
			}
			e.current = append(e.current, word{text: text})
		case *syntax.DblQuoted:
			if len(part.Parts) == 0 {
				e.current = append(e.current, word{})
			}
			e.parts(part.Parts, inQuotes)
		case *syntax.ParamExp:
			e.insert(e.parameter(part, e.frame), q)
		case *syntax.CmdSubst:
			e.substitute(part, q)
		case *syntax.ProcSubst:
			e.process, _ = e.capture(part.Stmts, e.frame)
			e.current = append(e.current, word{text: processFile})
		case *syntax.ExtGlob:
			if e.spend(len(part.Pattern.Value) + wordCost*strings.Count(part.Pattern.Value, "|")) {
				e.current = append(e.current, extendedGlob(part, e.spelling(part)))
			}
		case *syntax.BraceExp:
			e.current = append(e.current, e.manyBraces(part))
		default:
			e.substitutions(part, e.frame)
			e.current = append(e.current, unknown(e.spelling(part)))
		}
	}
}

func (e *expansion) manyBraces(brace *syntax.BraceExp) word {
	if brace.Sequence {
		return unknown("{..}")
	}
	options := make([]word, len(brace.Elems))
	for i, elem := range brace.Elems {
		inner := expansion{analyzer: e.analyzer, frame: e.frame, whole: true}
		inner.parts(elem.Parts, unquoted)
		options[i] = inner.word()
	}
	return anyOf("{,}", options...)
}

func extendedGlob(glob *syntax.ExtGlob, spelling string) word {
	options := strings.Split(glob.Pattern.Value, "|")
	if glob.Op == syntax.GlobExcept {
		return guessed(spelling, []string{"*"}, options)
	}
	return guessed(spelling, options, nil)
}

func (e *expansion) substitute(part *syntax.CmdSubst, q quoting) {
	output, status := e.capture(part.Stmts, e.frame)
	e.status = &status
	if output.partial || len(output.pieces) == 0 {
		e.insert([]word{anyOf(e.spelling(part), e.items(output, e.spelling(part), " \t\n")...)}, q)
		return
	}
	value := e.joinWords(output.pieces, "").mapped(func(text string) string { return strings.TrimRight(text, "\n") })
	if value.open != nil {
		value.text = strings.TrimRight(value.text, "\n")
	}
	value.span = model.Span{}
	e.insert([]word{value}, q)
}

// insert adds the values of an expansion: several for "$@" or an array.
func (e *expansion) insert(values []word, q quoting) {
	for i, value := range values {
		if !e.spend(wordCost + value.size()) {
			return
		}
		switch {
		case i > 0 && e.whole:
			e.current = append(e.current, word{text: " "})
		case i > 0:
			e.endField()
		}
		if q != unquoted || e.whole {
			e.current = append(e.current, value)
		} else {
			e.split(value)
		}
	}
}

func (e *expansion) split(value word) {
	if value.open != nil {
		if slices.ContainsFunc(value.open.guesses, func(guess string) bool { return strings.ContainsAny(guess, " \t\n") }) {
			if !e.spend(8 * value.size()) {
				return
			}
			value = guessed(value.text, strings.Fields(strings.Join(value.open.guesses, " ")), value.open.except)
		}
		e.current = append(e.current, value)
		return
	}
	for text := value.text; text != "" && !e.TooLarge; {
		end := strings.IndexAny(text, " \t\n")
		if end == 0 {
			e.endField()
			text = text[1:]
			continue
		}
		if end < 0 {
			end = len(text)
		}
		e.current = append(e.current, word{text: text[:end], glob: hasGlob(text[:end]), span: value.span})
		text = text[end:]
	}
}

func unescape(text string, q quoting) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	out := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && (q == unquoted || strings.IndexByte(string(q), text[i+1]) >= 0) {
			i++
		}
		out = append(out, text[i])
	}
	return string(out)
}

// decodeEscapes reads \n, \x2d and kin, as $'...' and printf do.
func decodeEscapes(text string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	decoded, _, err := expand.Format(&expand.Config{}, text, nil)
	if err != nil {
		return text
	}
	return strings.ReplaceAll(decoded, hole, "\n")
}
