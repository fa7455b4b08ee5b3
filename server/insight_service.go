package server

import (
	"context"

	"google.golang.org/protobuf/types/known/timestamppb"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/insight"
	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/monitor"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// maxShownSessions bounds the examples that come with a suggestion.
const maxShownSessions = 5

type insightService struct {
	charterv1.UnsafeInsightServiceServer
	lookup    auth.Lookup
	drift     monitor.Drift
	outcomes  monitor.Outcomes
	suggester monitor.Suggester
	routing   monitor.Routing
}

func (s insightService) ListDrift(ctx context.Context, req *charterv1.ListDriftRequest) (*charterv1.ListDriftResponse, error) {
	scope, err := s.lookup.ListScope(ctx, req.GetFleet())
	if err != nil {
		return nil, err
	}
	page, err := s.drift.List(ctx, scope, req.GetAgent(), req)
	return &charterv1.ListDriftResponse{
		Method: insight.DriftMethod, UnreadEntries: page.Unread, NextPageToken: page.NextToken,
		Agents: sliceutil.Map(page.Agents, func(a monitor.AgentDrift) *charterv1.AgentDrift {
			return &charterv1.AgentDrift{Fleet: a.Fleet, Agent: a.Agent, Series: sliceutil.Map(a.Series, seriesToProto)}
		}),
	}, err
}

func (s insightService) ListSkillOutcomes(ctx context.Context, req *charterv1.ListSkillOutcomesRequest) (*charterv1.ListSkillOutcomesResponse, error) {
	scope, err := s.lookup.ListScope(ctx, req.GetFleet())
	if err != nil {
		return nil, err
	}
	page, err := s.outcomes.List(ctx, scope, req.GetName(), req)
	return &charterv1.ListSkillOutcomesResponse{
		Method: insight.OutcomeMethod, NextPageToken: page.NextToken,
		Outcomes: sliceutil.Map(page.Versions, func(v monitor.VersionOutcome) *charterv1.SkillOutcome {
			return &charterv1.SkillOutcome{
				Fleet: v.UsedIn, SkillFleet: v.Fleet, Name: v.Name, Version: v.Version, Source: toEnum[charterv1.SkillSource](v.Source),
				Uses: int32(v.Uses), Acceptance: acceptanceToProto(v.Acceptance),
			}
		}),
		Sources: sliceutil.Map(page.Sources, func(o monitor.SourceOutcome) *charterv1.SourceOutcome {
			return &charterv1.SourceOutcome{Fleet: o.Fleet, Source: toEnum[charterv1.SkillSource](o.Source), Acceptance: acceptanceToProto(o.Acceptance)}
		}),
	}, err
}

func (s insightService) GetRoutingReport(ctx context.Context, req *charterv1.GetRoutingReportRequest) (*charterv1.GetRoutingReportResponse, error) {
	report, err := s.routing.Report(ctx, req.GetFleet())
	return &charterv1.GetRoutingReportResponse{
		NeverRoutedRuleIds: report.Never, Sessions: int32(report.Sessions), Since: timestamppb.New(report.Since), Revision: report.Revision,
		Missed: sliceutil.Map(report.Missed, func(r store.RuleRouting) *charterv1.MissedRule {
			return &charterv1.MissedRule{
				RuleId: r.RuleID, BrokenSessions: int32(r.Broken), FetchedSessions: int32(r.Fetched), RoutedSessions: int32(r.Routed),
				SessionId: r.SessionID, Task: r.Task,
			}
		}),
	}, err
}

func (s insightService) SuggestSkills(ctx context.Context, req *charterv1.SuggestSkillsRequest) (*charterv1.SuggestSkillsResponse, error) {
	fleet, err := s.lookup.Fleet(ctx, req.GetFleet())
	if err != nil {
		return nil, err
	}
	if role := auth.Caller(ctx).Role; req.GetPropose() && !auth.MayCall(role, charterv1.SkillService_ProposeSkill_FullMethodName) {
		return nil, model.Refuse(model.KindForbidden, "ROLE_FORBIDDEN", "the role %s may see drafts, but not propose them", role)
	}
	suggestions, read, err := s.suggester.Suggest(ctx, fleet, monitor.SuggestOptions{
		MinSessions: int(req.GetMinSessions()), MaxSessions: int(req.GetMaxSessions()), Name: req.GetName(), Propose: req.GetPropose(),
	})
	toProto := func(d monitor.Suggestion) *charterv1.SkillSuggestion { return suggestionToProto(ctx, d) }
	return &charterv1.SuggestSkillsResponse{Suggestions: sliceutil.Map(suggestions, toProto), SessionsRead: int32(read)}, err
}

func seriesToProto(s insight.Series) *charterv1.DriftSeries {
	return &charterv1.DriftSeries{
		Metric: toEnum[charterv1.DriftMetric](s.Metric), FailureMode: toEnum[charterv1.FailureMode](s.Mode),
		Comparisons: sliceutil.Map(s.Comparisons, func(c insight.Comparison) *charterv1.DriftComparison {
			return &charterv1.DriftComparison{
				Split: toEnum[charterv1.DriftSplit](c.Split), Baseline: proportionToProto(c.Baseline), Observed: proportionToProto(c.Observed),
				Z: c.Z, Trend: toEnum[charterv1.Trend](c.Trend),
			}
		}),
		Windows: sliceutil.Map(s.Windows, func(w insight.Window) *charterv1.DriftWindow {
			return &charterv1.DriftWindow{EndedAt: timestamppb.New(w.EndedAt), Observed: proportionToProto(w.Proportion)}
		}),
	}
}

func proportionToProto(p insight.Proportion) *charterv1.Proportion {
	return &charterv1.Proportion{Count: int32(p.Count), Total: int32(p.Total), Rate: p.Rate()}
}

func acceptanceToProto(a insight.Acceptance) *charterv1.AcceptanceComparison {
	without := proportionToProto(a.Without)
	without.Rate = a.WithoutRate
	return &charterv1.AcceptanceComparison{
		WithSkill: proportionToProto(a.With), WithoutSkill: without,
		DifferencePoints: a.Difference, LowPoints: a.Low, HighPoints: a.High, Trend: toEnum[charterv1.Trend](a.Trend),
	}
}

func suggestionToProto(ctx context.Context, d monitor.Suggestion) *charterv1.SkillSuggestion {
	suggestion := &charterv1.SkillSuggestion{
		Name: d.Name, Version: d.Version, Parameters: d.Parameters, GovernanceRefs: d.GovernanceRefs, Files: sliceutil.Map(d.Files, fileToProto),
		SessionCount: int32(len(d.SessionIDs)), SessionIds: d.SessionIDs[:min(len(d.SessionIDs), maxShownSessions)], NotProposedReason: d.NotProposedReason,
		Steps: sliceutil.Map(d.Steps, func(s insight.DraftStep) *charterv1.SuggestedStep {
			return &charterv1.SuggestedStep{Command: s.Command, Checks: s.Checks, Requires: s.Requires}
		}),
	}
	if d.Proposal != nil {
		suggestion.Proposal = skillToProto(ctx, *d.Proposal)
	}
	return suggestion
}
