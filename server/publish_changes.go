package server

import (
	"errors"
	"fmt"
	"slices"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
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
	case p.confirmed == "":
		if p.holdIfWeaker && !p.dryRun && slices.ContainsFunc(p.stages, weakens) {
			return errHeld
		}
	case p.confirmed != p.confirmation():
		return model.Refuse(model.KindPrecondition, "REVISION_MOVED",
			"nothing was published: the live revision, the fleets or the files are no longer those that were confirmed; review the changes again")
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

// outcome returns the target's revision after the call, and whether that is a new one.
func (p *publication) outcome() (_ *charterv1.Revision, changed bool) {
	if p.held {
		return revisionToProto(p.stages[0].From), false
	}
	return revisionToProto(p.stages[0].To), p.stages[0].Changes()
}

// ruleChanges lists the target's changes. Under an organisation, it adds those of each fleet that
// are not the same, as when a fleet's own rule gives way.
func (p *publication) ruleChanges() (changes []*charterv1.RuleChange) {
	ofTarget := map[string]constitution.RuleChange{}
	for i, st := range p.stages {
		for _, c := range st.ruleChanges {
			if i == 0 {
				ofTarget[c.ID] = c
			} else if told := ofTarget[c.ID]; told.Kind == c.Kind && slices.Equal(told.Reasons, c.Reasons) {
				continue
			}
			changes = append(changes, &charterv1.RuleChange{
				Fleet: st.From.Fleet, RuleId: c.ID, Change: c.Kind, Enforced: c.Enforced, Weakened: c.Weakens(), Reasons: c.Reasons,
			})
		}
	}
	return changes
}
