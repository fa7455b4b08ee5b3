package shell

import (
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// This file works out a list of arguments that a program puts together from pieces.

// maxListSteps bounds the statements that are followed as they add to one list.
const maxListSteps = 32

// parameterMark starts a word that stands for a list which the function round it is given.
const parameterMark = hole

var (
	// listStep fits what follows a list's name in a statement that adds to it.
	listStep = model.LazyRegexp(`^(?:\.(append|extend|push)\(| *\+=)`)
	// listCopy fits a call that only makes a list of its argument.
	listCopy = model.LazyRegexp(`^(?:list|tuple)\(`)
)

// listOf returns the quoted words of an expression that is a list, a sum of lists, or a variable that holds one.
func (t translator) listOf(expression model.Span, hops int) (words []string, isList bool) {
	for _, term := range t.termsOf(expression) {
		part, isList := t.listIn(term, hops)
		if !isList && len(words) == 0 {
			return nil, false
		}
		words = t.extend(words, part, isList, term)
	}
	return words, true
}

// extend adds a list to some words. One that is not known stands for their operands, or, if they have one already, for options.
func (t translator) extend(words, part []string, known bool, expression model.Span) []string {
	isOperand := func(word string) bool { return containsOneOf(word, "/", t.placeholder("")) }
	name := strings.Trim(t.text[expression.Start:expression.End], " \t\n)")
	if known || name == "" || !t.spend(wordCost*len(words)) || slices.ContainsFunc(words, isOperand) {
		return append(slices.Clip(words), part...)
	}
	return append(slices.Clip(words), singleQuoted(t.placeholder(name)))
}

// termsOf splits an expression at each + outside brackets, and drops the space round each part and the bracket that closes its call.
func (t translator) termsOf(expression model.Span) (terms []model.Span) {
	start, depth := expression.Start, 0
	for i := start; i <= expression.End && t.spend(4); i++ {
		if i < expression.End {
			depth += nesting(t.bare[i])
		}
		if i == expression.End || depth < 0 || depth == 0 && t.bare[i] == '+' {
			text := t.bare[start:i]
			terms = append(terms, model.Span{Start: i - len(strings.TrimLeft(text, " \t\n")), End: i})
			if start = i + 1; depth < 0 {
				break
			}
		}
	}
	return terms
}

func (t translator) listIn(term model.Span, hops int) (words []string, isList bool) {
	text := strings.TrimSpace(t.bare[term.Start:term.End])
	switch {
	case !t.spend(4 * wordCost):
		return nil, false
	case strings.HasPrefix(text, "["):
		return t.itemsOf(t.argumentsAt(term.Start), hops), true
	case hops == 0 || text == "":
		return nil, false
	case listCopy().MatchString(text):
		return t.listOf(t.argumentsAt(term.Start + strings.IndexByte(text, '('))[0], hops-1)
	case text != codeName().FindString(text):
		return nil, false
	case slices.Contains(t.parameters, text):
		return []string{parameterMark + text}, true
	}
	value, found := t.assigned(text, term.Start)
	if !found {
		return nil, false
	}
	// A list may go on past the line on which it starts.
	value.End = t.endOfStatement(value.Start)
	if words, isList = t.listOf(value, hops-1); isList {
		words = t.addedTo(words, text, model.Span{Start: value.End, End: max(value.End, term.Start)}, hops-1)
	}
	return words, isList
}

func (t translator) endOfStatement(start int) int {
	end, depth := start, 0
	for ; end < min(len(t.bare), start+t.maxExpression) && (depth > 0 || strings.IndexByte(";\n", t.bare[end]) < 0); end++ {
		depth += nesting(t.bare[end])
	}
	t.spend(end - start)
	return end
}

// addedTo adds to a list the words that the statements in a span add, which starts where the list is made.
func (t translator) addedTo(words []string, name string, within model.Span, hops int) []string {
	o := t.outline
	indent := indentOf(o.rows[o.rowAt(within.Start)])
	for from, steps := within.Start, 0; steps < maxListSteps && t.spend(wordCost+(within.End-from)/16); steps++ {
		at := strings.Index(t.bare[from:within.End], name)
		if at < 0 {
			break
		}
		start := from + at
		from = start + len(name)
		match := listStep().FindStringSubmatch(t.bare[from:min(from+len(".extend("), len(t.bare))])
		if match == nil || start > 0 && inDottedName(t.bare[start-1]) || t.sureStepsOnly && start-o.starts[o.rowAt(start)] > indent {
			continue
		}
		after := from + len(match[0])
		if match[1] == "append" || match[1] == "push" {
			words = append(words, t.itemsOf(t.argumentsAt(after-1), hops)...)
			continue
		}
		added := model.Span{Start: after, End: t.endOfStatement(after)}
		part, isList := t.listOf(added, hops)
		words = t.extend(words, part, isList, added)
	}
	return words
}

// itemsOf returns the quoted words of a list's items, or of a call's arguments.
func (t translator) itemsOf(items []model.Span, hops int) (words []string) {
	for _, item := range items {
		bare := t.bare[item.Start:item.End]
		if rest := strings.TrimLeft(bare, " \t\n"); startsWithAny(rest, "*", "...") && !strings.HasPrefix(rest, "**") {
			item.Start = item.End - len(strings.TrimLeft(rest, "*."))
			part, isList := t.listOf(item, hops)
			words = t.extend(words, part, isList, item)
		} else if word, spelled := t.literalOf(item); spelled {
			words = append(words, singleQuoted(word))
		} else if strings.Trim(bare, " \t\n])#/") != "" && !strings.Contains(bare, "=") {
			words = append(words, singleQuoted(t.valueOf(t.text[item.Start:item.End], item.Start)))
		}
	}
	return words
}
