package server

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/internal/catalog"
	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// errDryRun rolls back a publish that has done everything else.
var errDryRun = errors.New("dry run")

// publication is one folder on its way to being live, for a fleet or for the organisation.
type publication struct {
	by            model.Caller
	fleet         string
	files         []model.File
	reason        string
	rollbackOf    int64
	dryRun        bool
	trustApproved bool
	// holdIfWeaker asks for a confirmation before enforcement is weakened, and confirmed gives one.
	holdIfWeaker bool
	confirmed    string

	held bool
	// stages holds the target first and then, for the organisation, every fleet.
	stages       []stage
	problems     []model.Problem
	skills       *catalog.Publication
	skillChanges []catalog.Change
}

// stage is what a publication does to one fleet.
type stage struct {
	revisions.Transition
	ruleChanges []constitution.RuleChange
}

func (p *publication) transitions() []revisions.Transition {
	return sliceutil.Map(p.stages, func(st stage) revisions.Transition { return st.Transition })
}

// publish validates and compiles with no lock held, then swaps the revisions in one transaction.
func (s *Server) publish(ctx context.Context, p *publication) error {
	p.skills = s.catalog.NewPublication(p.by.Principal, p.trustApproved)
	err := revisions.RetryIfMoved(func() error {
		if err := s.stage(ctx, p); err != nil {
			return err
		}
		if err := p.checkConfirmed(); err != nil {
			return err
		}
		if err := p.skills.Prepare(ctx, p.transitions()); err != nil {
			return err
		}
		if !p.dryRun && p.stages[0].Changes() {
			if err := s.store.SaveFiles(ctx, p.files); err != nil {
				return err
			}
		}
		return s.store.Update(ctx, p.fleet, func(tx *store.Tx) error { return s.commitPublication(ctx, tx, p) })
	})
	if p.held = errors.Is(err, errHeld); p.held || errors.Is(err, errDryRun) {
		return nil
	}
	if err != nil {
		return err
	}
	for _, st := range p.stages {
		// Take hold of what was compiled, so that the next check need not compile it again.
		if _, err := s.revisions.Get(ctx, st.To); err != nil {
			return err
		}
	}
	return nil
}

func (s *Server) stage(ctx context.Context, p *publication) error {
	target, err := s.store.Fleet(ctx, p.fleet)
	if err != nil {
		return err
	}
	org, own := p.files, []model.File(nil)
	if p.fleet != model.Org {
		own = p.files
		if org, err = s.store.Files(ctx, target.Revision.OrgDigest); err != nil {
			return err
		}
	}
	var compiled *constitution.Revision
	if compiled, p.problems = constitution.Lint(org, own); compiled == nil || model.HasErrors(p.problems) {
		return revisions.ErrFolder(p.problems)
	}

	next := target.Revision
	if digest := model.DigestFiles(p.files); digest != next.Digest {
		next.Number, next.Digest = next.Number+1, digest
	}
	p.stages = nil
	if err := s.addStage(ctx, p, target.Revision, next, compiled); err != nil {
		return err
	}
	if p.fleet == model.Org && p.stages[0].Changes() {
		return s.stageFleets(ctx, p)
	}
	return nil
}

// hasUneditedStarter also knows the starter of an earlier release, if that made the fleet.
func (s *Server) hasUneditedStarter(ctx context.Context, live model.Revision) (bool, error) {
	if live.Digest == "" {
		return false, nil
	}
	first, err := s.store.Revision(ctx, live.Fleet, 1)
	return live.Digest == model.DigestFiles(constitution.Starter()) || first.PublishedBy == model.System && live.Digest == first.Digest, err
}

// stageFleets lays every fleet's own files over the organisation's new ones. One conflict refuses all.
func (s *Server) stageFleets(ctx context.Context, p *publication) error {
	fleets, err := s.store.Fleets(ctx, model.FleetScope{AllFleets: true}, "", 0)
	if err != nil {
		return err
	}
	org := p.stages[0].To
	for _, fleet := range fleets {
		own, err := s.store.Files(ctx, fleet.Revision.Digest)
		if err != nil {
			return err
		}
		next := fleet.Revision
		next.Number, next.OrgRevision, next.OrgDigest = next.Number+1, org.Number, org.Digest
		compiled, problems := constitution.Build(p.files, own)
		givesWay := false
		if compiled == nil {
			if givesWay, err = s.hasUneditedStarter(ctx, fleet.Revision); err != nil {
				return err
			}
		}
		if givesWay {
			// Nobody chose the starter's words, so they must not stand in the organisation's way.
			next.Digest = ""
			compiled, problems = constitution.Build(p.files, nil)
			p.problems = append(p.problems, model.Problem{Severity: model.SeverityWarning, Message: fmt.Sprintf(
				"fleet %s had the unedited starter, which conflicts with this folder; it now has the organisation's rules alone", fleet.Name)})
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
		if err := s.addStage(ctx, p, fleet.Revision, next, compiled); err != nil {
			return err
		}
	}
	if model.HasErrors(p.problems) {
		return revisions.ErrFolder(p.problems)
	}
	return nil
}

func (s *Server) addStage(ctx context.Context, p *publication, from, to model.Revision, compiled *constitution.Revision) error {
	// A live revision that is damaged, or too new, must not stop the publish that replaces it. One
	// that merely could not be fetched must, or the rules that it loses would go unreported.
	before, err := s.revisions.Get(ctx, from)
	if err != nil && !isUnreadable(err) {
		return err
	}
	var live *model.Constitution
	if before != nil {
		live = before.Constitution
	}
	p.stages = append(p.stages, stage{
		Transition:  revisions.Transition{From: from, To: to, Before: before, After: s.revisions.Add(to, compiled)},
		ruleChanges: constitution.CompareRules(live, compiled.Constitution),
	})
	return nil
}

func isUnreadable(err error) bool {
	refusal, ok := errors.AsType[*model.Error](err)
	return ok && (refusal.Kind == model.KindDataLoss || refusal.Kind == model.KindPrecondition)
}

func (s *Server) commitPublication(ctx context.Context, tx *store.Tx, p *publication) error {
	if err := p.stillCurrent(ctx, tx); err != nil {
		return err
	}
	for i := range p.stages {
		st := &p.stages[i]
		if !st.Changes() {
			continue
		}
		published := model.Published{
			Revision: st.To.Number, Digest: st.To.Digest, OrgRevision: st.To.OrgRevision, OrgDigest: st.To.OrgDigest,
			Reason: p.reason, Constraints: constraintChanges(constraintsOf(st.Before), st.After.Constraints),
		}
		if i == 0 {
			published.RollbackOf = p.rollbackOf
		}
		err := tx.Publish(ctx, p.by.Name, st.To.Fleet, published)
		if err != nil {
			return err
		}
		if st.To, err = tx.Revision(ctx, st.To.Fleet, st.To.Number); err != nil {
			return err
		}
	}
	changes, warnings, err := p.skills.Commit(ctx, tx, p.transitions())
	if err != nil {
		return err
	}
	p.skillChanges, p.problems = changes, append(p.problems, warnings...)
	if p.dryRun {
		return errDryRun
	}
	return nil
}

// stillCurrent checks, under the lock, that nothing was published and no fleet made since staging.
func (p *publication) stillCurrent(ctx context.Context, tx *store.Tx) error {
	target, err := tx.Fleet(ctx, p.fleet)
	if err != nil {
		return err
	}
	current := []model.Fleet{target}
	if p.fleet == model.Org && p.stages[0].Changes() {
		fleets, err := tx.Fleets(ctx, model.FleetScope{AllFleets: true}, "", 0)
		if err != nil {
			return err
		}
		current = append(current, fleets...)
	}
	if !slices.EqualFunc(current, p.stages, func(f model.Fleet, st stage) bool {
		return f.Name == st.From.Fleet && f.Revision.Number == st.From.Number
	}) {
		return revisions.ErrMoved
	}
	return nil
}

func constraintsOf(g *revisions.Compiled) []model.Constraint {
	if g == nil {
		return nil
	}
	return g.Constraints
}

func constraintChanges(before, after []model.Constraint) (changes []model.ConstraintChange) {
	remaining := map[string]model.Constraint{}
	for _, c := range before {
		remaining[c.ID] = c
	}
	for _, c := range after {
		old, existed := remaining[c.ID]
		delete(remaining, c.ID)
		if !existed {
			changes = append(changes, model.ConstraintChange{ID: c.ID, Change: "added", Source: c.Source, Digest: c.Digest})
		} else if old != c {
			changes = append(changes, model.ConstraintChange{ID: c.ID, Change: "changed", Source: c.Source, Digest: c.Digest})
		}
	}
	for _, c := range before {
		if _, removed := remaining[c.ID]; removed {
			changes = append(changes, model.ConstraintChange{ID: c.ID, Change: "removed", Source: c.Source})
		}
	}
	return changes
}
