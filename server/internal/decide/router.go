package decide

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/charter-governance/charter/server/attention"
	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/internal/sessions"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// Router picks the rules that matter to a task, and records what a session was given.
type Router struct {
	Store     *store.Store
	Lookup    auth.Lookup
	Revisions *revisions.Cache
	Locker    sessions.Locker
	// Skills returns the index of the skills that a fleet is served.
	Skills func(context.Context, model.Fleet) (*attention.SkillIndex, error)
}

// RouteRequest asks for the rules of a task, in a session or else in a fleet.
type RouteRequest struct {
	attention.Request
	SessionID, Fleet string
	// OnlyNew leaves out what the session has been given. Compacted says that the agent has lost it.
	OnlyNew, Compacted bool
}

// Route returns the rules that it picked, and the number of their revision.
func (r *Router) Route(ctx context.Context, request RouteRequest) (selection attention.Selection, revision int64, _ error) {
	err := revisions.RetryIfMoved(func() error {
		state, err := r.Lookup.SessionOrFleet(ctx, request.SessionID, request.Fleet)
		if err != nil {
			return err
		}
		if state.Session.ID == "" && (request.OnlyNew || request.Compacted) {
			return model.Invalid("session_id", "is required with only_new or compacted")
		}
		compiled, err := r.Revisions.Live(ctx, state.Fleet)
		if err != nil {
			return err
		}
		query, err := r.query(ctx, state, compiled.Settings, request)
		if err != nil {
			return err
		}
		selection, revision = compiled.Index().Route(query), state.Fleet.Revision.Number
		// A person who only looks at what a session would get has not delivered anything to it.
		if state.Session.ID == "" || !auth.IsWorker(auth.Caller(ctx).Role) {
			return nil
		}
		delivery := deliveryOf(selection, revision, query.Delivered)
		delivery.Task, delivery.OnlyNew = sessions.Summarize(request.Task), request.OnlyNew
		return r.recordDelivery(ctx, state, request.Compacted, delivery)
	})
	return selection, revision, err
}

// query completes a request with what is on record for its session and its fleet.
func (r *Router) query(ctx context.Context, state store.SessionState, settings model.Settings, request RouteRequest) (_ attention.Request, err error) {
	query, session := request.Request, state.Session
	query.Task, query.TaskType = cmp.Or(query.Task, session.Task), cmp.Or(query.TaskType, session.TaskType)
	query.WorkspaceRoot = session.WorkspaceRoot
	if request.OnlyNew && !request.Compacted {
		deliveries, err := r.Store.Deliveries(ctx, session, state.Fleet.Revision.Number, settings.RedeliverAfter)
		if err != nil {
			return query, fmt.Errorf("reading earlier deliveries: %w", err)
		}
		query.Delivered = deliveredIDs(deliveries)
	}
	query.Skills, err = r.Skills(ctx, state.Fleet)
	return query, err
}

func deliveredIDs(deliveries []model.Delivery) map[string]bool {
	ids := map[string]bool{}
	for _, delivery := range deliveries {
		if delivery.Constitution {
			ids[attention.ConstitutionID] = true
		}
		for _, id := range slices.Concat(delivery.RuleIDs, delivery.SummarizedIDs) {
			ids[id] = true
		}
	}
	return ids
}

func deliveryOf(selection attention.Selection, revision int64, delivered map[string]bool) model.Delivery {
	delivery := model.Delivery{
		Revision: revision, Constitution: !delivered[attention.ConstitutionID],
		Skills: sliceutil.Map(selection.Skills, func(s attention.RoutedSkill) string { return s.Skill.Name }),
	}
	for _, routed := range selection.Rules {
		if routed.Summarized {
			delivery.SummarizedIDs = append(delivery.SummarizedIDs, routed.Rule.ID)
		} else {
			delivery.RuleIDs = append(delivery.RuleIDs, routed.Rule.ID)
		}
	}
	return delivery
}

func (r *Router) recordDelivery(ctx context.Context, state store.SessionState, compacted bool, delivery model.Delivery) error {
	actor := auth.Caller(ctx).Name
	moved := false
	err := r.Locker.Act(ctx, state, func(l sessions.Locked) error {
		if moved = l.Fleet.Revision.Number != delivery.Revision; moved {
			return nil
		}
		// A hook starts its session before the user has said what it is for.
		if l.Session.Task == "" && delivery.Task != "" {
			if err := l.Tx.SetSessionTask(ctx, l.Session, delivery.Task); err != nil {
				return err
			}
		}
		if compacted {
			if err := l.Append(ctx, model.EntryCompaction, actor, nil); err != nil {
				return err
			}
			// Cached sessions remember which scoped rules the session has seen.
			if err := l.Tx.NewEpoch(ctx); err != nil {
				return err
			}
		}
		return l.Append(ctx, model.EntryDelivery, actor, delivery)
	})
	if err == nil && moved {
		return revisions.ErrMoved
	}
	return err
}
