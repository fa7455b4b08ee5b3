package shell

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/charter-governance/charter/server/glob"
)

// In a command line every branch counts. A script on disk often serves many purposes, and its
// arguments choose one, so there a branch is left out when known values rule it out.

// truth holds the ways in which a test may come out.
type truth struct{ yes, no bool }

var undecided = truth{true, true}

func (t truth) not() truth { return truth{t.no, t.yes} }

// narrow takes from an outcome the ways that the test rules out.
func (t truth) narrow(o outcome) outcome {
	if !t.yes {
		o.ok = route{}
	}
	if !t.no {
		o.failed = route{}
	}
	return o
}

// choices returns every value that a word may have, or nil if they are not known.
func choices(w word) []string {
	if w.open != nil && slices.ContainsFunc(w.open.guesses, func(guess string) bool { return strings.Contains(guess, hole) || hasGlob(guess) }) {
		return nil
	}
	return w.values()
}

func (a *analyzer) decide(w word, holds func(string) bool) (t truth) {
	values := choices(w)
	if len(values) == 0 || !a.spend(w.size()) {
		return undecided
	}
	for _, value := range values {
		result := holds(value)
		t.yes, t.no = t.yes || result, t.no || !result
	}
	return t
}

func (a *analyzer) matches(w, pattern word) truth {
	if pattern.text == "*" {
		return truth{yes: true}
	}
	if pattern.open != nil || strings.ContainsAny(pattern.text, `[\`) || !a.spend(w.size()*len(pattern.text)) {
		return undecided
	}
	return a.decide(w, func(value string) bool { return glob.MatchWildcards(pattern.text, value) })
}

// orderings gives the results of cmp.Compare under which each numeric test holds.
var orderings = map[string][]int{"-eq": {0}, "-ne": {-1, 1}, "-lt": {-1}, "-le": {-1, 0}, "-gt": {1}, "-ge": {0, 1}}

// decideTest decides the words of test or [.
func (a *analyzer) decideTest(words []word) truth {
	filled := func(value string) bool { return value != "" }
	switch n := len(words); {
	case n > 1 && n <= 4 && words[0].text == "!":
		return a.decideTest(words[1:]).not()
	case n == 1:
		return a.decide(words[0], filled)
	case n == 2 && words[0].text == "-n":
		return a.decide(words[1], filled)
	case n == 2 && words[0].text == "-z":
		return a.decide(words[1], filled).not()
	case n != 3 || words[2].open != nil:
	case listed("= ==", words[1].text):
		return a.decide(words[0], func(value string) bool { return value == words[2].text })
	case words[1].text == "!=":
		return a.decide(words[0], func(value string) bool { return value != words[2].text })
	case orderings[words[1].text] != nil && words[0].open == nil && isDigits(words[0].text) && isDigits(words[2].text):
		x, _ := strconv.Atoi(words[0].text)
		y, _ := strconv.Atoi(words[2].text)
		holds := slices.Contains(orderings[words[1].text], cmp.Compare(x, y))
		return truth{holds, !holds}
	}
	return undecided
}

// decideExpression follows the inside of [[ ]], and decides it.
func (a *analyzer) decideExpression(test syntax.TestExpr, f frame) truth {
	switch test := test.(type) {
	case *syntax.Word:
		return a.decideTest([]word{a.value(test, f)})
	case *syntax.ParenTest:
		return a.decideExpression(test.X, f)
	case *syntax.UnaryTest:
		if operand, ok := test.X.(*syntax.Word); ok {
			return a.decideTest([]word{{text: test.Op.String()}, a.value(operand, f)})
		}
		return a.decideExpression(test.X, f).not()
	case *syntax.BinaryTest:
		left, isWord := test.X.(*syntax.Word)
		right, bothWords := test.Y.(*syntax.Word)
		switch op := test.Op.String(); {
		case op == "&&" || op == "||":
			x, y := a.decideExpression(test.X, f), a.decideExpression(test.Y, f)
			if op == "&&" {
				return truth{x.yes && y.yes, x.no || y.no}
			}
			return truth{x.yes || y.yes, x.no && y.no}
		case !isWord || !bothWords:
		case listed("= ==", op):
			return a.matches(a.value(left, f), a.value(right, f))
		case op == "!=":
			return a.matches(a.value(left, f), a.value(right, f)).not()
		default:
			return a.decideTest([]word{a.value(left, f), {text: op}, a.value(right, f)})
		}
	}
	return undecided
}

// fileCondition is condition for a statement of a file.
func (a *analyzer) fileCondition(cmd syntax.Command, here route, f frame) outcome {
	if test, ok := cmd.(*syntax.TestClause); ok {
		return a.decideExpression(test.X, f).narrow(outcome{here, here})
	}
	// Arithmetic may change any variable that it names.
	syntax.Walk(cmd, func(node syntax.Node) bool {
		if name, ok := node.(*syntax.Lit); ok && a.lookup(name.Value) != nil {
			a.set(variable{name: name.Value, values: []word{unknown("$" + name.Value)}})
		}
		return !a.TooLarge
	})
	return a.condition(cmd, here, f)
}

// fileCase is caseClause for a statement of a file.
func (a *analyzer) fileCase(cmd *syntax.CaseClause, here route, f frame) outcome {
	subject := a.value(cmd.Word, f)
	var out outcome
	mark, cwd, taken, settled, fallsThrough := len(a.vars), "", 0, false, false
	for _, item := range cmd.Items {
		fits := truth{no: true}
		for _, pattern := range item.Patterns {
			one := a.matches(subject, a.value(pattern, f))
			fits = truth{fits.yes || one.yes, fits.no && one.no}
		}
		if !fits.yes && !fallsThrough {
			continue
		}
		out, taken = out.or(a.branch(item.Stmts, outcome{ok: here}, f.maybe(), &cwd)), taken+1
		if fallsThrough = item.Op != syntax.Break; !fits.no && !fallsThrough {
			settled = true
			break
		}
	}
	if settled && taken == 1 {
		mark = -1 // Its assignments are certain.
	}
	if a.mergeBranches(mark, cwd); settled {
		return out
	}
	return out.or(outcome{ok: here})
}

// blurParameters lets each parameter stand for any of them, for a loop that shifts through them and is followed once.
func (a *analyzer) blurParameters(loop *syntax.WhileClause) (after func()) {
	if len(a.params) < 2 || !a.spend(sizeOf(a.params)+len(a.spelling(loop))) || !strings.Contains(a.spelling(loop), "shift") {
		return func() {}
	}
	blurred := slices.Repeat([]word{anyOf("$1", a.params...)}, len(a.params))
	a.params = blurred
	return func() { a.params = blurred }
}

// followGetopts gives the variable each letter that the parameters hold as an option.
func followGetopts(c *call) {
	if c.src.file == nil || len(c.words) != 2 {
		return
	}
	var letters []word
	for _, param := range c.params {
		if param.open != nil {
			letters = append(letters, unknown(""))
		} else if cluster, ok := strings.CutPrefix(param.text, "-"); ok && c.spend(wordCost*len(cluster)) {
			letters = append(letters, literals(strings.Split(cluster, ""))...)
		}
	}
	if len(letters) == 0 && c.paramsKnown {
		c.out.ok = route{}
	}
	c.set(variable{name: c.words[1].text, values: []word{anyOf("$"+c.words[1].text, letters...)}})
}

// scriptParameter returns the values that only a file has: its name and the number of its arguments.
func (a *analyzer) scriptParameter(name string) (_ word, ok bool) {
	switch name {
	case "0":
		return word{text: a.scriptName}, a.scriptName != ""
	case "BASH_SOURCE":
		return word{text: a.space.join(a.space.root, a.src.file.Path)}, true
	case "#":
		countable := a.paramsKnown && !slices.ContainsFunc(a.params, func(w word) bool { return w.open != nil || w.glob })
		return word{text: strconv.Itoa(len(a.params))}, countable
	}
	return word{}, false
}
