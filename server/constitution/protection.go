package constitution

import (
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/priors"
)

// protection is the starter's two rules that keep agents from governance and from Charter. No exception lifts them.
var protection = sync.OnceValue(func() *Revision {
	starter, _ := Build(nil, Starter()) // It is part of the binary, and tested.
	c := &model.Constitution{Rules: slices.DeleteFunc(starter.Constitution.Rules, func(r model.Rule) bool {
		return r.ID != "protect-governance" && r.ID != "protect-charter"
	})}
	policy, _ := priors.Compile(c)
	return &Revision{Constitution: c, Policy: policy}
})

// Protection returns the policy of those two rules, whatever a fleet has made of its copies.
func Protection() *priors.Policy { return protection().Policy }

// unrelated turns an action on governance or on Charter into a like action on something else.
var unrelated = strings.NewReplacer(
	"governance", "notes", "constitution", "intro", "charter", "other", "Escalation", "Order", "Exception", "Order", "claude", "other", "gemini", "other",
	"admin.token", "other.token", "CODEX", "OTHER",
)

// Protects reports whether a rule of a policy protects governance or Charter: it has the name or the words of one
// of the starter's two, or it objects to what they do and not to the like elsewhere. A rule that stops all writes is not one.
func Protects(policy *priors.Policy, rule *model.Rule) bool {
	probes := []model.Action{
		{Tool: model.ToolWrite, Path: "governance/" + ConfigFile}, {Tool: model.ToolBash, Command: "charter apply ."},
		{Tool: model.ToolWrite, Path: ".claude/settings.local.json"},
	}
	for _, own := range protection().Constitution.Rules {
		if path.Base(rule.ID) == own.ID || rule.Description == own.Description || rule.Body == own.Body {
			return true
		}
		for _, example := range own.Examples {
			if example.Want == model.Deny {
				probes = append(probes, example.Action)
			}
		}
	}
	return slices.ContainsFunc(probes, func(probe model.Action) bool {
		like := probe
		like.Command, like.Path = unrelated.Replace(probe.Command), unrelated.Replace(probe.Path)
		return policy.Objects(rule.ID, probe) && !policy.Objects(rule.ID, like)
	})
}
