package publish

import (
	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/model"
)

// recordedChanges describes the changes to rules for the ledger. It names the files, from which audit.rule_changes reads the
// text. The list is never nil: an entry without one is from before changes were recorded.
func recordedChanges(changes []constitution.RuleChange, before, after *model.Constitution, orgChanged bool) []model.RuleChanged {
	sourceIn := func(c *model.Constitution, id string) (path string, fromOrg bool) {
		if id == constitution.ConfigFile {
			return id, orgChanged
		}
		if rule, found := c.AnyRule(id); found {
			return rule.Source, rule.FromOrg
		}
		return "", false
	}
	recorded := make([]model.RuleChanged, len(changes))
	for i, change := range changes {
		r := &recorded[i]
		r.ID, r.Change, r.Weakened, r.Reasons = change.ID, change.Kind, change.Weakens(), change.Reasons
		r.OldSource, r.OldFromOrg = sourceIn(before, change.ID)
		r.Source, r.FromOrg = sourceIn(after, change.ID)
	}
	return recorded
}
