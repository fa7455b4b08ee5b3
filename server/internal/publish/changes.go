package publish

import (
	"errors"
	"fmt"
	"slices"

	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/model"
)

// errHeld ends a publish that its caller wants to confirm first.
var errHeld = errors.New("held for confirmation")

// checkConfirmed runs after each staging, and the commit checks that the staged revisions are still
// live. So what is published is what was confirmed, whoever publishes meanwhile.
func (p *publication) checkConfirmed() error {
	weakens := func(st stage) bool { return slices.ContainsFunc(st.ruleChanges, constitution.RuleChange.Weakens) }
	switch {
	case p.Confirmation == "":
		if p.HoldIfWeaker && !p.DryRun && slices.ContainsFunc(p.stages, weakens) {
			return errHeld
		}
	case p.Confirmation != p.confirmation():
		return model.Refuse(model.KindPrecondition, "REVISION_MOVED",
			"nothing was published: the live revision, the fleets or the files are no longer those that were confirmed; review the changes again")
	}
	return nil
}

// checkBase holds until the commit for the same reason.
func (p *publication) checkBase(target model.Fleet) error {
	if live := target.Revision.Number; p.IfRevision != nil && *p.IfRevision != live {
		return model.Refuse(model.KindPrecondition, "REVISION_MOVED",
			"nothing was published: the live revision of %s is %d, not %d; review the changes against that one", target.Name, live, *p.IfRevision)
	}
	return nil
}

// confirmation identifies the files, and every revision that they replace.
func (p *publication) confirmation() string {
	var described []byte
	for _, st := range p.stages {
		described = fmt.Appendln(described, st.From.Fleet, st.From.Number, st.To.Digest)
	}
	return model.Digest(described)
}

func (p *publication) result(held bool) Result {
	target := p.stages[0]
	result := Result{
		Revision: target.To, BaseRevision: target.From.Number, Changed: target.Changes(), Held: held,
		Problems: p.problems, RuleChanges: p.ruleChanges(), SkillChanges: p.skillChanges,
	}
	if held {
		result.Revision, result.Changed = target.From, false
	}
	if held || p.DryRun {
		result.Confirmation = p.confirmation()
	}
	return result
}

// RuleChange is a change to one rule of one fleet.
type RuleChange struct {
	Fleet string
	constitution.RuleChange
}

// ruleChanges lists the target's changes. Under an organisation, it adds those of each fleet that
// are not the same, as when a fleet's own rule is replaced.
func (p *publication) ruleChanges() (changes []RuleChange) {
	ofTarget := map[string]constitution.RuleChange{}
	for i, st := range p.stages {
		for _, c := range st.ruleChanges {
			if i == 0 {
				ofTarget[c.ID] = c
			} else if told := ofTarget[c.ID]; told.Kind == c.Kind && slices.Equal(told.Reasons, c.Reasons) {
				continue
			}
			changes = append(changes, RuleChange{st.From.Fleet, c})
		}
	}
	return changes
}

func constraintChanges(before, after []model.Constraint) (changes []model.ConstraintChange) {
	remaining := map[string]model.Constraint{}
	for _, c := range before {
		remaining[c.ID] = c
	}
	for _, c := range after {
		old, existed := remaining[c.ID]
		delete(remaining, c.ID)
		if !existed {
			changes = append(changes, model.ConstraintChange{ID: c.ID, Change: "added", Source: c.Source, Digest: c.Digest})
		} else if old != c {
			changes = append(changes, model.ConstraintChange{ID: c.ID, Change: "changed", Source: c.Source, Digest: c.Digest})
		}
	}
	for _, c := range before {
		if _, removed := remaining[c.ID]; removed {
			changes = append(changes, model.ConstraintChange{ID: c.ID, Change: "removed", Source: c.Source})
		}
	}
	return changes
}
