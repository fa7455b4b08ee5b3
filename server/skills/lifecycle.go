package skills

import (
	"fmt"
	"maps"
	"slices"

	"github.com/charter-governance/charter/server/model"
)

// Lifecycle is the state machine of one skill's versions in one fleet. Its methods change Versions
// and say what they did in Steps, which the caller must commit even when a method fails: a refused
// approval is history too.
type Lifecycle struct {
	// Versions are in the order that they were proposed.
	Versions []*model.SkillRecord
	Steps    []model.SkillStep

	// Revision and Quorum are the fleet's current ones.
	Revision int64
	Quorum   int
	// Review reviews a version under that revision. previous is the approved version, or nil.
	Review func(v model.SkillRecord, previous *model.SkillRecord) (model.SkillReview, error)

	// Actor is the principal that acts, and Role that of its token.
	Actor string
	Role  model.Role
	// Voter is the actor's credential, in a call that may cast a vote.
	Voter model.Caller
}

// NewRecord returns the record of a proposal that has yet to be reviewed.
func NewRecord(fleet string, p model.SkillProposal, proposer string) model.SkillRecord {
	document := Document(p)
	return model.SkillRecord{
		SkillKey:    model.SkillKey{Fleet: fleet, Name: p.Name, Version: p.Version, Digest: document.Digest},
		Description: document.Description, Source: p.Source, Generator: p.Generator,
		GovernanceRefs: References(p), Constraints: p.Constraints, Proposer: proposer,
	}
}

// Find returns a version, or nil. Files take the place of an entry of an inventory with their version.
func (l *Lifecycle) Find(version string) (found *model.SkillRecord) {
	for _, v := range l.Versions {
		if v.Version == version && (found == nil || found.InventoryOnly()) {
			found = v
		}
	}
	return found
}

// Approved returns the approved version, or nil.
func (l *Lifecycle) Approved() *model.SkillRecord {
	if i := slices.IndexFunc(l.Versions, func(v *model.SkillRecord) bool { return v.State == model.SkillApproved }); i >= 0 {
		return l.Versions[i]
	}
	return nil
}

// Held reports whether a version has a finding that prevents its approval.
func Held(v model.SkillRecord) bool { return len(holdingFindings(v)) > 0 }

func holdingFindings(v model.SkillRecord) []model.FindingWithWaiver {
	return slices.DeleteFunc(v.FindingsWithWaivers(), func(f model.FindingWithWaiver) bool {
		return f.Severity == model.FindingNote || f.WaivedBy != ""
	})
}

// WhyHeld describes the findings that hold a version, or returns "".
func WhyHeld(v model.SkillRecord) string {
	switch found := holdingFindings(v); len(found) {
	case 0:
		return ""
	case 1:
		return found[0].Message
	default:
		return fmt.Sprintf("%s (and %d more)", found[0].Message, len(found)-1)
	}
}

// Propose adds a version as pending or blocked. Proposing it again returns it as it stands.
func (l *Lifecycle) Propose(proposed model.SkillRecord) (*model.SkillRecord, error) {
	if existing := l.Find(proposed.Version); existing != nil && !existing.InventoryOnly() {
		switch {
		case existing.Digest != proposed.Digest:
			return nil, errVersionTaken(existing, "files")
		case !SameStatements(*existing, proposed):
			return nil, errVersionTaken(existing, "references or stated constraints")
		}
		return existing, nil
	}
	v, err := l.add(proposed)
	if err != nil {
		return nil, err
	}
	l.record(v, model.ActionProposed, v.Reason).First = true
	return v, nil
}

// SameStatements reports whether two versions have the same references and stated constraints.
func SameStatements(a, b model.SkillRecord) bool {
	same := func(a, b []string) bool {
		return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
	}
	return same(a.GovernanceRefs, b.GovernanceRefs) && same(a.Constraints, b.Constraints)
}

func errVersionTaken(v *model.SkillRecord, what string) error {
	return model.Refuse(model.KindExists, "SKILL_VERSION_EXISTS", "%s exists with other %s, and a version never changes; give this one a new version", v, what)
}

// add reviews a new version. The step that stores it is for the caller to record.
func (l *Lifecycle) add(proposed model.SkillRecord) (*model.SkillRecord, error) {
	v := &proposed
	if err := l.review(v); err != nil {
		return nil, err
	}
	if v.State, v.Reason = model.SkillPending, WhyHeld(*v); Held(*v) {
		v.State = model.SkillBlocked
	}
	if entry := l.Find(v.Version); entry != nil && isProposal(entry) {
		l.move(entry, model.SkillSuperseded, model.ActionSuperseded, "files were proposed for this entry of the inventory")
	}
	l.Versions = append(l.Versions, v)
	return v, nil
}

func isProposal(v *model.SkillRecord) bool {
	return v.State == model.SkillPending || v.State == model.SkillBlocked
}

func isWaiting(v *model.SkillRecord) bool { return isProposal(v) || v.State == model.SkillSuspended }

// review gives a version the findings of the live revision. Likeness to other skills is judged
// once, at proposal, so those notes stay.
func (l *Lifecycle) review(v *model.SkillRecord) error {
	previous := l.Approved()
	if previous == v || v.State == model.SkillSuperseded {
		previous = nil // What it dropped was weighed when it was approved.
	}
	review, err := l.Review(*v, previous)
	if err != nil {
		return err
	}
	for _, f := range v.Findings {
		if f.Kind == model.FindingNearDuplicate && !hasFinding(review.Findings, f.ID) {
			review.Findings = append(slices.Clip(review.Findings), f)
		}
	}
	v.SkillReview, v.Revision, v.Quorum = review, l.Revision, l.Quorum
	return nil
}

func hasFinding(findings []model.SkillFinding, id string) bool {
	return slices.ContainsFunc(findings, func(f model.SkillFinding) bool { return f.ID == id })
}

// refresh reviews a version that is not being served, and records what that changed.
func (l *Lifecycle) refresh(v *model.SkillRecord) error {
	before := *v
	if err := l.review(v); err != nil {
		return err
	}
	changed := !slices.Equal(before.Findings, v.Findings) || !maps.Equal(before.Pins, v.Pins) || before.Quorum != v.Quorum
	if !l.applyFindings(v) && changed {
		if v.State == model.SkillBlocked {
			v.Reason = WhyHeld(*v)
		}
		l.record(v, model.ActionReviewed, fmt.Sprintf("reviewed again under revision %d", l.Revision))
	}
	return nil
}

// applyFindings blocks or unblocks a proposal as its findings demand, and reports whether it did.
func (l *Lifecycle) applyFindings(v *model.SkillRecord) bool {
	switch held := Held(*v); {
	case v.State == model.SkillPending && held:
		l.move(v, model.SkillBlocked, model.ActionBlocked, WhyHeld(*v))
	case v.State == model.SkillBlocked && !held:
		l.move(v, model.SkillPending, model.ActionUnblocked, "the findings that blocked it are gone or waived")
	default:
		return false
	}
	return true
}

// move changes a version's state. Votes do not outlive a state from which it could be approved anew.
func (l *Lifecycle) move(v *model.SkillRecord, to model.SkillState, action model.SkillAction, reason string) *model.SkillStep {
	if to == model.SkillBlocked || to == model.SkillSuspended || to == model.SkillSuperseded {
		v.Round, v.Votes = v.Round+1, nil
	}
	v.State, v.Reason, v.Flag, v.Imported = to, reason, "", action == model.ActionImported
	return l.record(v, action, reason)
}

func (l *Lifecycle) record(v *model.SkillRecord, action model.SkillAction, reason string) *model.SkillStep {
	l.Steps = append(l.Steps, model.SkillStep{After: *v, Action: action, Actor: l.Actor, Role: l.Role, Origin: l.Voter.VoteOrigin(), Reason: reason})
	return &l.Steps[len(l.Steps)-1]
}

// Reject turns down a version that awaits approval.
func (l *Lifecycle) Reject(v *model.SkillRecord, reason string) error {
	return l.end(v, model.SkillRejected, reason, model.SkillPending, model.SkillBlocked, model.SkillSuspended)
}

// Withdraw takes back a proposal. session is set when an agent acts, which speaks for its own session alone.
func (l *Lifecycle) Withdraw(v *model.SkillRecord, session, reason string) error {
	if v.Proposer != l.Actor || session != "" && session != v.SessionID {
		return model.Refuse(model.KindForbidden, "NOT_THE_PROPOSER", "only the proposer of %s may withdraw it; an approver may reject it", v)
	}
	return l.end(v, model.SkillWithdrawn, reason, model.SkillPending, model.SkillBlocked)
}

// Deprecate stops serving the approved version.
func (l *Lifecycle) Deprecate(v *model.SkillRecord, reason string) error {
	return l.end(v, model.SkillDeprecated, reason, model.SkillApproved)
}

// Revoke ends for good any version that a session may hold.
func (l *Lifecycle) Revoke(v *model.SkillRecord, reason string) error {
	return l.end(v, model.SkillRevoked, reason, model.SkillApproved, model.SkillSuspended, model.SkillSuperseded, model.SkillDeprecated)
}

// end moves a version to a state that has the same name as its action.
func (l *Lifecycle) end(v *model.SkillRecord, to model.SkillState, reason string, from ...model.SkillState) error {
	switch {
	case v.State == to:
	case slices.Contains(from, v.State):
		l.move(v, to, model.SkillAction(to), reason)
	default:
		return model.Refuse(model.KindPrecondition, "SKILL_STATE", "%s is %s, and only a version that is one of %v can be %s", v, v.State, from, to)
	}
	return nil
}

// Flag asks for another look at an approved version, unless one is asked for already or an
// approver has answered this very reason.
func (l *Lifecycle) Flag(v *model.SkillRecord, why string) {
	if v.State == model.SkillApproved && v.Flag == "" && v.ClearedFlag != why {
		v.Flag = why
		l.record(v, model.ActionFlagged, why)
	}
}
