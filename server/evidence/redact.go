package evidence

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/mask"
	"github.com/charter-governance/charter/server/model"
)

// Bounds on what is stored, in bytes.
const (
	maxCommandBytes   = 64 << 10
	maxValueBytes     = 4 << 10
	maxArgumentsBytes = 32 << 10
	excerptHeadBytes  = 2 << 10
	excerptTailBytes  = 6 << 10
)

// cut stands for file contents. It is one plain word, which is safe in a heredoc and between quotes.
const cut = "CONTENT_NOT_STORED"

// Redact returns an action as it is stored: credentials masked, file contents cut, its size
// bounded and its text fit for Postgres. A command within the bound keeps its effects.
func Redact(action model.Action, effects *model.Effects) model.Action {
	stored := model.Action{
		Tool:    model.Clip(storable(action.Tool), maxPathBytes),
		Cwd:     model.Clip(storable(action.Cwd), maxValueBytes),
		Path:    model.Clip(storable(action.Path), maxValueBytes),
		Command: redactCommand(action.Command, effects),
		Facts:   action.Facts.Stored(),
	}
	if len(action.Arguments) > 0 {
		r := redactor{effects: effects, budget: maxArgumentsBytes, isShell: action.Command == "" && len(effects.Invocations) > 0}
		stored.Arguments = r.object(action.Arguments)
	}
	return stored
}

func redactCommand(command string, effects *model.Effects) string {
	if len(effects.Documents) > 0 && command != "" {
		command = cutDocuments(command, effects.Documents)
	}
	return bounded(command, maxCommandBytes)
}

// bounded masks before it cuts, so that no credential is cut out of recognition.
func bounded(text string, limit int) string {
	if text == "" {
		return ""
	}
	return model.Clip(mask.Secrets(storable(model.Clip(text, limit+maxValueBytes))), limit)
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

var (
	isContentName = wordLists.Set("content_name")
	secretName    = model.LazyRegexp(`(?i)(?:password|passwd|passphrase|secret|token|api[_-]?key|(?:access|private|secret)[_-]?key|credentials?|authorization|cookie)$`)
)

// redactor copies a tool's arguments until its budget of bytes is spent.
type redactor struct {
	effects *model.Effects
	budget  int
	// isShell is set when one of the arguments is a command line.
	isShell bool
}

// valueOverhead is what any value costs, which also bounds their number and depth.
const valueOverhead = 8

func (r *redactor) object(fields map[string]any) map[string]any {
	stored := make(map[string]any, len(fields))
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if r.budget <= 0 {
			break
		}
		key := bounded(name, maxQuoteBytes)
		r.budget -= len(key)
		stored[key] = r.value(name, fields[name])
	}
	return stored
}

func (r *redactor) value(name string, value any) any {
	r.budget -= valueOverhead
	switch value := value.(type) {
	case map[string]any:
		return r.object(value)
	case []any:
		stored := []any{}
		for i := 0; i < len(value) && r.budget > 0; i++ {
			stored = append(stored, r.value(name, value[i]))
		}
		return stored
	case string:
		text := r.text(name, value)
		r.budget -= len(text)
		return text
	default:
		return value
	}
}

func (r *redactor) text(name, text string) string {
	lower := strings.ToLower(name)
	switch {
	case text == "":
		return ""
	case isContentName(lower) || slices.ContainsFunc(r.effects.Writes, func(w model.Target) bool { return w.Text == text || w.OldText == text }):
		return cut
	case (mask.MayHoldSecret(lower) || strings.HasSuffix(lower, "cookie")) && secretName().MatchString(lower):
		return mask.Placeholder
	case r.isShell && strings.Contains(text, r.effects.Invocations[0].Program):
		return redactCommand(text, r.effects)
	default:
		return bounded(text, maxValueBytes)
	}
}

var isFileTool = wordLists.Set("file_tool")

func showsFiles(decision *model.Decision) bool {
	return decision.Facts.ShowsFiles || isFileTool(decision.Action.Tool) || strings.Contains(decision.Action.Tool, "read_") && strings.Contains(decision.Action.Tool, "file")
}

// Excerpt returns what is stored of an action's output: its head and tail, masked and fit for
// Postgres. It is empty when the output is file contents.
func Excerpt(decision *model.Decision, output string) string {
	if showsFiles(decision) {
		return ""
	}
	return Ends(output)
}

// Ends returns the head and tail of a text, masked and fit for Postgres.
func Ends(output string) string {
	clean := func(text string) string { return mask.Secrets(storable(stripColour(text))) }
	// Each end is masked with a margin, so that a credential which straddles the cut is still recognised.
	const margin = maxValueBytes
	if len(output) <= excerptHeadBytes+excerptTailBytes+2*margin {
		if output = clean(output); len(output) <= excerptHeadBytes+excerptTailBytes {
			return output
		}
		return joinEnds(output, output, len(output))
	}
	return joinEnds(clean(output[:excerptHeadBytes+margin]), clean(output[len(output)-excerptTailBytes-margin:]), len(output))
}

func joinEnds(head, tail string, size int) string {
	head, tail = head[:min(len(head), excerptHeadBytes)], tail[max(0, len(tail)-excerptTailBytes):]
	return fmt.Sprintf("%s\n[… cut from %d bytes …]\n%s", strings.ToValidUTF8(head, ""), size, strings.ToValidUTF8(tail, ""))
}
