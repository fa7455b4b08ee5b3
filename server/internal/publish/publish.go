// Package publish makes a governance folder the live revision of a fleet or of the organisation.
package publish

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/catalog"
	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// Publisher is the only use case that changes a fleet's rules.
type Publisher struct {
	Store     *store.Store
	Lookup    auth.Lookup
	Revisions *revisions.Cache
	Reader    *revisions.Reader
	Catalog   *catalog.Catalog
}

// Request is a folder to publish.
type Request struct {
	Fleet, Reason string
	Files         []model.File
	// TrustApproved takes the folder's word that a skill is approved.
	TrustApproved bool
	// HoldIfWeaker asks for a confirmation before enforcement is weakened, and Confirmation gives one.
	HoldIfWeaker bool
	Confirmation string
	// IfRevision, if set, must be the number of the live revision.
	IfRevision *int64
	// DryRun publishes nothing, and replays up to ReplayLimit recent actions of each fleet.
	DryRun      bool
	ReplayLimit int
}

// Result is what a publish did, or what it would do if it was held or a dry run.
type Result struct {
	Revision      model.Revision
	BaseRevision  int64
	Changed, Held bool
	Confirmation  string
	Problems      []model.Problem
	RuleChanges   []RuleChange
	SkillChanges  []catalog.Change
	// Diff and Replay are set by a dry run.
	Diff   string
	Replay *Replay
}

// Publish makes a folder live. All who may read the ledger may make a dry run.
func (pub *Publisher) Publish(ctx context.Context, request Request) (Result, error) {
	if role := auth.Caller(ctx).Role; role != model.RoleAdmin && !request.DryRun {
		return Result{}, model.Refuse(model.KindForbidden, "ROLE_FORBIDDEN", "only an admin publishes; the role %s may make a dry run", role)
	}
	fleet, err := pub.Lookup.FleetOrOrg(ctx, request.Fleet)
	if err != nil {
		return Result{}, err
	}
	request.Fleet = fleet.Name
	p := &publication{Publisher: pub, Request: request}
	result, err := p.run(ctx)
	if err != nil {
		return Result{}, err
	}
	if !request.DryRun {
		return result, nil
	}
	live, err := pub.Store.Files(ctx, p.stages[0].From.Digest)
	if err != nil {
		return Result{}, fmt.Errorf("reading the live files: %w", err)
	}
	result.Diff = revisions.DiffFiles(live, request.Files)
	result.Replay, err = p.replay(ctx)
	return result, err
}

// Rollback publishes the files of an earlier revision again, as a new revision.
func (pub *Publisher) Rollback(ctx context.Context, number int64, request Request) (Result, error) {
	old, files, err := pub.Reader.Files(ctx, request.Fleet, number)
	if err != nil {
		return Result{}, err
	}
	if old.Digest == "" {
		return Result{}, model.Invalid("revision", "%d has no files of the fleet's own to go back to", old.Number)
	}
	request.Fleet, request.Files = old.Fleet, files
	p := &publication{Publisher: pub, Request: request, rollbackOf: old.Number}
	return p.run(ctx)
}

// Starter gives a new fleet the starter constitution as its first revision.
func Starter(ctx context.Context, tx *store.Tx, fleet string) error {
	files := constitution.Starter()
	starter, problems := constitution.Build(nil, files)
	if starter == nil {
		return revisions.ErrFolder(problems)
	}
	if err := tx.SaveFiles(ctx, files); err != nil {
		return fmt.Errorf("saving the starter's files: %w", err)
	}
	return tx.Publish(ctx, model.System, fleet, model.Published{
		Revision: 1, Digest: model.DigestFiles(files), Reason: "the starter constitution", Marks: starter.Constitution.Marks(),
		Constraints: constraintChanges(nil, starter.Constitution.Constraints),
		RuleChanges: recordedChanges(constitution.CompareRules(nil, starter.Constitution), constitutionOf(nil), starter.Constitution, false),
	})
}

// publication is one request on its way to being live.
type publication struct {
	*Publisher
	Request
	rollbackOf int64

	// stages holds the target first and then, for the organisation, every fleet.
	stages       []stage
	problems     []model.Problem
	skills       *catalog.Publication
	skillChanges []catalog.Change
}

// errDryRun rolls back a publish that has done everything else.
var errDryRun = errors.New("dry run")

func (p *publication) run(ctx context.Context) (Result, error) {
	p.skills = p.Catalog.NewPublication(auth.Caller(ctx).Principal, p.TrustApproved)
	err := revisions.RetryIfMoved(func() error { return p.attempt(ctx) })
	switch {
	case errors.Is(err, errHeld):
		return p.result(true), nil
	case errors.Is(err, errDryRun):
		return p.result(false), nil
	case err != nil:
		return Result{}, fmt.Errorf("publishing to %s: %w", p.Fleet, err)
	}
	for _, st := range p.stages {
		// Keep what was compiled in the cache, so that the next check need not compile it again.
		if _, err := p.Revisions.Get(ctx, st.To); err != nil {
			return Result{}, err
		}
	}
	return p.result(false), nil
}

// attempt validates and compiles with no lock held, and then swaps the revisions in one transaction.
func (p *publication) attempt(ctx context.Context) error {
	if err := p.stage(ctx); err != nil {
		return err
	}
	if err := p.checkConfirmed(); err != nil {
		return err
	}
	if err := p.skills.Prepare(ctx, p.transitions()); err != nil {
		return err
	}
	if !p.DryRun && p.stages[0].Changes() {
		if err := p.Store.SaveFiles(ctx, p.Files); err != nil {
			return fmt.Errorf("saving the files: %w", err)
		}
	}
	return p.Store.Update(ctx, p.Fleet, func(tx *store.Tx) error { return p.commit(ctx, tx) })
}

func (p *publication) transitions() []revisions.Transition {
	return sliceutil.Map(p.stages, func(st stage) revisions.Transition { return st.Transition })
}

func (p *publication) commit(ctx context.Context, tx *store.Tx) error {
	if err := p.stillCurrent(ctx, tx); err != nil {
		return err
	}
	for i := range p.stages {
		st := &p.stages[i]
		if !st.Changes() {
			continue
		}
		published := model.Published{
			Revision: st.To.Number, Digest: st.To.Digest, OrgRevision: st.To.OrgRevision, OrgDigest: st.To.OrgDigest, Marks: st.After.Marks(),
			Reason: p.Reason, Constraints: constraintChanges(constitutionOf(st.Before).Constraints, st.After.Constraints),
			RuleChanges: recordedChanges(st.ruleChanges, constitutionOf(st.Before), st.After.Constitution, st.From.OrgDigest != st.To.OrgDigest),
		}
		if i == 0 {
			published.RollbackOf = p.rollbackOf
		}
		err := tx.Publish(ctx, auth.Caller(ctx).Name, st.To.Fleet, published)
		if err != nil {
			return err
		}
		if st.To, err = tx.Revision(ctx, st.To.Fleet, st.To.Number); err != nil {
			return err
		}
		if err := p.endExceptions(ctx, tx, st); err != nil {
			return err
		}
	}
	changes, warnings, err := p.skills.Commit(ctx, tx, p.transitions())
	if err != nil {
		return err
	}
	p.skillChanges, p.problems = changes, append(p.problems, warnings...)
	if p.DryRun {
		return errDryRun
	}
	return nil
}

// stillCurrent checks, under the lock, that nothing was published and no fleet made since staging.
func (p *publication) stillCurrent(ctx context.Context, tx *store.Tx) error {
	target, err := tx.Fleet(ctx, p.Fleet)
	if err != nil {
		return err
	}
	current := []model.Fleet{target}
	if p.Fleet == model.Org && p.stages[0].Changes() {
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

func constitutionOf(g *revisions.Compiled) *model.Constitution {
	if g == nil {
		return &model.Constitution{}
	}
	return g.Constitution
}
