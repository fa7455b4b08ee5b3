package evidence

import (
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/mask"
	"github.com/charter-governance/charter/server/model"
)

// maxSearchedWhenRefused bounds the search of a command that is too large to judge. Only its first programs are kept.
const maxSearchedWhenRefused = 256 << 10

// MaskerFor returns a masker that also knows the secrets of a command, for text that quotes its words.
func MaskerFor(masker *mask.Masker, command string, effects *model.Effects) *mask.Masker {
	if effects.TooLarge {
		command = command[:min(len(command), maxSearchedWhenRefused)]
	}
	return masker.Knowing(command)
}

// briefCommand quotes an invocation. Joined words no longer show where a secret ends, so those with one are masked apart.
func briefCommand(inv *model.Invocation) string {
	line := model.Clip(strings.TrimSpace(inv.Program+" "+strings.Join(inv.Args, " ")), maxValueBytes)
	if mask.Secrets(line) == line {
		return model.Clip(storable(line), maxQuoteBytes)
	}
	words := []string{inv.Program}
	for size := 0; len(words) <= len(inv.Args) && size < maxValueBytes; size += len(words[len(words)-1]) + 1 {
		words = append(words, model.Clip(inv.Args[len(words)-1], maxValueBytes))
	}
	return brief(strings.Join(mask.New(nil).Words(words), " "))
}

// maskFacts takes out of the facts what only this masker knows. The built-in kinds of secret are out already.
func maskFacts(masker *mask.Masker, facts *model.ActionFacts) {
	if masker == nil {
		return
	}
	maskAll(masker, &facts.UnknownRunner)
	for i := range facts.Runs {
		run, scope := &facts.Runs[i], &facts.Runs[i].Scope
		maskAll(masker, &run.Command, &run.Void, &run.OutputDoubt, &run.ForeignOutput, &run.Source, &scope.Dir, &scope.Suite, &scope.Filter)
		scope.Targets = maskEach(masker, scope.Targets)
	}
}

// maskLocalFacts masks names as the command's are masked, so that they still answer it in a replay.
func maskLocalFacts(masker *mask.Masker, facts *model.LocalFacts) {
	for i := range facts.Files {
		maskAll(masker, &facts.Files[i].Path)
	}
	for i := range facts.Paths {
		maskAll(masker, &facts.Paths[i].Path)
	}
	for i := range facts.Branches {
		b := &facts.Branches[i]
		maskAll(masker, &b.Dir, &b.Name, &b.PushRemote, &b.PushBranch)
	}
	for i := range facts.Remotes {
		r := &facts.Remotes[i]
		maskAll(masker, &r.Dir)
		r.Remotes = slices.Clone(r.Remotes)
		for j := range r.Remotes {
			maskAll(masker, &r.Remotes[j].Name, &r.Remotes[j].Host)
		}
	}
	for i := range facts.Changes {
		c := &facts.Changes[i]
		maskAll(masker, &c.Dir, &c.Revision)
		c.Paths = maskEach(masker, c.Paths)
	}
	for i := range facts.Searches {
		s := &facts.Searches[i]
		maskAll(masker, &s.Dir)
		s.Found = maskEach(masker, s.Found)
	}
}

func maskAll(masker *mask.Masker, texts ...*string) {
	for _, text := range texts {
		*text = masker.Secrets(*text)
	}
}

func maskEach(masker *mask.Masker, texts []string) []string {
	masked := slices.Clone(texts)
	for i := range masked {
		maskAll(masker, &masked[i])
	}
	return masked
}
