package decide

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/charter-governance/charter/server/attention"
	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/internal/sessions"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

const maxStoredPromptBytes = 1024

// Router picks the rules that matter to a task, and records what a session was given.
type Router struct {
	Runner *sessions.Runner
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
func (r *Router) Route(ctx context.Context, request RouteRequest) (attention.Selection, int64, error) {
	routing := routing{RouteRequest: request, skills: r.Skills}
	target := sessions.Target{SessionID: request.SessionID, OrFleet: true, Fleet: request.Fleet, Acts: true}
	// A person who only looks at what a session would get has not delivered anything to it.
	if caller := auth.Caller(ctx); !auth.IsWorker(caller.Role) || request.SessionID == "" && caller.Token.SessionID == "" {
		s, err := r.Runner.Read(ctx, target)
		if err == nil {
			err = routing.pick(ctx, s)
		}
		return routing.selection, routing.delivery.Revision, err
	}
	err := revisions.RetryIfMoved(func() error {
		err := r.Runner.Run(ctx, target, func(s *sessions.Step) error { return routing.deliver(ctx, s) })
		if errors.Is(err, errPickAgain) {
			return revisions.ErrMoved
		}
		return err
	})
	return routing.selection, routing.delivery.Revision, err
}

// errPickAgain means that a publish came before the lock. Picking may build an index, which must not hold up the fleet.
var errPickAgain = errors.New("the rules were picked from an earlier revision")

// routing is one request, with the rules that were last picked for it.
type routing struct {
	RouteRequest
	skills    func(context.Context, model.Fleet) (*attention.SkillIndex, error)
	selection attention.Selection
	delivery  model.Delivery
}

func (r *routing) pick(ctx context.Context, s *sessions.Step) (err error) {
	session, revision := &s.Session, s.Fleet.Revision.Number
	if session.ID == "" && (r.OnlyNew || r.Compacted) {
		return model.Invalid("session_id", "is required with only_new or compacted")
	}
	if s.Compiled == nil {
		return revisions.ErrNoConstitution(s.Fleet.Name)
	}
	query := r.Request
	query.Task, query.TaskType = cmp.Or(query.Task, session.Task), cmp.Or(query.TaskType, session.TaskType)
	query.WorkspaceRoot = session.WorkspaceRoot
	if r.OnlyNew && !r.Compacted {
		deliveries, err := s.DB.Deliveries(ctx, *session, revision, s.Compiled.Settings.RedeliverAfter)
		if err != nil {
			return fmt.Errorf("reading earlier deliveries: %w", err)
		}
		query.Delivered, query.Listed = deliveredIDs(deliveries)
	}
	if query.Skills, err = r.skills(ctx, s.Fleet); err != nil {
		return err
	}
	r.selection = s.Compiled.Index().Route(query)
	r.delivery = deliveryOf(r.selection, revision, query.Delivered)
	r.delivery.Task, r.delivery.OnlyNew = s.Compiled.Masker().Prompt(r.Task, maxStoredPromptBytes), r.OnlyNew
	return nil
}

func (r *routing) deliver(ctx context.Context, s *sessions.Step) error {
	if _, unlocked := s.Lock(); unlocked != nil {
		if err := r.pick(ctx, s); err != nil {
			return err
		}
	} else if r.delivery.Revision != s.Fleet.Revision.Number {
		return errPickAgain
	}
	if !auth.IsWorker(s.Caller.Role) { // The token's role has changed since it was admitted.
		return nil
	}
	var entries []store.Entry
	if r.Compacted {
		entries = append(entries, store.SessionEntry(s.Session, model.EntryCompaction, s.Caller.Name, nil))
		s.ForgetSeen()
	}
	delivery := store.SessionEntry(s.Session, model.EntryDelivery, s.Caller.Name, r.delivery)
	// A hook starts its session before the user has said what it is for.
	if s.Session.Task == "" && r.delivery.Task != "" {
		s.Session.Task = strings.Clone(r.delivery.Task)
		store.SetTask(&delivery, s.Session.Task)
	}
	_, err := s.Commit(ctx, append(entries, delivery)...)
	return err
}

// deliveredIDs returns the ids of all that a session was shown, and of the rules that it was shown only as a line.
func deliveredIDs(deliveries []model.Delivery) (ids, listed map[string]bool) {
	ids, listed = map[string]bool{}, map[string]bool{}
	for _, delivery := range deliveries {
		if delivery.Constitution {
			ids[attention.ConstitutionID] = true
		}
		for _, id := range delivery.SummarizedIDs {
			if !ids[id] {
				ids[id], listed[id] = true, true
			}
		}
		for _, id := range delivery.RuleIDs {
			ids[id] = true
			delete(listed, id)
		}
	}
	return ids, listed
}

func deliveryOf(selection attention.Selection, revision int64, delivered map[string]bool) model.Delivery {
	delivery := model.Delivery{
		Revision: revision, Constitution: !delivered[attention.ConstitutionID],
		Skills: sliceutil.Map(selection.Skills, func(s attention.RoutedSkill) string { return s.Skill.Name }),
	}
	delivery.RuleIDs, delivery.SummarizedIDs = wholeAndSummarized(selection.Rules)
	return delivery
}
