package evidence

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/glob"
	"github.com/charter-governance/charter/server/mask"
	"github.com/charter-governance/charter/server/model"
)

// MayHideMatch reports whether an action might have matched an entry before it was masked, cut or erased. The effects are those of what is stored.
func MayHideMatch(d *model.Decision, effects *model.Effects, e *model.Enforcement) bool {
	stored := &d.Action
	if len(e.Tool) > 0 && !slices.ContainsFunc(e.Tool, func(tool string) bool { return glob.MatchWord(strings.ToLower(tool), strings.ToLower(stored.Tool)) }) {
		return false
	}
	if d.Facts.Erased || effects.Unparsed != "" || LacksContents(stored, e) || len(stored.Command) > maxCommandBytes {
		return true
	}
	isLost := func(text string) bool {
		return strings.Contains(text, mask.Placeholder) || strings.Contains(text, "…")
	}
	arguments, _ := json.Marshal(stored.Arguments) // They were read from JSON.
	switch {
	case e.When != "" && len(arguments) > maxArgumentsBytes/2: // Some may have been left out.
		return true
	case !isLost(stored.Command + stored.Path + stored.Cwd + string(arguments)):
		return false
	case e.When != "":
		return true
	}
	inPath := func(t model.Target) bool { return isLost(t.Path) }
	switch c := e.Command; {
	case len(e.Read) > 0:
		return slices.ContainsFunc(effects.Reads, inPath)
	case len(e.Write) > 0:
		return slices.ContainsFunc(effects.Writes, inPath)
	case c != nil:
		return len(c.Args)+len(c.Flags)+len(c.Env)+len(c.Subcommands) > 0 && slices.ContainsFunc(effects.Invocations, func(run model.Invocation) bool {
			return (len(c.Programs) == 0 || glob.MatchAnyWord(c.Programs, run.Program)) && slices.ContainsFunc(slices.Concat(run.Args, run.Env), isLost)
		})
	}
	return true
}
