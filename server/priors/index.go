package priors

import (
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

// The indexes narrow the entries that an action could match to a few, which are then tried in
// full. Each may return too many, and never too few. An entry is known by its place in Policy.entries.

// A nameIndex finds the entries filed under names or patterns that a name may match.
type nameIndex struct {
	whole, heads, tails      map[string][]int32
	headLengths, tailLengths []int
	rest                     []int32
}

func (x *nameIndex) add(n name, id int32) {
	n = n.folded()
	switch head, tail := n.affixes(); {
	case n.kind == literal:
		file(&x.whole, n.text, id)
	case head == "" && tail == "":
		x.rest = append(x.rest, id)
	case tail == "" || head != "" && len(x.heads[head]) <= len(x.tails[tail]):
		file(&x.heads, head, id)
		x.headLengths = include(x.headLengths, len(head))
	default:
		file(&x.tails, tail, id)
		x.tailLengths = include(x.tailLengths, len(tail))
	}
}

// addPattern files an entry under a glob over names.
func (x *nameIndex) addPattern(pattern string, id int32) {
	alternatives, ok := expandBraces(pattern)
	if !ok {
		x.rest = append(x.rest, id)
	}
	for _, alternative := range alternatives {
		x.add(parseName(alternative), id)
	}
}

func (x *nameIndex) find(ids []int32, text string) []int32 {
	return x.findFiled(append(ids, x.rest...), text)
}

// findFiled leaves out the entries that every name may match.
func (x *nameIndex) findFiled(ids []int32, text string) []int32 {
	text = strings.ToLower(text)
	ids = append(ids, x.whole[text]...)
	for _, length := range x.headLengths {
		if length <= len(text) {
			ids = append(ids, x.heads[text[:length]]...)
		}
	}
	for _, length := range x.tailLengths {
		if length <= len(text) {
			ids = append(ids, x.tails[text[len(text)-length:]]...)
		}
	}
	return ids
}

func file[T any](index *map[string][]T, key string, item T) {
	if *index == nil {
		*index = map[string][]T{}
	}
	(*index)[key] = append((*index)[key], item)
}

func include(lengths []int, length int) []int {
	if slices.Contains(lengths, length) {
		return lengths
	}
	return append(lengths, length)
}

// A commandIndex files entries by program and by the first word of their subcommand.
type commandIndex struct {
	// verbs lists, under a program, the entries that spell out its subcommand. The others are in byProgram.
	verbs     map[string][]verb
	byProgram nameIndex
	// all serves a program that is not known.
	all []int32
}

// A verb is the first word of an entry's subcommand.
type verb struct {
	word string
	id   int32
}

func (v verb) compare(word string) int { return strings.Compare(v.word, word) }

func (x *commandIndex) add(pattern *model.CommandPattern, id int32) {
	x.all = append(x.all, id)
	isGlob := func(text string) bool { return strings.ContainsAny(text, metacharacters+"{") }
	if len(pattern.Programs) == 0 {
		x.byProgram.addPattern("*", id)
	}
	firstWords := make([]string, len(pattern.Subcommands))
	for i, subcommand := range pattern.Subcommands {
		firstWords[i], _, _ = strings.Cut(subcommand, " ")
	}
	slices.Sort(firstWords)
	firstWords = slices.Compact(firstWords)
	for _, program := range pattern.Programs {
		if isGlob(program) || len(firstWords) == 0 || slices.ContainsFunc(firstWords, isGlob) {
			x.byProgram.addPattern(program, id)
			continue
		}
		for _, first := range firstWords {
			file(&x.verbs, program, verb{first, id})
		}
	}
}

// sort comes between the last add and the first find.
func (x *commandIndex) sort() {
	for program, verbs := range x.verbs {
		slices.SortFunc(verbs, func(a, b verb) int { return a.compare(b.word) })
		x.verbs[program] = slices.Clone(verbs) // Drops the spare capacity.
	}
}

func (x *commandIndex) find(ids []int32, run *model.Invocation) []int32 {
	if base := shell.Unversioned(run.Program); base != run.Program {
		unversioned := *run
		unversioned.Program, unversioned.Guesses = base, nil
		ids = x.find(ids, &unversioned)
	}
	switch {
	case run.Unresolved && strings.ContainsAny(run.Program, "$`"):
		return append(ids, x.all...)
	case run.Unresolved || run.MaybeValues&1 != 0: // The first operand may not be the subcommand.
		for _, v := range x.verbs[run.Program] {
			ids = append(ids, v.id)
		}
	case len(run.Operands) > 0:
		verbs := x.verbs[run.Program]
		for i, _ := slices.BinarySearchFunc(verbs, run.Operands[0], verb.compare); i < len(verbs) && verbs[i].word == run.Operands[0]; i++ {
			ids = append(ids, verbs[i].id)
		}
	}
	for i := range run.Guesses {
		ids = x.find(ids, &run.Guesses[i])
	}
	return x.byProgram.find(ids, run.Program)
}

// A pathIndex is a tree of the folders that globs start with.
type pathIndex struct {
	children map[string]*pathIndex
	// here lists the entries with a glob whose literal names end at this folder.
	here []int32
	// byName files those globs under the next name that they spell out in part, or else in its
	// rest. It is nil until one of them has such a name.
	byName *nameIndex
}

func (x *pathIndex) add(g *glob, id int32) {
	for _, n := range g.names[:g.fixed] {
		n = n.folded()
		if x.children == nil {
			x.children = map[string]*pathIndex{}
		}
		if x.children[n.text] == nil {
			x.children[n.text] = &pathIndex{}
		}
		x = x.children[n.text]
	}
	rest := g.names[g.fixed:]
	if next := slices.IndexFunc(rest, name.selective); next >= 0 {
		if x.byName == nil {
			x.byName = &nameIndex{rest: slices.Clone(x.here)}
		}
		x.byName.add(rest[next], id)
	} else if x.byName != nil {
		x.byName.rest = append(x.byName.rest, id)
	}
	x.here = append(x.here, id)
}

// find adds the entries that a place may reach, given that its first depth names lead to x.
func (x *pathIndex) find(ids []int32, p *place, depth int) []int32 {
	rest := p.names[depth:]
	if len(rest) == 0 && p.recursive || len(rest) > 0 && rest[0].kind == anyDepth {
		return x.all(ids)
	}
	if depth >= p.floor {
		ids = x.findHere(ids, rest, p.recursive && depth > 0)
	}
	if len(rest) == 0 {
		return ids
	}
	if rest[0].kind == literal {
		if child := x.children[rest[0].folded().text]; child != nil {
			ids = child.find(ids, p, depth+1)
		}
		return ids
	}
	head, tail := rest[0].folded().affixes()
	for text, child := range x.children {
		if strings.HasPrefix(text, head) && strings.HasSuffix(text, tail) {
			ids = child.find(ids, p, depth+1)
		}
	}
	return ids
}

func (x *pathIndex) findHere(ids []int32, rest []name, descends bool) []int32 {
	if x.byName == nil || descends || slices.ContainsFunc(rest, func(n name) bool { return n.kind != literal }) {
		return append(ids, x.here...)
	}
	for _, n := range rest {
		ids = x.byName.findFiled(ids, n.text)
	}
	return append(ids, x.byName.rest...)
}

func (x *pathIndex) all(ids []int32) []int32 {
	ids = append(ids, x.here...)
	for _, child := range x.children {
		ids = child.all(ids)
	}
	return ids
}
