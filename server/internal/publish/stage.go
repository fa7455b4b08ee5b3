package publish

import (
	"context"
	"errors"
	"fmt"

	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/model"
)

// stage is what a publication does to one fleet.
type stage struct {
	revisions.Transition
	ruleChanges []constitution.RuleChange
}

// stage validates and compiles the folder for each fleet that it would change.
func (p *publication) stage(ctx context.Context) error {
	target, err := p.Store.Fleet(ctx, p.Fleet)
	if err != nil {
		return err
	}
	if err := p.checkBase(target); err != nil {
		return err
	}
	org, own := p.Files, []model.File(nil)
	if p.Fleet != model.Org {
		own = p.Files
		if org, err = p.Store.Files(ctx, target.Revision.OrgDigest); err != nil {
			return err
		}
	}
	var compiled *constitution.Revision
	if compiled, p.problems = constitution.Lint(org, own); compiled == nil || model.HasErrors(p.problems) {
		return revisions.ErrFolder(p.problems)
	}

	next := target.Revision
	if digest := model.DigestFiles(p.Files); digest != next.Digest {
		next.Number, next.Digest = next.Number+1, digest
	}
	p.stages = nil
	if err := p.addStage(ctx, target.Revision, next, compiled); err != nil {
		return err
	}
	if p.Fleet == model.Org && p.stages[0].Changes() {
		return p.stageFleets(ctx)
	}
	return nil
}

// hasUneditedStarter reports whether a fleet has the starter of this release, or still has the one that made it.
func (p *publication) hasUneditedStarter(ctx context.Context, live model.Revision) (bool, error) {
	if live.Digest == "" {
		return false, nil
	}
	first, err := p.Store.Revision(ctx, live.Fleet, 1)
	return live.Digest == model.DigestFiles(constitution.Starter()) || first.PublishedBy == model.System && live.Digest == first.Digest, err
}

// stageFleets lays every fleet's own files over the organisation's new ones. One conflict refuses all.
func (p *publication) stageFleets(ctx context.Context) error {
	fleets, err := p.Store.Fleets(ctx, model.FleetScope{AllFleets: true}, "", 0)
	if err != nil {
		return err
	}
	org := p.stages[0].To
	for _, fleet := range fleets {
		own, err := p.Store.Files(ctx, fleet.Revision.Digest)
		if err != nil {
			return err
		}
		next := fleet.Revision
		next.Number, next.OrgRevision, next.OrgDigest = next.Number+1, org.Number, org.Digest
		compiled, problems := constitution.Build(p.Files, own)
		dropStarter := false
		if compiled == nil {
			if dropStarter, err = p.hasUneditedStarter(ctx, fleet.Revision); err != nil {
				return err
			}
		}
		if dropStarter {
			// Nobody chose the starter's words, so they must not block the organisation's.
			next.Digest = ""
			compiled, problems = constitution.Build(p.Files, nil)
			p.problems = append(p.problems, model.Problem{Severity: model.SeverityWarning, Message: fmt.Sprintf(
				"fleet %s had the unedited starter, which conflicts with this folder; publishing leaves it with the organisation's rules alone", fleet.Name)})
		}
		for _, problem := range problems {
			if problem.Severity == model.SeverityError {
				problem.Message = fmt.Sprintf("in fleet %s: %s", fleet.Name, problem.Message)
				p.problems = append(p.problems, problem)
			}
		}
		if compiled == nil {
			continue
		}
		if err := p.addStage(ctx, fleet.Revision, next, compiled); err != nil {
			return err
		}
	}
	if model.HasErrors(p.problems) {
		return revisions.ErrFolder(p.problems)
	}
	return nil
}

func (p *publication) addStage(ctx context.Context, from, to model.Revision, compiled *constitution.Revision) error {
	// A live revision that is damaged, or too new, must not stop the publish that replaces it. One
	// that merely could not be fetched must, or the rules that it loses would go unreported.
	before, err := p.Revisions.Get(ctx, from)
	if err != nil && !isUnreadable(err) {
		return err
	}
	var live *model.Constitution
	if before != nil {
		live = before.Constitution
	}
	p.stages = append(p.stages, stage{
		Transition:  revisions.Transition{From: from, To: to, Before: before, After: p.Revisions.Add(to, compiled)},
		ruleChanges: constitution.CompareRules(live, compiled.Constitution),
	})
	return nil
}

func isUnreadable(err error) bool {
	refusal, ok := errors.AsType[*model.Error](err)
	return ok && (refusal.Kind == model.KindDataLoss || refusal.Kind == model.KindPrecondition)
}
