package evidence

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/charter-governance/charter/server/mask"
	"github.com/charter-governance/charter/server/model"
)

// Bounds on what is stored, in bytes.
const (
	maxCommandBytes   = 64 << 10
	maxValueBytes     = 4 << 10
	maxArgumentsBytes = 32 << 10
)

const cut = model.NotStored

// Redact returns an action as it is stored: credentials masked, file contents cut, its size
// bounded and its text fit for Postgres. A command within the bound keeps its effects.
func Redact(action model.Action, effects *model.Effects, masker *mask.Masker) model.Action {
	r := redactor{masker: masker, effects: effects, budget: maxArgumentsBytes, isShell: action.Command == "" && len(effects.Invocations) > 0}
	stored := model.Action{
		Tool:    model.Clip(storable(action.Tool), maxPathBytes),
		Cwd:     bounded(masker, action.Cwd, maxValueBytes),
		Path:    bounded(masker, action.Path, maxValueBytes),
		Command: r.command(action.Command),
		Facts:   action.Facts.Stored(),
	}
	if stored.Facts != nil {
		maskLocalFacts(masker, stored.Facts)
	}
	if len(action.Arguments) > 0 {
		stored.Arguments = r.object("", action.Arguments)
	}
	return stored
}

// MaskWhole returns an action for a person to approve: its credentials masked, and nothing cut. It has no facts.
func MaskWhole(action model.Action, effects *model.Effects, masker *mask.Masker) model.Action {
	r := redactor{masker: masker, effects: effects, budget: math.MaxInt, isShell: action.Command == "" && len(effects.Invocations) > 0, whole: true}
	masked := model.Action{
		Tool: action.Tool, Cwd: masker.Secrets(action.Cwd), Path: masker.Secrets(action.Path), Command: r.command(action.Command),
		OldContent: masker.Secrets(action.OldContent), Content: masker.Secrets(action.Content),
	}
	if len(action.Arguments) > 0 {
		masked.Arguments = r.object("", action.Arguments)
	}
	return masked
}

func (r *redactor) command(command string) string {
	if command == "" {
		return ""
	}
	if r.whole {
		return r.masker.Command(command)
	}
	if len(r.effects.Documents) > 0 {
		command = cutDocuments(command, r.effects.Documents)
	}
	return model.Clip(r.masker.Command(storable(model.Clip(command, maxCommandBytes+maxValueBytes))), maxCommandBytes)
}

// bounded masks before it cuts, so that no credential is cut out of recognition.
func bounded(masker *mask.Masker, text string, limit int) string {
	if text == "" {
		return ""
	}
	return masker.Clip(storable(model.Clip(text, limit+maxValueBytes)), limit)
}

func cutDocuments(command string, documents []model.Span) string {
	var out strings.Builder
	done := 0
	for _, span := range slices.SortedFunc(slices.Values(documents), func(a, b model.Span) int { return cmp.Compare(a.Start, b.Start) }) {
		if span.Start < done || span.End <= span.Start || span.End > len(command) {
			continue
		}
		out.WriteString(command[done:span.Start])
		out.WriteString(cut)
		// A heredoc's delimiter must still start a line.
		if done = span.End; command[done-1] == '\n' {
			done--
		}
	}
	return out.String() + command[done:]
}

var isContentName = wordLists.Set("content_name")

// redactor copies a tool's arguments until its budget of bytes is spent.
type redactor struct {
	masker  *mask.Masker
	effects *model.Effects
	budget  int
	// isShell is set when one of the arguments is a command line.
	isShell bool
	// whole is set when nothing is to be cut.
	whole bool
}

func (r *redactor) bounded(text string, limit int) string {
	if r.whole {
		return r.masker.Secrets(text)
	}
	return bounded(r.masker, text, limit)
}

// valueOverhead is what any value costs, which also bounds their number and depth.
const valueOverhead = 8

// maxListWords bounds the start of a list that is read as the words of a command.
const maxListWords = 256

// object copies fields. The name of their parent may mark them all as secret, as "cookies" does.
func (r *redactor) object(parent string, fields map[string]any) map[string]any {
	stored := make(map[string]any, len(fields))
	names := slices.Sorted(maps.Keys(fields))
	// In {"name": "DB_PASS", "value": "x"} one field gives the name of another.
	if i := slices.IndexFunc(names, isPairName); i >= 0 {
		if given, ok := fields[names[i]].(string); ok && mask.IsSecret(given, mask.Placeholder) {
			parent = given
		}
	}
	for _, name := range names {
		if r.budget <= 0 {
			break
		}
		key, inherited := r.bounded(name, maxQuoteBytes), parent
		if isPairName(name) || name == "type" || name == "id" {
			inherited = ""
		}
		r.budget -= len(key)
		stored[key] = r.value(inherited, name, fields[name])
	}
	return stored
}

func isPairName(name string) bool {
	return strings.EqualFold(name, "name") || strings.EqualFold(name, "key") || name == "ParameterKey"
}

func (r *redactor) value(parent, name string, value any) any {
	r.budget -= valueOverhead
	switch value := value.(type) {
	case map[string]any:
		return r.object(name, value)
	case []any:
		return r.list(parent, name, value)
	case string:
		text := r.text(parent, name, value)
		r.budget -= len(text)
		return text
	case float64:
		// A number may be a PIN or a card's.
		if text := strconv.FormatFloat(value, 'f', -1, 64); r.masker.Named(name, text) != text {
			return r.masker.Hide(text)
		}
	}
	return value
}

// list copies items, and masks those that are text as the words of a command too, as in ["login", "-p", "x"].
func (r *redactor) list(parent, name string, items []any) []any {
	stored, words := []any{}, []string{}
	for i := 0; i < len(items) && r.budget > 0; i++ {
		stored = append(stored, r.value(parent, name, items[i]))
		if word, ok := stored[i].(string); ok && len(words) == i && i < maxListWords {
			words = append(words, word)
		}
	}
	if len(words) == 2 && len(items) == 2 && !strings.ContainsAny(words[0], " =/") && mask.IsSecret(words[0], words[1]) {
		stored[1] = r.masker.Hide(words[1])
	} else if len(words) > 1 {
		for i, word := range r.masker.Words(words) {
			stored[i] = word
		}
	}
	return stored
}

func (r *redactor) text(parent, name, text string) string {
	switch {
	case text == "":
		return ""
	case isContentName(strings.ToLower(name)) || slices.ContainsFunc(r.effects.Writes, func(w model.Target) bool { return w.Text == text || w.OldText == text }):
		if r.whole {
			return r.masker.Named(name, text)
		}
		return cut
	case mask.IsSecret(name, text) || mask.IsSecret(parent, text):
		return r.masker.Hide(text)
	case r.isShell && strings.Contains(text, r.effects.Invocations[0].Program):
		return r.command(text)
	default:
		return r.bounded(text, maxValueBytes)
	}
}
