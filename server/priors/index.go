package priors

import (
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/glob"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

// A commandIndex narrows the entries that an invocation could match to a few, by program and by the
// first word of their subcommand. An entry is known by its position in Policy.entries.
type commandIndex struct {
	// verbs lists, under a program, the entries that spell out its subcommand. The others are in byProgram.
	verbs     map[string][]verb
	byProgram glob.NameIndex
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
	isGlob := func(text string) bool { return strings.ContainsAny(text, glob.Syntax) }
	if len(pattern.Programs) == 0 {
		x.byProgram.Add("*", id)
	}
	firstWords := make([]string, len(pattern.Subcommands))
	for i, subcommand := range pattern.Subcommands {
		firstWords[i], _, _ = strings.Cut(subcommand, " ")
	}
	slices.Sort(firstWords)
	firstWords = slices.Compact(firstWords)
	for _, program := range pattern.Programs {
		if isGlob(program) || len(firstWords) == 0 || slices.ContainsFunc(firstWords, isGlob) {
			x.byProgram.Add(program, id)
			continue
		}
		for _, first := range firstWords {
			x.verbs[program] = append(x.verbs[program], verb{first, id})
		}
	}
}

// sort comes between the last add and the first find.
func (x *commandIndex) sort() {
	for _, verbs := range x.verbs {
		slices.SortFunc(verbs, func(a, b verb) int { return a.compare(b.word) })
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
	return x.byProgram.Find(ids, run.Program)
}
