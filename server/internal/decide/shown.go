package decide

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/evidence"
	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/textdiff"
)

// The most that an approver is shown. With its diffs, an answer stays within the 4 MiB that gRPC clients take by default.
const (
	maxShownBytes  = 1 << 20
	maxShownLines  = 20_000
	maxDetailBytes = 2 << 20
)

// The reasons for which an action cannot be shown whole. They are recorded, and complete "because".
const (
	unshownTooLarge = "it is over 1 MiB or 20,000 lines"
	unshownTooDeep  = "its arguments are nested too deeply"
	unshownMasked   = "a part of it must be masked as a secret, and that part reads like a command or decides what the action does"
)

// unshownAdvice is the agent's way forward.
func unshownAdvice(why string) string {
	advice := "Split it into smaller calls, and edit a large file in place of writing it whole."
	switch why {
	case unshownTooDeep:
		advice = "Send flatter arguments."
	case unshownMasked:
		advice = "Take secrets from the environment or from a file, and give anything else a name that does not mark it as a secret."
	}
	return "Nobody can approve this in Charter, because " + why + ", so it cannot be shown whole. " + advice
}

// show returns the action as its approver will see it, or else why it cannot be shown whole. The paths and
// the diffs come from the masked action, so they cannot give away what the masking took out.
func (e *evaluation) show(ctx context.Context, compiled *revisions.Compiled) (_ *model.Shown, whyNot string, _ error) {
	if whyNot := unfitToShow(e.action); whyNot != "" {
		return nil, whyNot, nil
	}
	var hidden hiddenValues
	masker := e.masker.Replacing(hidden.placeholder)
	action, effects := evidence.MaskWhole(e.action, &e.effects, masker), &e.effects
	shown := &model.Shown{Action: action, Content: action.Content, OldContent: action.OldContent}
	room := maxDetailBytes
	for _, file := range scriptsOf(e.action) {
		if room -= len(file.Path) + len(file.Text); room < 0 {
			return nil, unshownTooLarge, nil
		}
		shown.Scripts = append(shown.Scripts, model.ShownScript{Path: masker.Secrets(file.Path), Text: masker.Secrets(file.Text)})
	}
	if shown.MaskedValues = len(hidden.values); shown.MaskedValues > 0 {
		action.Facts = e.action.Facts
		masked, err := evaluate(ctx, compiled, e.session, e.by, e.revision, action)
		if err != nil {
			return nil, "", err
		}
		switch harmless, err := e.hidesNothing(ctx, compiled, masked, hidden.values, masker); {
		case err != nil:
			return nil, "", err
		case !harmless:
			return nil, unshownMasked, nil
		}
		effects = &masked.effects
	}

	for _, v := range e.verdict.Violations {
		if v.Effect == model.Ask {
			shown.Reasons = append(shown.Reasons, model.ShownReason{RuleID: v.RuleID, Message: e.summarize(v.Message), Confirm: v.Confirm})
		}
	}
	shown.Paths = slices.Concat(touchedPaths(effects), e.aliases.paths)
	for i := range shown.Paths { // Those of scripts and aliases are not masked yet.
		shown.Paths[i].Path = masker.Secrets(shown.Paths[i].Path)
	}
	for _, path := range shown.Paths {
		room -= len(path.Path) + 32
	}
	for _, w := range effects.Writes {
		if room >= 0 && w.Text != w.OldText {
			change := model.FileChange{Path: w.Path, Diff: textdiff.Unified("before", "after", model.ValidUTF8(w.OldText), model.ValidUTF8(w.Text))}
			shown.Changes, room = append(shown.Changes, change), room-len(change.Path)-len(change.Diff)
		}
	}
	if room < 0 {
		return nil, unshownTooLarge, nil
	}
	return shown, "", nil
}

// scriptsOf returns the files that the caller looked into, less those that are not there.
func scriptsOf(action model.Action) []model.FileFact {
	if action.Facts == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(action.Facts.Files), func(file model.FileFact) bool { return file.Missing })
}

func unfitToShow(action model.Action) (why string) {
	arguments, _ := json.Marshal(action.Arguments) // They were read from JSON's own types.
	bytes, lines := 0, 0
	for _, text := range []string{action.Command, action.Content, action.OldContent, string(arguments)} {
		bytes, lines = bytes+len(text), lines+strings.Count(text, "\n")
	}
	switch {
	case bytes > maxShownBytes || lines > maxShownLines:
		return unshownTooLarge
	case depthOf(action.Arguments) > model.MaxArgumentDepth:
		return unshownTooDeep
	}
	return ""
}

func depthOf(value any) (depth int) {
	switch value := value.(type) {
	case map[string]any:
		for _, member := range value {
			depth = max(depth, 1+depthOf(member))
		}
	case []any:
		for _, item := range value {
			depth = max(depth, 1+depthOf(item))
		}
	}
	return depth
}

// touchedPaths lists what an action and its scripts write and then read, each use once.
func touchedPaths(effects *model.Effects) (paths []model.TouchedPath) {
	effects = cmp.Or(effects.WithScripts, effects)
	listed := map[model.TouchedPath]bool{}
	add := func(t model.Target, use string) {
		if path := (model.TouchedPath{Path: t.Path, Use: use, Certainty: t.Certainty, Recursive: t.Recursive}); !listed[path] {
			paths, listed[path] = append(paths, path), true
		}
	}
	for _, t := range effects.Writes {
		switch {
		case t.Removes:
			add(t, "remove")
		case t.Appends:
			add(t, "append")
		case t.Edits:
			add(t, "edit")
		default:
			add(t, "write")
		}
	}
	for _, t := range effects.Reads {
		add(t, "read")
	}
	return paths
}
