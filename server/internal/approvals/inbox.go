// Package approvals lists the escalations that wait for a person, records that person's answer, and
// tells those who wait for it.
package approvals

import (
	"context"
	"time"

	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/paging"
	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// Inbox reads and resolves escalations.
type Inbox struct {
	Store     *store.Store
	Lookup    auth.Lookup
	Revisions *revisions.Reader

	waiters waiters
}

// Item is an escalation as one caller sees it.
type Item struct {
	model.Escalation
	// LapsesAt is set on an open ask whose session has ended.
	LapsesAt *time.Time
	// ApprovedBy holds the voters who count towards each of Approvers.
	ApprovedBy [][]string
	// Approvable is set if the caller's approval would be taken. For an open ask, Refusal otherwise says why not.
	Approvable bool
	Refusal    error
	// Shown is the whole action of an open ask. Only Get sets it.
	Shown *model.Shown
}

// List returns one page of the escalations of a fleet, or of all the caller's fleets.
func (in *Inbox) List(ctx context.Context, fleet string, filter store.EscalationFilter, page paging.Request) (_ []Item, next string, err error) {
	if filter.FleetScope, err = in.Lookup.ListScope(ctx, fleet); err != nil {
		return nil, "", err
	}
	caller := auth.Caller(ctx)
	filter.StartedBy = caller.OnlySessionsOf()
	escalations, next, err := paging.Fetch(page,
		func(e model.Escalation) store.TimeKey { return store.TimeKey{At: e.RaisedAt, ID: e.ID} },
		func(after store.TimeKey, limit int) ([]model.Escalation, error) {
			return in.Store.Escalations(ctx, filter, after, limit)
		})
	items, timeouts := make([]Item, len(escalations)), in.idleTimeouts()
	for i := 0; err == nil && i < len(items); i++ {
		items[i], err = timeouts.item(ctx, escalations[i])
	}
	return items, next, err
}

// Get returns an escalation, with the whole action of an open ask.
func (in *Inbox) Get(ctx context.Context, id string) (Item, error) {
	e, err := in.find(ctx, id)
	if err != nil {
		return Item{}, err
	}
	var shown *model.Shown
	// An agent must not read a file by asking to overwrite it, nor one orchestrator the files of another.
	if caller := auth.Caller(ctx); caller.Role != model.RoleAgent && (caller.Role != model.RoleOrchestrator || caller.Name == e.StartedBy) {
		if shown, err = in.Store.Shown(ctx, e); err != nil {
			return Item{}, err
		}
		e.HasShown = shown != nil
	}
	item, err := in.idleTimeouts().item(ctx, e)
	item.Shown = shown
	return item, err
}

// find returns an escalation. An agent sees only those of its own session, and a member those of theirs.
func (in *Inbox) find(ctx context.Context, id string) (model.Escalation, error) {
	caller := auth.Caller(ctx)
	e, err := in.Store.Escalation(ctx, caller.FleetScope, id)
	switch session := (model.Session{SessionInfo: model.SessionInfo{ID: e.SessionID, Fleet: e.Fleet}, StartedBy: e.StartedBy}); {
	case err != nil:
		return model.Escalation{}, err
	case caller.Reaches(&session):
		return e, nil
	case caller.Member:
		return model.Escalation{}, store.NoEscalation(id)
	}
	return model.Escalation{}, auth.ErrForeignSession
}

// current is find for an answer that has no use for the whole action.
func (in *Inbox) current(ctx context.Context, id string) (Item, error) {
	e, err := in.find(ctx, id)
	if err != nil {
		return Item{}, err
	}
	return in.idleTimeouts().item(ctx, e)
}

func (t idleTimeouts) item(ctx context.Context, e model.Escalation) (_ Item, err error) {
	caller := auth.Caller(ctx)
	item := Item{Escalation: e, ApprovedBy: tally(caller, e)}
	switch {
	case e.State != model.EscalationOpen:
	case e.Kind == model.EscalationHalt:
		item.Approvable = isApprover(caller)
	case e.Kind == model.EscalationAsk:
		var timeout time.Duration
		if e.SessionEndedAt != nil {
			if timeout, err = t.of(ctx, e.Fleet); err != nil {
				return Item{}, err
			}
			item.LapsesAt = new(e.SessionEndedAt.Add(timeout))
		}
		if item.Refusal = approvalRefusal(caller, e, timeout); item.Refusal == nil && hasVoted(caller, e) && !quorumsMet(caller, e) {
			item.Refusal = errVoted
		}
		item.Approvable = item.Refusal == nil
	}
	return item, nil
}
