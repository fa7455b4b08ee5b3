package constitution

import (
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// Sizes of the arrays that a packer fills, in bytes of text and in items of lists.
const (
	textChunk = 4096
	listChunk = 128
)

// A packer moves the small parts of rules into a few shared arrays, and keeps one copy of what
// repeats. As parsed they lie among the parser's garbage, and each short body holds its whole file.
type packer struct {
	texts     map[string]string
	lists     map[string][]string
	textSpace strings.Builder
	listSpace []string
}

// pack changes where the rules' values lie, and none of the values.
func pack(rules []model.Rule) {
	p := packer{texts: make(map[string]string, len(rules)), lists: map[string][]string{}}
	entryCount, commandCount := 0, 0
	for i := range rules {
		for _, e := range rules[i].Enforce {
			if entryCount++; e.Command != nil {
				commandCount++
			}
		}
	}
	entries, commands := make([]model.Enforcement, 0, entryCount), make([]model.CommandPattern, 0, commandCount)
	for i := range rules {
		r := &rules[i]
		p.moveTexts(&r.Name, &r.Description, &r.Body)
		p.moveLists(&r.Paths, &r.TaskTypes, &r.Refs)
		r.Enforce = moveTo(&entries, r.Enforce...)
	}
	for i := range entries {
		e := &entries[i]
		p.moveTexts(&e.When, &e.Requires, &e.Message)
		p.moveLists(&e.Write, &e.Read, &e.Tool)
		if c := e.Command; c != nil {
			p.moveLists(&c.Programs, &c.Subcommands, &c.Flags, &c.WithoutFlags, &c.Args, &c.Env)
			e.Command = &moveTo(&commands, *c)[0]
		}
	}
}

// moveTo appends items to an array that has room for them, and returns them as they lie there.
func moveTo[T any](space *[]T, items ...T) []T {
	if len(items) == 0 {
		return items
	}
	*space = append(*space, items...)
	return slices.Clip((*space)[len(*space)-len(items):])
}

func (p *packer) moveTexts(texts ...*string) {
	for _, text := range texts {
		switch packed, seen := p.texts[*text]; {
		case *text == "":
			*text = "" // Even an empty slice of a file holds the file.
		case seen:
			*text = packed
		case len(*text) <= textChunk/8:
			if p.textSpace.Len()+len(*text) > p.textSpace.Cap() {
				p.textSpace.Reset()
				p.textSpace.Grow(textChunk)
			}
			start := p.textSpace.Len()
			p.textSpace.WriteString(*text)
			*text = p.textSpace.String()[start:]
			p.texts[*text] = *text
		}
	}
}

func (p *packer) moveLists(lists ...*[]string) {
	for _, list := range lists {
		if len(*list) == 0 || len(*list) > listChunk/8 {
			continue
		}
		key := strings.Join(*list, "\x00")
		if !slices.Equal(p.lists[key], *list) {
			if len(p.listSpace)+len(*list) > cap(p.listSpace) {
				p.listSpace = make([]string, 0, listChunk)
			}
			packed := moveTo(&p.listSpace, *list...)
			for i := range packed {
				p.moveTexts(&packed[i])
			}
			p.lists[key] = packed
		}
		*list = p.lists[key]
	}
}
