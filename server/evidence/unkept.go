package evidence

import (
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/glob"
	"github.com/charter-governance/charter/server/model"
)

var (
	usesContent = model.LazyRegexp(`\baction\s*\.\??\s*content\b`)
	usesCommand = model.LazyRegexp(`\baction\s*\.\??\s*command\b`)
)

// ReadsContents reports whether an entry is about text that Redact cuts: what is written to a
// file, or statements, which may come in a heredoc.
func ReadsContents(e *model.Enforcement) bool {
	return len(e.Database) > 0 || usesContent().MatchString(e.When) ||
		slices.ContainsFunc(e.Except, func(except model.Enforcement) bool { return ReadsContents(&except) })
}

// WasCut reports whether a stored action is without contents that it had.
func WasCut(stored *model.Action) bool {
	return slices.Contains([]string{model.ToolWrite, model.ToolEdit, model.ToolApplyPatch}, stored.Tool) ||
		holdsCut(stored.Command) || holdsCut(stored.Arguments) || stored.Facts.HasFiles()
}

// LacksContents reports whether Redact took from a stored action something that the entry might read.
func LacksContents(stored *model.Action, e *model.Enforcement) bool {
	if len(e.Tool) > 0 && !slices.ContainsFunc(e.Tool, func(tool string) bool { return glob.MatchWord(tool, stored.Tool) }) {
		return false
	}
	if stored.Facts.HasFiles() { // A script may hold anything, and only its digest is stored.
		return true
	}
	if slices.ContainsFunc(e.Except, func(except model.Enforcement) bool { return LacksContents(stored, &except) }) {
		return true
	}
	switch stored.Tool {
	case model.ToolApplyPatch:
		// A patch names its files in its content.
		return e.Command == nil && (len(e.Write)+len(e.Read) > 0 || usesContent().MatchString(e.When))
	case model.ToolWrite, model.ToolEdit:
		return e.Command == nil && usesContent().MatchString(e.When)
	}
	if strings.Contains(stored.Command, cut) && (ReadsContents(e) || usesCommand().MatchString(e.When)) {
		return true
	}
	for name, value := range stored.Arguments {
		if holdsCut(value) && (ReadsContents(e) || strings.Contains(e.When, name)) {
			return true
		}
	}
	return false
}

func holdsCut(value any) bool {
	switch value := value.(type) {
	case string:
		return strings.Contains(value, cut)
	case []any:
		return slices.ContainsFunc(value, holdsCut)
	case map[string]any:
		for _, member := range value {
			if holdsCut(member) {
				return true
			}
		}
	}
	return false
}
