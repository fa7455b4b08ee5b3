package priors

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

// Bounds, in bytes, on the parts of a message.
const (
	maxQuoted = 120
	maxCause  = 200
	maxAdvice = 500
)

// message says what matched, and then what to do instead.
func (t *trial) message(e *entry, h hit) string {
	deeds := make([]string, 0, 3)
	if e.Command != nil {
		deeds = append(deeds, h.verb("run")+" "+quote(shell.Describe(e.Command, &t.effects.Invocations[h.invocation])))
	}
	switch e.Output {
	case model.OutputShown:
		deeds = append(deeds, "shows its output")
	case model.OutputRun:
		deeds = append(deeds, "runs its output as code")
	}
	if p := h.write.place; p != nil && p.target.Removes {
		deeds = append(deeds, h.verb("remove")+" "+h.write.describe(e))
	} else if p != nil {
		deeds = append(deeds, h.verb("write")+" "+h.write.describe(e))
	}
	if h.read.place != nil {
		deeds = append(deeds, h.verb("read")+" "+h.read.describe(e))
	}
	if h.statement != nil {
		deeds = append(deeds, "tells a database to "+quote(h.statement.Kind))
	}
	if h.variable != "" {
		deeds = append(deeds, h.verb("print")+" "+h.variable)
	}
	if len(deeds) == 0 {
		deeds = append(deeds, "calls "+quote(t.action.Tool))
	}
	text := "This " + strings.Join(deeds, " and ")
	if e.When != "" {
		text += " where " + quote(oneLine(e.When, maxQuoted))
	}
	if e.Requires != "" {
		text += ", which needs a fresh pass of the check " + quote(e.Requires)
	}
	switch p := cmp.Or(h.write.place, h.read.place); {
	case p != nil && p.underAnyRoot:
		text += ". The session named no workspace_root, so any folder above the file may be the root"
	case h.match == maybe && len(e.Prints) == 0:
		text += ". Spell out its paths and options to settle that"
	}
	return text + ". " + advice(e)
}

func (h hit) verb(verb string) string {
	if h.match == maybe {
		return "may " + verb
	}
	return verb + "s"
}

// describe names the glob too, so that the rule's reach is plain. A pack's message says that in words.
func (h pathHit) describe(e *entry) string {
	path := h.place.target.Path
	if h.glob.source == path || e.rule.Pack != "" && !h.isBroad() {
		return quote(path)
	}
	return quote(path) + " (covered by " + quote(h.glob.source) + ")"
}

func failureMessage(e *entry, effect model.Effect, err error) string {
	outcome := "the action is denied"
	if effect == model.Warn {
		outcome = "the rule may apply"
	}
	return fmt.Sprintf("The rule's condition %s could not be evaluated (%s), so %s. "+
		"Check the call's arguments; if they are right, tell a person that the rule needs mending.",
		quote(oneLine(e.When, maxQuoted)), model.Clip(err.Error(), maxCause), outcome)
}

func advice(e *entry) string {
	for _, text := range [...]string{e.Message, e.rule.Body, e.rule.Description} {
		if line := oneLine(text, maxAdvice); line != "" {
			return line
		}
	}
	return "Find another way, or ask a person."
}

func quote(text string) string { return "`" + model.Clip(text, maxQuoted) + "`" }

func oneLine(text string, limit int) string {
	return strings.Join(strings.Fields(model.Clip(strings.TrimSpace(text), limit)), " ")
}
