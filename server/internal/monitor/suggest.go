package monitor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/charter-governance/charter/server/insight"
	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/catalog"
	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

const (
	defaultMinSessions = 3
	defaultMaxSessions = 500
	// maxEntriesPerSession bounds what is read of each session.
	maxEntriesPerSession = 1000
)

// Suggester drafts skills from a fleet's accepted work.
type Suggester struct {
	Store     *store.Store
	Revisions *revisions.Cache
	Editor    *catalog.Editor
}

// SuggestOptions narrow the drafts. The zero value takes the defaults.
type SuggestOptions struct {
	// MinSessions is how many sessions must share a workflow, and MaxSessions how many of the latest are read.
	MinSessions, MaxSessions int
	// Name, unless empty, selects one draft.
	Name string
	// Propose submits each draft in the caller's name, to the same review as any other skill.
	Propose bool
}

// Suggestion is a draft and, if it was to be proposed, either the stored version or why it was refused.
type Suggestion struct {
	insight.Draft
	Proposal          *model.SkillRecord
	NotProposedReason string
}

// Suggest returns the drafts, and the number of sessions that it read. A member's drafts come from their own sessions.
func (s Suggester) Suggest(ctx context.Context, fleet model.Fleet, options SuggestOptions) (_ []Suggestion, sessionsRead int, _ error) {
	if options.MinSessions == 1 {
		return nil, 0, model.Invalid("min_sessions", "must be at least 2: one session does not show what varies")
	}
	live, err := s.Revisions.Live(ctx, fleet)
	if err != nil {
		return nil, 0, err
	}
	caller := auth.Caller(ctx)
	sessions, err := s.Store.AcceptedSessions(ctx, fleet.Name, caller.OnlySessionsOf(), cmp.Or(options.MaxSessions, defaultMaxSessions))
	if err != nil {
		return nil, 0, err
	}
	learner := insight.Learner{Constitution: live.Constitution, Policy: live.Policy, Gate: live.Gate, Reviewer: live.Reviewer()}
	for _, session := range sessions {
		work, err := s.Store.AcceptedWork(ctx, fleet.Name, session, maxEntriesPerSession)
		if err != nil {
			return nil, 0, err
		}
		if err := learner.Read(ctx, work); err != nil {
			return nil, 0, err
		}
	}
	drafts := learner.Suggest(cmp.Or(options.MinSessions, defaultMinSessions))
	if name := options.Name; name != "" {
		if drafts = slices.DeleteFunc(drafts, func(d insight.Draft) bool { return d.Name != name }); len(drafts) == 0 {
			return nil, 0, model.Refuse(model.KindNotFound, "SUGGESTION_NOT_FOUND", "the recorded work suggests no skill named %q", name)
		}
	}
	suggestions := make([]Suggestion, len(drafts))
	for i, draft := range drafts {
		if suggestions[i].Draft = draft; options.Propose {
			if err := s.propose(ctx, fleet.Name, &suggestions[i]); err != nil {
				return nil, 0, fmt.Errorf("propose the draft %s: %w", draft.Name, err)
			}
		}
	}
	return suggestions, len(sessions), nil
}

// propose notes a refusal on the suggestion, so that it does not stop the other drafts.
func (s Suggester) propose(ctx context.Context, fleet string, d *Suggestion) error {
	proposed, err := s.Editor.Propose(ctx, "", fleet, model.SkillProposal{
		Name: d.Name, Version: d.Version, GovernanceRefs: d.GovernanceRefs, Files: d.Files, Source: model.SkillGenerated, Generator: insight.Generator,
	})
	if refusal, ok := errors.AsType[*model.Error](err); ok && refusal.Kind != model.KindUnavailable {
		d.NotProposedReason = refusal.Message
		return nil
	}
	d.Proposal = &proposed
	return err
}
