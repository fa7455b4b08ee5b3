package decide

import (
	"context"
	"slices"

	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/internal/sessions"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/priors"
	"github.com/charter-governance/charter/store"
)

// ExplainRequest asks about an action in a session, or else in a fleet and a workspace.
type ExplainRequest struct {
	SessionID, Fleet, WorkspaceRoot string
	// Principal, if set, is who would act.
	Principal string
	Action    model.Action
}

// Explain says what a check would decide and what the action would do. It records nothing.
func (c *Checker) Explain(ctx context.Context, request ExplainRequest) (Decision, *model.Effects, error) {
	s, err := c.Runner.Read(ctx, sessions.Target{SessionID: request.SessionID, OrFleet: true, Fleet: request.Fleet})
	if err != nil {
		return Decision{}, nil, err
	}
	if session := &s.Session; session.ID == "" {
		session.Fleet, session.FleetHaltReason = s.Fleet.Name, s.Fleet.HaltReason
		if session.WorkspaceRoot, err = sessions.CleanWorkspaceRoot(request.WorkspaceRoot); err != nil {
			return Decision{}, nil, err
		}
	}
	by, err := actingPrincipal(ctx, s, request.Principal)
	if err != nil {
		return Decision{}, nil, err
	}
	decision, effects, err := explainAs(ctx, s, by.Identity(), request.Action)
	if !revisions.SeesShadows(ctx) {
		decision.Shadowed = nil
	}
	return decision, effects, err
}

// actingPrincipal returns whose action to explain. One who oversees a session asks what would happen to its agent.
func actingPrincipal(ctx context.Context, s *sessions.Step, named string) (model.Principal, error) {
	switch isWorker := auth.IsWorker(s.Caller.Role); {
	case named == s.Caller.Name, named == "" && (isWorker || s.Session.ID == ""):
		return s.Caller.Principal, nil
	case named == "":
		return s.DB.Principal(ctx, model.FleetScope{AllFleets: true}, s.Session.StartedBy)
	case isWorker:
		return model.Principal{}, model.Refuse(model.KindForbidden, "ROLE_FORBIDDEN", "the role %s may ask only about its own actions", s.Caller.Role)
	}
	return s.DB.Principal(ctx, s.Caller.FleetScope, named)
}

func explain(ctx context.Context, s *sessions.Step, action model.Action) (Decision, *model.Effects, error) {
	return explainAs(ctx, s, s.Caller.Identity(), action)
}

func explainAs(ctx context.Context, s *sessions.Step, by model.Identity, action model.Action) (Decision, *model.Effects, error) {
	e, err := evaluate(ctx, s.Compiled, &s.Session, by, s.Fleet.Revision.Number, action)
	if err != nil {
		return Decision{}, nil, err
	}
	if err := e.recall(ctx, s, ""); err != nil {
		return Decision{}, nil, err
	}
	var history []model.Event
	if s.Session.ID != "" && e.needsPasses() {
		if history, err = s.Passes(ctx); err != nil {
			return Decision{}, nil, err
		}
	}
	e.checkRequirements(s.Compiled, history)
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
	// Shadowed is what the rules in shadow would do.
	Shadowed []model.Violation
}

// Replay judges a recorded action under any revision. A required check counts as passed only if
// it had passed when the action was first permitted. The timeline is the revision's own, and takes the actions in order.
func Replay(ctx context.Context, compiled *revisions.Compiled, timeline *priors.Timeline, d store.SessionDecision) (Replayed, error) {
	e, err := evaluate(ctx, compiled, &model.Session{SessionInfo: d.Session}, d.Session.Principal, d.Revision, d.Action)
	if err != nil {
		return Replayed{}, err
	}
	moment := &priors.Moment{Session: d.Session, Tree: d.TreeID, Workspace: d.Workspace, Stored: d.Action, At: d.JudgedAt()}
	if e.policy != nil {
		e.verdict = timeline.Judge(moment, func(session model.SessionInfo) model.Verdict { return e.policy.Judge(d.Action, &e.effects, session) })
	}
	for _, need := range e.verdict.Requirements {
		if !d.Effect.Permits() || !slices.Contains(d.Guarded, need.Check) {
			e.verdict.Add(need.Violation)
		}
	}
	for _, need := range e.verdict.ShadowRequirements {
		if !d.Effect.Permits() || !slices.Contains(d.Guarded, need.Check) {
			e.verdict.NoteShadowed(need.Violation)
		}
	}
	effect := e.verdict.Effect
	// An ask is taken to be approved if the action did run.
	if effect.Permits() || effect == model.Ask && (d.Effect.Permits() || d.Result != nil) {
		if timeline.Ran(moment, e.verdict.Use, e.facts); d.Result != nil {
			timeline.Ended(moment, d.Result.Facts.Failure, d.EndedAt)
		}
	}
	return Replayed{Effect: effect, Confirmable: effect == model.Ask && !needsApprover(e.verdict.Violations), RuleIDs: e.ruleIDs(effect), Shadowed: e.verdict.Shadowed}, nil
}
