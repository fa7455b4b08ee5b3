package server

import (
	"cmp"
	"context"
	"slices"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/attention"
	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/internal/sessions"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

type routingService struct {
	charterv1.UnsafeRoutingServiceServer
	*Server
}

func (s routingService) RouteRules(ctx context.Context, req *charterv1.RouteRulesRequest) (response *charterv1.RouteRulesResponse, _ error) {
	err := revisions.RetryIfMoved(func() error {
		state, err := s.lookup.SessionOrFleet(ctx, req.GetSessionId(), req.GetFleet())
		if err != nil {
			return err
		}
		selection, delivered, err := s.route(ctx, state, req)
		if err != nil {
			return err
		}
		response = selectionToProto(selection, state.Fleet.Revision.Number)
		// A person who only looks at what a session would get has not delivered anything to it.
		if state.Session.ID == "" || !auth.IsWorker(auth.Caller(ctx).Role) {
			return nil
		}
		delivery := deliveryOf(selection, state.Fleet.Revision.Number, delivered)
		delivery.Task, delivery.OnlyNew = summarize(req.GetTask()), req.GetOnlyNew()
		return s.recordDelivery(ctx, state, req.GetCompacted(), delivery)
	})
	return response, err
}

func (s routingService) route(ctx context.Context, state store.SessionState, req *charterv1.RouteRulesRequest) (_ attention.Selection, delivered map[string]bool, _ error) {
	session := state.Session
	if session.ID == "" && (req.GetOnlyNew() || req.GetCompacted()) {
		return attention.Selection{}, nil, model.Invalid("session_id", "is required with only_new or compacted")
	}
	g, err := s.revisions.Live(ctx, state.Fleet)
	if err != nil {
		return attention.Selection{}, nil, err
	}
	if req.GetOnlyNew() && !req.GetCompacted() {
		deliveries, err := s.store.Deliveries(ctx, session, state.Fleet.Revision.Number, g.Settings.RedeliverAfter)
		if err != nil {
			return attention.Selection{}, nil, err
		}
		delivered = deliveredIDs(deliveries)
	}
	served, err := s.catalog.Index(ctx, state.Fleet)
	if err != nil {
		return attention.Selection{}, nil, err
	}
	return g.Index().Route(attention.Request{
		Task: cmp.Or(req.GetTask(), session.Task), Paths: req.GetPaths(), TaskType: cmp.Or(req.GetTaskType(), session.TaskType),
		WorkspaceRoot: session.WorkspaceRoot, MaxRules: int(req.GetMaxRules()), MaxChars: int(req.GetMaxChars()), Delivered: delivered, Skills: served,
	}), delivered, nil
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

func (s routingService) recordDelivery(ctx context.Context, state store.SessionState, compacted bool, delivery model.Delivery) error {
	actor := auth.Caller(ctx).Name
	moved := false
	err := s.locker.Act(ctx, state, func(l sessions.Locked) error {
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
			if _, err := l.Tx.Append(ctx, store.SessionEntry(l.Session, model.EntryCompaction, actor, nil)); err != nil {
				return err
			}
			// Seats remember which scoped rules the session has seen.
			if err := l.Tx.NewEpoch(ctx); err != nil {
				return err
			}
		}
		_, err := l.Tx.Append(ctx, store.SessionEntry(l.Session, model.EntryDelivery, actor, delivery))
		return err
	})
	if err == nil && moved {
		return revisions.ErrMoved
	}
	return err
}

func selectionToProto(selection attention.Selection, revision int64) *charterv1.RouteRulesResponse {
	return &charterv1.RouteRulesResponse{
		Context: selection.Context, Revision: revision, CutRuleIds: selection.Cut, Notices: selection.Notices,
		ConstraintIds: sliceutil.Map(selection.Constraints, func(c *model.Constraint) string { return c.ID }),
		Rules: sliceutil.Map(selection.Rules, func(r attention.Routed) *charterv1.RoutedRule {
			return &charterv1.RoutedRule{Id: r.Rule.ID, Reason: r.Reason, Description: r.Rule.Description, Always: r.Rule.Always, Summarized: r.Summarized}
		}),
		Skills: sliceutil.Map(selection.Skills, func(s attention.RoutedSkill) *charterv1.RoutedSkill {
			return &charterv1.RoutedSkill{Name: s.Skill.Name, Version: s.Skill.Version, Description: s.Skill.Description, Reason: s.Reason}
		}),
	}
}
