package glob

import (
	"slices"
	"strings"
)

// An index narrows many patterns down to the few that may match, which the caller then tries in
// full. It may return too many, and never too few. Patterns are known by the caller's own ids.

// A NameIndex finds the globs that a name may match.
type NameIndex struct {
	whole, heads, tails      map[string][]int32
	headLengths, tailLengths []int
	rest                     []int32
}

func (x *NameIndex) add(n name, id int32) {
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

// Add files a glob over names under an id.
func (x *NameIndex) Add(pattern string, id int32) {
	alternatives, ok := ExpandBraces(pattern)
	if !ok {
		x.rest = append(x.rest, id)
	}
	for _, alternative := range alternatives {
		x.add(parseName(alternative), id)
	}
}

// Find appends the ids of the globs that a name may match.
func (x *NameIndex) Find(ids []int32, text string) []int32 {
	return x.findFiled(append(ids, x.rest...), text)
}

// findFiled leaves out the ids that every name may match.
func (x *NameIndex) findFiled(ids []int32, text string) []int32 {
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

// A PathIndex is a tree of the folders that globs start with.
type PathIndex struct {
	children map[string]*PathIndex
	// here lists the ids with a glob whose literal names end at this folder.
	here []int32
	// byName files those globs under the next name that they spell out in part, or else in its
	// rest. It is nil until one of them has such a name.
	byName *NameIndex
}

// Add files a pattern under an id.
func (x *PathIndex) Add(g *Pattern, id int32) {
	for _, n := range g.names[:g.fixed] {
		n = n.folded()
		if x.children == nil {
			x.children = map[string]*PathIndex{}
		}
		if x.children[n.text] == nil {
			x.children[n.text] = &PathIndex{}
		}
		x = x.children[n.text]
	}
	rest := g.names[g.fixed:]
	if next := slices.IndexFunc(rest, name.selective); next >= 0 {
		if x.byName == nil {
			x.byName = &NameIndex{rest: slices.Clone(x.here)}
		}
		x.byName.add(rest[next], id)
	} else if x.byName != nil {
		x.byName.rest = append(x.byName.rest, id)
	}
	x.here = append(x.here, id)
}

// Find appends the ids of the patterns that a path may aim at.
func (x *PathIndex) Find(ids []int32, p *Path) []int32 { return x.findBelow(ids, p, 0) }

// findBelow is Find for a path whose first depth names lead to x.
func (x *PathIndex) findBelow(ids []int32, p *Path, depth int) []int32 {
	rest := p.names[depth:]
	if len(rest) == 0 && p.recursive || len(rest) > 0 && rest[0].kind == anyDepth {
		return x.all(ids)
	}
	if depth >= p.minFixed {
		ids = x.findHere(ids, rest, p.recursive && depth > 0)
	}
	if len(rest) == 0 {
		return ids
	}
	if rest[0].kind == literal {
		if child := x.children[rest[0].folded().text]; child != nil {
			ids = child.findBelow(ids, p, depth+1)
		}
		return ids
	}
	head, tail := rest[0].folded().affixes()
	for text, child := range x.children {
		if strings.HasPrefix(text, head) && strings.HasSuffix(text, tail) {
			ids = child.findBelow(ids, p, depth+1)
		}
	}
	return ids
}

func (x *PathIndex) findHere(ids []int32, rest []name, descends bool) []int32 {
	if x.byName == nil || descends || slices.ContainsFunc(rest, func(n name) bool { return n.kind != literal }) {
		return append(ids, x.here...)
	}
	for _, n := range rest {
		ids = x.byName.findFiled(ids, n.text)
	}
	return append(ids, x.byName.rest...)
}

func (x *PathIndex) all(ids []int32) []int32 {
	ids = append(ids, x.here...)
	for _, child := range x.children {
		ids = child.all(ids)
	}
	return ids
}
