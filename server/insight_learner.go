package server

import (
	"cmp"
	"context"
	"errors"
	"slices"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/insight"
	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
)

const (
	defaultMinSessions = 3
	defaultMaxSessions = 500
	// learnedEntries bounds what is read of each session.
	learnedEntries = 1000
	shownSessions  = 5
)

func (s insightService) SuggestSkills(ctx context.Context, req *charterv1.SuggestSkillsRequest) (*charterv1.SuggestSkillsResponse, error) {
	fleet, err := s.lookup.Fleet(ctx, req.GetFleet())
	switch role := auth.Caller(ctx).Role; {
	case err != nil:
		return nil, err
	case req.GetPropose() && !auth.MayCall(role, charterv1.SkillService_ProposeSkill_FullMethodName):
		return nil, model.Refuse(model.KindForbidden, "ROLE_FORBIDDEN", "the role %s may see drafts, but not propose them", role)
	case req.GetMinSessions() == 1:
		return nil, model.Invalid("min_sessions", "must be at least 2: one session does not show what varies")
	}
	drafts, read, err := s.learn(ctx, fleet, req)
	if err != nil {
		return nil, err
	}
	if name := req.GetName(); name != "" {
		if drafts = slices.DeleteFunc(drafts, func(d insight.Draft) bool { return d.Name != name }); len(drafts) == 0 {
			return nil, model.Refuse(model.KindNotFound, "SUGGESTION_NOT_FOUND", "the recorded work suggests no skill named %q", name)
		}
	}
	suggestions := sliceutil.Map(drafts, draftToProto)
	for i := 0; req.GetPropose() && err == nil && i < len(suggestions); i++ {
		err = s.proposeDraft(ctx, fleet.Name, suggestions[i])
	}
	return &charterv1.SuggestSkillsResponse{Suggestions: suggestions, SessionsRead: int32(read)}, err
}

func (s *Server) learn(ctx context.Context, fleet model.Fleet, req *charterv1.SuggestSkillsRequest) (_ []insight.Draft, sessionsRead int, _ error) {
	g, err := s.revisions.Live(ctx, fleet)
	if err != nil {
		return nil, 0, err
	}
	sessions, err := s.store.AcceptedSessions(ctx, fleet.Name, int(cmp.Or(req.GetMaxSessions(), defaultMaxSessions)))
	if err != nil {
		return nil, 0, err
	}
	learner := insight.Learner{Constitution: g.Constitution, Policy: g.Policy, Gate: g.Gate, Reviewer: g.Reviewer()}
	for _, session := range sessions {
		work, err := s.store.AcceptedWork(ctx, fleet.Name, session, learnedEntries)
		if err != nil {
			return nil, 0, err
		}
		if err := learner.Read(ctx, work); err != nil {
			return nil, 0, err
		}
	}
	return learner.Suggest(int(cmp.Or(req.GetMinSessions(), defaultMinSessions))), len(sessions), nil
}

// proposeDraft goes through ProposeSkill itself, so that a draft gets no gentler review than any other skill.
func (s *Server) proposeDraft(ctx context.Context, fleet string, draft *charterv1.SkillSuggestion) error {
	proposed, err := skillService{editor: s.skillEditor}.ProposeSkill(ctx, &charterv1.ProposeSkillRequest{
		Fleet: fleet, Name: draft.GetName(), Version: draft.GetVersion(), GovernanceRefs: draft.GetGovernanceRefs(), Files: draft.GetFiles(),
		Source: charterv1.SkillSource_SKILL_SOURCE_GENERATED, Generator: insight.Generator,
	})
	if refusal, ok := errors.AsType[*model.Error](err); ok && refusal.Kind != model.KindUnavailable {
		draft.NotProposedReason = refusal.Message
		return nil
	}
	draft.Proposal = proposed.GetSkill()
	return err
}

func draftToProto(d insight.Draft) *charterv1.SkillSuggestion {
	return &charterv1.SkillSuggestion{
		Name: d.Name, Version: d.Version, Parameters: d.Parameters, GovernanceRefs: d.GovernanceRefs, Files: sliceutil.Map(d.Files, fileToProto),
		SessionCount: int32(len(d.SessionIDs)), SessionIds: d.SessionIDs[:min(len(d.SessionIDs), shownSessions)],
		Steps: sliceutil.Map(d.Steps, func(s insight.DraftStep) *charterv1.SuggestedStep {
			return &charterv1.SuggestedStep{Command: s.Command, Checks: s.Checks, Requires: s.Requires}
		}),
	}
}
