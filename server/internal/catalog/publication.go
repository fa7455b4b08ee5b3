package catalog

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/skills"
	"github.com/charter-governance/charter/store"
)

// lateProposals is how many versions a publish reviews under the lock, because they arrived after
// Prepare. With none, a busy generator could make it start again for ever.
const lateProposals = 8

// Publication is the part of one publish that concerns skills: it imports the folder's, and reviews
// every fleet's again under its new revision. Its methods take the transition of the fleet that is
// published to first and then, for the organisation, that of every fleet.
type Publication struct {
	catalog       *Catalog
	reviews       *reviewCache
	by            model.Principal
	trustApproved bool
}

// Change is what a publish did to one version.
type Change struct {
	Skill  model.SkillRecord
	Action model.SkillAction
	Reason string
}

// NewPublication starts a publish by an admin. trustApproved honours the folder's word that a skill is approved.
func (c *Catalog) NewPublication(by model.Principal, trustApproved bool) *Publication {
	return &Publication{catalog: c, reviews: newReviewCache(c.store.Reader), by: by, trustApproved: trustApproved}
}

// Prepare does the reviews that Commit will need. Call it with no lock held, and again before each retry.
func (p *Publication) Prepare(ctx context.Context, transitions []revisions.Transition) error {
	for i, t := range transitions {
		if _, _, err := p.plan(ctx, p.reviews, t, i == 0); err != nil {
			return err
		}
		if _, err := p.newlyWithheld(ctx, p.reviews.reader, t); err != nil {
			return err
		}
	}
	return nil
}

// Commit makes the changes, in the transaction that has just stored the revisions.
func (p *Publication) Commit(ctx context.Context, tx *store.Tx, transitions []revisions.Transition) (changes []Change, warnings []model.Problem, _ error) {
	reviews := p.reviews.inTx(tx, lateProposals)
	for i, t := range transitions {
		steps, problems, err := p.plan(ctx, reviews, t, i == 0)
		if err != nil {
			return nil, nil, err
		}
		warnings = append(warnings, problems...)
		for _, step := range steps {
			if step.First {
				if err := tx.SaveFiles(ctx, reviews.newFiles[step.After.Digest]); err != nil {
					return nil, nil, fmt.Errorf("saving the files of %s: %w", step.After, err)
				}
			}
			if step.Action != model.ActionReviewed {
				changes = append(changes, Change{step.After, step.Action, step.Reason})
			}
		}
		if err := recordSteps(ctx, tx, steps); err != nil {
			return nil, nil, err
		}
		withheld, err := p.newlyWithheld(ctx, tx.Reader, t)
		if err != nil {
			return nil, nil, err
		}
		for _, v := range withheld {
			changes = append(changes, Change{v, model.ActionSuspended, v.Reason})
			if err := tx.NotifySkillHolders(ctx, t.To.Fleet, v); err != nil {
				return nil, nil, fmt.Errorf("notifying the holders of %s: %w", v, err)
			}
		}
	}
	return changes, warnings, nil
}

// plan works out what a transition does to its fleet's own skills. Only the fleet that is published to imports any.
func (p *Publication) plan(ctx context.Context, reviews *reviewCache, t revisions.Transition, isTarget bool) (steps []model.SkillStep, problems []model.Problem, _ error) {
	stored, err := reviews.reader.SkillVersions(ctx, t.To.Fleet, "")
	if err != nil {
		return nil, nil, fmt.Errorf("listing the skills of %s: %w", t.To.Fleet, err)
	}
	versions, imports := map[string][]*model.SkillRecord{}, map[string][]model.SkillImport{}
	for _, v := range stored {
		versions[v.Name] = append(versions[v.Name], &v)
	}
	for _, imp := range t.After.Imports {
		if isTarget && isImportable(imp) {
			imports[imp.Name], versions[imp.Name] = append(imports[imp.Name], imp), slices.Clip(versions[imp.Name])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(versions)) {
		l := &skills.Lifecycle{Versions: versions[name]}
		reviews.attach(ctx, l, p.by, t.After, t.To.Number)
		if t.Changes() {
			if err := l.Republish(); err != nil {
				return nil, nil, err
			}
		}
		for _, imp := range imports[name] {
			found, err := p.importSkill(l, t.To.Fleet, imp)
			if err != nil {
				return nil, nil, err
			}
			problems = append(problems, found...)
		}
		steps = append(steps, l.Steps...)
	}
	if model.HasErrors(problems) {
		return nil, nil, revisions.ErrFolder(problems)
	}
	return steps, problems, nil
}

// isImportable leaves out the invalid skills that lint has warned of, which a compiled revision still lists.
func isImportable(imp model.SkillImport) bool {
	if len(imp.Files) == 0 {
		return skills.ValidateEntry(imp.SkillProposal) == nil
	}
	return skills.Validate(imp.SkillProposal) == nil
}

func (p *Publication) importSkill(l *skills.Lifecycle, fleet string, imp model.SkillImport) ([]model.Problem, error) {
	problem := func(severity model.Severity, format string, args ...any) []model.Problem {
		return []model.Problem{{Position: imp.At, Severity: severity, Message: fmt.Sprintf(format, args...)}}
	}
	if imp.Source == "" {
		imp.Source = model.SkillCurated
	}
	imported := NewRecord(fleet, imp.SkillProposal, model.Importer)
	p.reviews.newFiles[imported.Digest] = imp.Files
	claim := skills.Claim{Trusted: imp.Approved && p.trustApproved, Deprecated: imp.Deprecated}
	v, err := l.Import(imported, claim)
	if refusal, ok := errors.AsType[*model.Error](err); ok && refusal.Kind == model.KindExists {
		return problem(model.SeverityError, "%s", refusal.Message), nil
	}
	switch {
	case err != nil:
		return nil, err
	case claim.Trusted && v.State != model.SkillApproved:
		return problem(model.SeverityWarning, "%s is listed as approved, but is %s here and stays so", v, v.State), nil
	case v.Digest == imported.Digest && !skills.SameStatements(*v, imported):
		return problem(model.SeverityWarning, "%s keeps the references and constraints that it came with; give it a new version to change them", v), nil
	}
	return nil, nil
}

// newlyWithheld returns the organisation's skills that a fleet's new revision stops it from being
// served. They stay approved for the other fleets.
func (p *Publication) newlyWithheld(ctx context.Context, r store.Reader, t revisions.Transition) (withheld []model.SkillRecord, _ error) {
	if !t.Changes() || t.To.Fleet == model.Org {
		return nil, nil
	}
	approved, err := versionsIn(ctx, r, model.Org, model.SkillApproved)
	if err != nil {
		return nil, err
	}
	for _, v := range approved {
		before := v
		if t.Before != nil {
			if before, err = p.catalog.asSeenBy(ctx, r, t.Before, t.From, v); err != nil {
				return nil, err
			}
		}
		after, err := p.catalog.asSeenBy(ctx, r, t.After, t.To, v)
		if err != nil {
			return nil, err
		}
		if before.State == model.SkillApproved && after.State != model.SkillApproved {
			withheld = append(withheld, after)
		}
	}
	return withheld, nil
}
