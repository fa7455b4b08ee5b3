package decide

import (
	"context"
	"fmt"
	"slices"

	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/internal/sessions"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// ExplainRequest asks about an action in a session, or else in a fleet and a workspace.
type ExplainRequest struct {
	SessionID, Fleet, WorkspaceRoot string
	Action                          model.Action
}

// Explain says what a check would decide and what the action would do. It records nothing.
func (c *Checker) Explain(ctx context.Context, request ExplainRequest) (Decision, *model.Effects, error) {
	state, err := c.Lookup.SessionOrFleet(ctx, request.SessionID, request.Fleet)
	if err != nil {
		return Decision{}, nil, err
	}
	session := state.Session
	if session.ID == "" {
		session.Fleet, session.FleetHaltReason = state.Fleet.Name, state.Fleet.HaltReason
		if session.WorkspaceRoot, err = sessions.CleanWorkspaceRoot(request.WorkspaceRoot); err != nil {
			return Decision{}, nil, err
		}
	}
	compiled, err := c.Revisions.Get(ctx, state.Fleet.Revision)
	if err != nil {
		return Decision{}, nil, err
	}
	return c.explain(ctx, compiled, session, state.Fleet.Revision.Number, request.Action)
}

func (c *Checker) explain(ctx context.Context, compiled *revisions.Compiled, session model.Session, revision int64, action model.Action) (Decision, *model.Effects, error) {
	e, err := evaluate(ctx, compiled, &session, revision, action)
	if err != nil {
		return Decision{}, nil, err
	}
	var history []model.Event
	if session.ID != "" && len(e.verdict.Requirements) > 0 {
		if history, err = c.Store.History(ctx, session, nil); err != nil {
			return Decision{}, nil, fmt.Errorf("reading the history: %w", err)
		}
	}
	e.checkRequirements(compiled, history)
	decision := e.decision("")
	decision.SyncsGit = slices.ContainsFunc(e.facts.WriteDetails, func(d model.WriteDetail) bool { return d.Kind == model.WriteSyncs })
	return decision, &e.effects, nil
}

// Replayed is what a revision makes of a past action.
type Replayed struct {
	Effect model.Effect
	// Confirmable is set if the session's own person may say yes to all that stops the action.
	Confirmable bool
	// RuleIDs are the rules that have that effect.
	RuleIDs []string
}

// Replay judges a recorded action under any revision. A required check counts as passed only if
// it had passed when the action was first permitted.
func Replay(ctx context.Context, compiled *revisions.Compiled, d store.SessionDecision) (Replayed, error) {
	e, err := evaluate(ctx, compiled, &model.Session{SessionInfo: d.Session}, d.Revision, d.Action)
	if err != nil {
		return Replayed{}, err
	}
	for _, need := range e.verdict.Requirements {
		if !d.Effect.Permits() || !slices.Contains(d.Guarded, need.Check) {
			e.verdict.Add(need.Violation)
		}
	}
	effect := e.verdict.Effect
	return Replayed{Effect: effect, Confirmable: effect == model.Ask && !needsApprover(e.verdict.Violations), RuleIDs: e.ruleIDs(effect)}, nil
}
