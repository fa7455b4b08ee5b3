package priors

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/charter-governance/charter/server/glob"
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
func (ev *evaluation) message(e *entry, h hit) string {
	actions := make([]string, 0, 3)
	if e.Command != nil {
		actions = append(actions, h.verb("run")+" "+quote(shell.Describe(e.Command, &ev.effects.Invocations[h.invocation])))
	} else if e.Fact != 0 {
		actions = append(actions, "runs "+quote(ev.effects.Invocations[h.invocation].Program))
	}
	switch e.Output {
	case model.OutputShown:
		actions = append(actions, "shows its output")
	case model.OutputRun:
		actions = append(actions, "runs its output as code")
	}
	if p := h.write.path; p != nil && p.Target.Removes {
		actions = append(actions, h.verb("remove")+" "+h.write.describe(e))
	} else if p != nil {
		actions = append(actions, h.verb("write")+" "+h.write.describe(e))
	}
	if h.read.path != nil {
		actions = append(actions, h.verb("read")+" "+h.read.describe(e))
	}
	if h.statement != nil {
		actions = append(actions, "tells a database to "+quote(h.statement.Kind))
	}
	if h.contact != nil {
		actions = append(actions, describeContact(e, h))
	}
	if h.variable != "" {
		actions = append(actions, h.verb("print")+" "+h.variable)
	}
	if len(actions) == 0 {
		actions = append(actions, "calls "+quote(ev.action.Tool))
	}
	subject, script := "This", ev.script(h)
	if script != nil {
		subject = describeScript(script)
	} else if ev.withScripts {
		subject = "With the scripts that it runs, this"
	}
	text := subject + " " + strings.Join(actions, " and ")
	if e.When != "" {
		text += " where " + quote(oneLine(e.When, maxQuoted))
	}
	if e.Requires != "" {
		text += ", which needs a fresh pass of the check " + quote(e.Requires)
	}
	switch p := cmp.Or(h.write.path, h.read.path); {
	case p != nil && p.UnderAnyRoot:
		text += ". The session named no workspace_root, so any folder above the file may be the root"
	case script != nil && script.MayNotRun:
		text += ", if that line is reached"
	case script == nil && h.match == glob.Maybe && h.contact != nil:
		text += ". If it does not, spell out the host"
	case script == nil && h.match == glob.Maybe && len(e.Prints) == 0:
		text += ". If it does not, spell out its paths and options"
	}
	if e.Approvers.Quorum > 0 {
		text += ". It needs " + e.Approvers.String()
	}
	return text + ". " + advice(e)
}

func (h hit) verb(verb string) string {
	if h.match == glob.Maybe {
		return "may " + verb
	}
	return verb + "s"
}

// describe names the glob too, so that the rule's reach is plain. A pack's message says that in words.
func (h pathHit) describe(e *entry) string {
	path := h.path.Target.Path
	if h.pattern.Source == path || e.rule.Pack != "" && !h.isBroad() {
		return quote(path)
	}
	return quote(path) + " (covered by " + quote(h.pattern.Source) + ")"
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
