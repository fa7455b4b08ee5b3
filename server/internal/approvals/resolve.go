package approvals

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/sessions"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/skills"
	"github.com/charter-governance/charter/store"
)

// Answer is what a person says of an escalation.
type Answer struct {
	ID     string
	State  model.EscalationState
	Reason string
	// ShownDigest, if it is set, names the action that they read.
	ShownDigest string
}

// Resolve approves, rejects or acknowledges an escalation. A repeat of the same answer succeeds.
func (in *Inbox) Resolve(ctx context.Context, answer Answer) (Item, error) {
	caller := auth.Caller(ctx)
	e, err := in.find(ctx, answer.ID)
	if err != nil {
		return Item{}, err
	}
	if err := unsuitable(caller, e, answer); err != nil {
		return Item{}, err
	}
	var settings model.Settings
	if e.Kind == model.EscalationAsk && answer.State == model.EscalationApproved {
		compiled, _, err := in.Revisions.Live(ctx, e.Fleet)
		if err != nil {
			return Item{}, err
		}
		settings = compiled.Settings
	}
	err = in.Store.Update(ctx, e.Fleet, func(tx *store.Tx) error {
		if e, err = tx.Escalation(ctx, caller.FleetScope, answer.ID); err != nil {
			return err
		}
		return resolve(ctx, tx, e, answer, settings)
	})
	if err != nil {
		return Item{}, fmt.Errorf("resolving escalation %s: %w", answer.ID, err)
	}
	return in.current(ctx, answer.ID)
}

// unsuitable refuses an answer that the escalation could never take from this caller, whatever its state.
func unsuitable(caller model.Caller, e model.Escalation, answer Answer) error {
	switch awaited := e.Kind == model.EscalationAsk || e.Kind == model.EscalationHalt; {
	case e.Kind != model.EscalationAsk && !isApprover(caller):
		return model.Refuse(model.KindForbidden, "APPROVER_REQUIRED", "an escalation of kind %s is for an approver to answer", e.Kind)
	case awaited && answer.State == model.EscalationAcknowledged:
		return model.Invalid("resolution", "an escalation of kind %s is approved or rejected", e.Kind)
	case !awaited && answer.State != model.EscalationAcknowledged:
		return model.Invalid("resolution", "an escalation of kind %s can only be acknowledged", e.Kind)
	case answer.State == model.EscalationApproved && answer.ShownDigest != "" && !skills.MatchesDigest(e.ShownDigest, answer.ShownDigest):
		return model.Refuse(model.KindPrecondition, "DIGEST_MISMATCH",
			"%q is not the digest of what escalation %s shows, or its first 8 or more digits; read it again", answer.ShownDigest, e.ID)
	}
	return nil
}

func resolve(ctx context.Context, tx *store.Tx, e model.Escalation, answer Answer, settings model.Settings) error {
	by := auth.Caller(ctx)
	resolved := model.EscalationResolved{State: answer.State, Role: by.Role, Reason: answer.Reason}
	wasApproved := e.State == model.EscalationUsed || e.State == model.EscalationExpired
	switch {
	case e.State == answer.State, wasApproved && answer.State == model.EscalationApproved:
		return nil
	case e.State == model.EscalationLapsed:
		return errLapsed
	case e.State != model.EscalationOpen:
		return model.Refuse(model.KindPrecondition, "ESCALATION_RESOLVED", "escalation %s is %s already, by %s", e.ID, e.State, e.ResolvedBy)
	case answer.State != model.EscalationApproved:
	case e.Kind == model.EscalationHalt:
		state, err := tx.Session(ctx, by.FleetScope, e.SessionID)
		if err != nil {
			return err
		}
		return sessions.LiftHalt(ctx, tx, state.Session, answer.Reason)
	default:
		if enough, err := approve(ctx, tx, e, answer.Reason, settings.IdleTimeout); err != nil || !enough {
			return err
		}
		resolved.ExpiresAt = new(time.Now().UTC().Add(settings.ApprovalTTL).Truncate(time.Microsecond))
	}
	return tx.ResolveEscalation(ctx, by.Name, e, resolved)
}

// approve takes the caller's yes to an open ask, and reports whether the ask now has all that it needs.
func approve(ctx context.Context, tx *store.Tx, ask model.Escalation, reason string, idleTimeout time.Duration) (enough bool, _ error) {
	by := auth.Caller(ctx)
	shown, err := tx.Shown(ctx, ask)
	if err != nil {
		return false, err
	}
	ask.HasShown = shown != nil
	if err := approvalRefusal(by, ask, idleTimeout); err != nil {
		return false, err
	}
	if len(ask.Approvers) > 0 && !hasVoted(by, ask) {
		vote := model.EscalationVoted{ID: ask.ID, Role: by.Role, Groups: by.Groups, Reason: reason, VoteOrigin: by.VoteOrigin()}
		if _, err := tx.Append(ctx, store.Entry{Fleet: ask.Fleet, SessionID: ask.SessionID, Kind: model.EntryEscalationVoted, Actor: by.Name, Body: vote}); err != nil {
			return false, err
		}
		ask.Votes = append(ask.Votes, model.EscalationVote{EscalationVoted: vote, By: by.Name, StillApprover: true, GroupsNow: by.Groups})
	}
	return quorumsMet(by, ask), nil
}

// closeBatch is how many escalations are closed under one hold of a fleet's lock, during which its checks wait.
const closeBatch = 100

// closeEach reads escalations again under their fleets' locks, and closes those that are open and that qualify.
func (in *Inbox) closeEach(ctx context.Context, all []model.Escalation, actor string, answer model.EscalationResolved, qualifies func(model.Escalation) bool) error {
	byFleet := map[string][]string{}
	for _, e := range all {
		byFleet[e.Fleet] = append(byFleet[e.Fleet], e.ID)
	}
	for _, fleet := range slices.Sorted(maps.Keys(byFleet)) {
		for ids := range slices.Chunk(byFleet[fleet], closeBatch) {
			err := in.Store.Update(ctx, fleet, func(tx *store.Tx) error {
				current, err := tx.EscalationsByID(ctx, model.FleetScope{Fleets: []string{fleet}}, ids)
				var entries []store.Entry
				for _, e := range current {
					if e.State == model.EscalationOpen && qualifies(e) {
						entries = append(entries, store.ResolutionEntry(actor, e, answer))
					}
				}
				if err == nil && len(entries) > 0 {
					_, err = tx.Append(ctx, entries...)
				}
				return err
			})
			if err != nil {
				return fmt.Errorf("closing escalations of fleet %s: %w", fleet, err)
			}
		}
	}
	return nil
}

func always(model.Escalation) bool { return true }

// Acknowledge closes escalations as seen. It returns the refusal of each id, in order, or nil for one that is acknowledged.
func (in *Inbox) Acknowledge(ctx context.Context, ids []string, reason string) (refusals []error, _ error) {
	caller := auth.Caller(ctx)
	found, err := in.Store.EscalationsByID(ctx, caller.FleetScope, ids)
	if err != nil {
		return nil, err
	}
	refusalOf := map[string]error{}
	for _, e := range found {
		refusalOf[e.ID] = unsuitable(caller, e, Answer{State: model.EscalationAcknowledged})
	}
	for _, id := range ids {
		refusal, exists := refusalOf[id]
		if !exists {
			refusal = store.NoEscalation(id)
		}
		refusals = append(refusals, refusal)
	}
	found = slices.DeleteFunc(found, func(e model.Escalation) bool { return refusalOf[e.ID] != nil || e.State != model.EscalationOpen })
	return refusals, in.closeEach(ctx, found, caller.Name, model.EscalationResolved{State: model.EscalationAcknowledged, Role: caller.Role, Reason: reason}, always)
}
