package server

import (
	"context"
	"errors"
	"fmt"
	"time"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/insight"
	"github.com/charter-governance/charter/server/internal/paging"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

const outcomesInterval = 30 * time.Second

func (s insightService) ListSkillOutcomes(ctx context.Context, req *charterv1.ListSkillOutcomesRequest) (*charterv1.ListSkillOutcomesResponse, error) {
	reach, err := s.lookup.ListScope(ctx, req.GetFleet())
	if err != nil {
		return nil, err
	}
	used, next, err := paging.Fetch(req,
		func(u store.UsedSkill) store.UsedSkillKey { return u.UsedSkillKey },
		func(after store.UsedSkillKey, limit int) ([]store.UsedSkill, error) {
			return s.store.UsedSkills(ctx, reach, req.GetName(), after, limit)
		})
	response := &charterv1.ListSkillOutcomesResponse{NextPageToken: next, Method: insight.OutcomeMethod}
	var reports []model.FirstReport
	for i, u := range used {
		if i == 0 || u.UsedIn != used[i-1].UsedIn {
			if reports, err = s.store.FirstReports(ctx, u.UsedIn, insight.OutcomeReports); err != nil {
				return nil, err
			}
			for _, source := range []model.SkillSource{model.SkillGenerated, model.SkillCurated} {
				response.Sources = append(response.Sources, &charterv1.SourceOutcome{
					Fleet: u.UsedIn, Source: toEnum[charterv1.SkillSource](source), Acceptance: acceptanceToProto(insight.SourceAcceptance(reports, source)),
				})
			}
		}
		response.Outcomes = append(response.Outcomes, &charterv1.SkillOutcome{
			Fleet: u.UsedIn, SkillFleet: u.Fleet, Name: u.Name, Version: u.Version, Source: toEnum[charterv1.SkillSource](u.Source),
			Uses: int32(u.Uses), Acceptance: acceptanceToProto(insight.VersionAcceptance(reports, u.SkillUse, time.Time{})),
		})
	}
	return response, err
}

// monitorOutcomes flags the versions that clearly go with fewer accepted reports.
func (s *Server) monitorOutcomes(ctx context.Context) error {
	backlogs, err := s.store.OutcomeBacklogs(ctx)
	for _, backlog := range backlogs {
		err = errors.Join(err, s.checkOutcomes(ctx, backlog))
	}
	return err
}

func (s *Server) checkOutcomes(ctx context.Context, backlog store.Backlog) error {
	reports, err := s.store.FirstReports(ctx, backlog.Fleet, insight.OutcomeReports)
	if err != nil {
		return err
	}
	checked := map[model.SkillUse]bool{}
	for _, report := range reports {
		for _, skill := range report.Skills {
			if !checked[skill] {
				checked[skill], err = true, errors.Join(err, s.flagIfWorse(ctx, reports, skill))
			}
		}
	}
	if err != nil {
		return err
	}
	return s.store.SaveOutcomesChecked(ctx, backlog)
}

// flagIfWorse counts only the uses since an approver last vouched for the version: they have seen the others.
func (s *Server) flagIfWorse(ctx context.Context, reports []model.FirstReport, skill model.SkillUse) error {
	if insight.VersionAcceptance(reports, skill, time.Time{}).Trend != insight.Worse {
		return nil
	}
	since, unflagged, err := s.store.LastVouchedAt(ctx, skill)
	a := insight.VersionAcceptance(reports, skill, since)
	if err != nil || !unflagged || a.Trend != insight.Worse {
		return err
	}
	// Flag ignores the very words that were cleared, and new evidence could come to the same figures. Hence the entry.
	return s.skillEditor.Flag(ctx, skill.Fleet, skill.Name, skill.Version, fmt.Sprintf(
		"First-try acceptance is %.0f%% with it (%d reports, up to entry %d) and %.0f%% without: %.0f points, 99%% interval %.0f to %.0f. This is observed, not causal.",
		100*a.With.Rate(), a.With.Total, reports[0].Seq, 100*a.WithoutRate, a.Difference, a.Low, a.High))
}

func acceptanceToProto(a insight.Acceptance) *charterv1.AcceptanceComparison {
	without := proportionToProto(a.Without)
	without.Rate = a.WithoutRate
	return &charterv1.AcceptanceComparison{
		WithSkill: proportionToProto(a.With), WithoutSkill: without,
		DifferencePoints: a.Difference, LowPoints: a.Low, HighPoints: a.High, Trend: toEnum[charterv1.Trend](a.Trend),
	}
}
