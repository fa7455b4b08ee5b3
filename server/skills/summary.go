package skills

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/mask"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

// Summary is what a skill runs, writes and contacts, as far as its files spell that out. Each list is in order of text.
type Summary struct {
	Runs, Writes, Contacts []Effect
	// Incomplete is set when the skill is too large to read whole, or a list was cut.
	Incomplete bool
}

// Effect is one program, path or host, and the place where it first appears.
type Effect struct {
	Text string
	At   model.Position
	// Added is set by Since.
	Added bool
}

// A summary keeps maxEffects of each list for comparing, and shows maxShownEffects.
const maxEffects, maxShownEffects = 500, 100

// Summarize reads a skill's commands as Review does. It fails only once ctx has ended.
func (r *Reviewer) Summarize(ctx context.Context, p model.SkillProposal) (Summary, error) {
	v := r.newReview(ctx, p)
	v.summary = &Summary{}
	if len(p.Files) > 0 {
		v.checkCommands()
	}
	if err := ctx.Err(); err != nil {
		return Summary{}, fmt.Errorf("summarising skill %s: %w", p.Name, err)
	}
	v.summary.Incomplete = v.summary.Incomplete || v.spent() || slices.ContainsFunc(v.findings, func(f model.SkillFinding) bool { return f.Kind == model.FindingReviewLimit })
	return *v.summary, nil
}

// Since returns the summary as it is shown: with what base lacks marked and put first. base may be nil.
func (s Summary) Since(base *Summary) Summary {
	show := func(effects, before []Effect) []Effect {
		var added, kept []Effect
		for _, e := range effects {
			if _, had := findEffect(before, e.Text); base != nil && !had {
				e.Added = true
				added = append(added, e)
			} else {
				kept = append(kept, e)
			}
		}
		s.Incomplete = s.Incomplete || len(effects) > maxShownEffects
		return append(added, kept...)[:min(len(effects), maxShownEffects)]
	}
	before := cmp.Or(base, &Summary{})
	s.Runs, s.Writes, s.Contacts = show(s.Runs, before.Runs), show(s.Writes, before.Writes), show(s.Contacts, before.Contacts)
	return s
}

func findEffect(effects []Effect, text string) (int, bool) {
	return slices.BinarySearchFunc(effects, text, func(e Effect, text string) int { return cmp.Compare(e.Text, text) })
}

// noteEffects adds what a snippet does to the summary, if one is wanted.
func (w *commandWalk) noteEffects(file string, s snippet, effects *model.Effects) {
	if w.summary == nil {
		return
	}
	add := func(list *[]Effect, text string, line int) {
		text = brief(mask.Secrets(showPlaceholders(text)))
		switch at, found := findEffect(*list, text); {
		case found || text == "":
		case len(*list) == maxEffects:
			w.summary.Incomplete = true
		default: // The clone keeps a cached summary from holding the whole file in memory.
			*list = slices.Insert(*list, at, Effect{Text: strings.Clone(text), At: model.Position{File: file, Line: s.sourceLine(line)}})
		}
	}
	for i := range effects.Invocations {
		inv := &effects.Invocations[i]
		// One word in prose or in an untagged fence is as often the name of a file or a setting.
		isName := s.intent != meant && len(inv.Args) == 0 && !shell.IsKnown(inv.Program) &&
			!slices.ContainsFunc(w.byName[inv.Program], func(file *textFile) bool { return file.language != markdown })
		if !isName && !isShellWord(inv.Program) && !slices.Contains(inv.Env, shell.StandIn) {
			add(&w.summary.Runs, shell.Title(inv), inv.Line)
		}
	}
	for _, write := range effects.Writes {
		switch {
		case write.Path == placeholder("elsewhere"), strings.HasPrefix(write.Path, placeholder("elsewhere")+"/"), write.Path == "/dev/null":
		case write.Certainty == model.Unknown:
			add(&w.summary.Writes, "(unknown)", write.Line)
		default:
			add(&w.summary.Writes, write.Path, write.Line)
		}
	}
	for _, contact := range shell.Contacts(&model.Action{Tool: model.ToolBash}, effects) {
		line := 1
		if contact.Invocation >= 0 {
			line = effects.Invocations[contact.Invocation].Line
		}
		if contact.Host == "" || strings.Contains(strings.ToUpper(contact.Host), placeholderMark) {
			add(&w.summary.Contacts, model.UnknownHost, line)
		} else if !contact.Possible {
			add(&w.summary.Contacts, contact.Host, line)
		}
	}
}
