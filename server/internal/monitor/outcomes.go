package monitor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/charter-governance/charter/server/insight"
	"github.com/charter-governance/charter/server/internal/catalog"
	"github.com/charter-governance/charter/server/internal/paging"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// OutcomesInterval is how often Outcomes.Run should be called.
const OutcomesInterval = 30 * time.Second

// Outcomes compares first reports made with skills and without them.
type Outcomes struct {
	Store  *store.Store
	Editor *catalog.Editor
}

// VersionOutcome is how one version has done in the fleet that used it.
type VersionOutcome struct {
	store.UsedSkill
	Acceptance insight.Acceptance
}

// SourceOutcome is how all the generated, or all the curated, skills have done in a fleet.
type SourceOutcome struct {
	Fleet      string
	Source     model.SkillSource
	Acceptance insight.Acceptance
}

// OutcomesPage is a page of versions, with both sources of each fleet that appears on it.
type OutcomesPage struct {
	Versions  []VersionOutcome
	Sources   []SourceOutcome
	NextToken string
}

// List returns a page of the versions that sessions have activated: all, or those of the named skill.
func (o Outcomes) List(ctx context.Context, scope model.FleetScope, name string, req paging.Request) (OutcomesPage, error) {
	used, next, err := paging.Fetch(req,
		func(u store.UsedSkill) store.UsedSkillKey { return u.UsedSkillKey },
		func(after store.UsedSkillKey, limit int) ([]store.UsedSkill, error) {
			return o.Store.UsedSkills(ctx, scope, name, after, limit)
		})
	page := OutcomesPage{NextToken: next}
	var reports []model.FirstReport
	for i, u := range used {
		if i == 0 || u.UsedIn != used[i-1].UsedIn {
			if reports, err = o.Store.FirstReports(ctx, u.UsedIn, insight.OutcomeReports); err != nil {
				return OutcomesPage{}, err
			}
			for _, source := range []model.SkillSource{model.SkillGenerated, model.SkillCurated} {
				acceptance, err := o.Store.CompareAcceptance(ctx, insight.SourceStrata(reports, source))
				if err != nil {
					return OutcomesPage{}, err
				}
				page.Sources = append(page.Sources, SourceOutcome{Fleet: u.UsedIn, Source: source, Acceptance: acceptance})
			}
		}
		acceptance, err := o.Store.CompareAcceptance(ctx, insight.VersionStrata(reports, u.SkillUse, time.Time{}))
		if err != nil {
			return OutcomesPage{}, err
		}
		page.Versions = append(page.Versions, VersionOutcome{UsedSkill: u, Acceptance: acceptance})
	}
	return page, err
}

// Run is one round of the background job. It flags the versions that clearly go with fewer accepted reports.
func (o Outcomes) Run(ctx context.Context) error {
	backlogs, err := o.Store.OutcomeBacklogs(ctx)
	for _, backlog := range backlogs {
		if fleetErr := o.checkFleet(ctx, backlog); fleetErr != nil {
			err = errors.Join(err, fmt.Errorf("check the skill outcomes of fleet %q: %w", backlog.Fleet, fleetErr))
		}
	}
	return err
}

func (o Outcomes) checkFleet(ctx context.Context, backlog store.Backlog) error {
	reports, err := o.Store.FirstReports(ctx, backlog.Fleet, insight.OutcomeReports)
	checked := map[model.SkillUse]bool{}
	for _, report := range reports {
		for _, skill := range report.Skills {
			if !checked[skill] {
				checked[skill], err = true, errors.Join(err, o.flagIfWorse(ctx, reports, skill))
			}
		}
	}
	if err != nil {
		return err
	}
	return o.Store.SaveOutcomesChecked(ctx, backlog)
}

// flagIfWorse flags a version that is worse over all of its uses, and also over those since an
// approver last looked at it. The approver has accepted the evidence from before that.
func (o Outcomes) flagIfWorse(ctx context.Context, reports []model.FirstReport, skill model.SkillUse) error {
	overall, err := o.Store.CompareAcceptance(ctx, insight.VersionStrata(reports, skill, time.Time{}))
	if overall.Trend != insight.Worse {
		return err
	}
	since, unflagged, err := o.Store.LastApprovedAt(ctx, skill)
	if !unflagged {
		return err
	}
	a, err := o.Store.CompareAcceptance(ctx, insight.VersionStrata(reports, skill, since))
	if a.Trend != insight.Worse {
		return err
	}
	// Flag ignores a repeat of the flag that was last cleared. Naming the entry keeps new evidence
	// that comes to the same figures from being taken for one.
	return o.Editor.Flag(ctx, skill.Fleet, skill.Name, skill.Version, fmt.Sprintf(
		"First-try acceptance is %.0f%% with it (%d reports, up to entry %d) and %.0f%% without: %.0f points, 99%% interval %.0f to %.0f. This is observed, not causal.",
		100*a.With.Rate(), a.With.Total, reports[0].Seq, 100*a.WithoutRate, a.Difference, a.Low, a.High))
}
