package revisions

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/paging"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// Reader reads the revisions of the fleets in a caller's scope.
type Reader struct {
	Store  *store.Store
	Lookup auth.Lookup
	Cache  *Cache
}

// Live returns the live revision of the named fleet, or of the organisation.
func (r *Reader) Live(ctx context.Context, fleetName string) (*Compiled, model.Revision, error) {
	fleet, err := r.Lookup.FleetOrOrg(ctx, fleetName)
	if err != nil {
		return nil, model.Revision{}, err
	}
	compiled, err := r.Cache.Live(ctx, fleet)
	return compiled, fleet.Revision, err
}

// at returns a revision by its number, where 0 is the live one.
func (r *Reader) at(ctx context.Context, fleetName string, number int64) (*Compiled, model.Revision, error) {
	compiled, live, err := r.Live(ctx, fleetName)
	if err != nil || number == 0 || number == live.Number {
		return compiled, live, err
	}
	if auth.Caller(ctx).Role == model.RoleAgent {
		return nil, live, model.Refuse(model.KindForbidden, "ROLE_FORBIDDEN", "an agent token reads only the live revision, which is %d", live.Number)
	}
	earlier, err := r.Store.Revision(ctx, live.Fleet, number)
	if err != nil {
		return nil, earlier, err
	}
	// Cache.Get would keep it in place of the live one, which the next check would then have to compile again.
	compiled, err = r.Cache.loadOnce(ctx, earlier)
	return compiled, earlier, err
}

// Rule returns a rule of a revision, where 0 is the live one.
func (r *Reader) Rule(ctx context.Context, fleetName string, number int64, id string) (*model.Rule, model.Revision, error) {
	compiled, revision, err := r.at(ctx, fleetName, number)
	if err != nil {
		return nil, revision, err
	}
	rule, found := compiled.AnyRule(id)
	if !found || rule.Shadow && !SeesShadows(ctx) {
		return nil, revision, model.Refuse(model.KindNotFound, "RULE_NOT_FOUND", "revision %d of fleet %q has no rule %q", revision.Number, revision.Fleet, id)
	}
	return rule, revision, nil
}

// Constraint is a constraint of a revision, with the rules that cite it and the checks that prove it.
type Constraint struct {
	model.Constraint
	RuleIDs, Checks []string
}

// Constraints returns one page of the constraints of the live revision.
func (r *Reader) Constraints(ctx context.Context, fleetName string, page paging.Request) (_ []Constraint, next string, _ model.Revision, _ error) {
	compiled, revision, err := r.Live(ctx, fleetName)
	if err != nil {
		return nil, "", revision, err
	}
	listed, next, err := paging.Sorted(page, compiled.Constraints, func(c model.Constraint) string { return c.ID })
	return sliceutil.Map(listed, compiled.withDependents), next, revision, err
}

// Constraint returns the constraint that has the given id or source in a revision, where 0 is the live one.
func (r *Reader) Constraint(ctx context.Context, fleetName string, number int64, id string) (Constraint, model.Revision, error) {
	compiled, revision, err := r.at(ctx, fleetName, number)
	if err != nil {
		return Constraint{}, revision, err
	}
	switch found := compiled.Resolve(id); len(found) {
	case 0:
		return Constraint{}, revision, model.Refuse(model.KindNotFound, "CONSTRAINT_NOT_FOUND", "revision %d of fleet %q has no constraint %q", revision.Number, revision.Fleet, id)
	case 1:
		return compiled.withDependents(*found[0]), revision, nil
	default:
		ids := sliceutil.Map(found, func(c *model.Constraint) string { return c.ID })
		return Constraint{}, revision, model.Invalid("id", "%q is the source of several constraints: %v", id, ids)
	}
}

func (c *Compiled) withDependents(constraint model.Constraint) Constraint {
	described := Constraint{Constraint: constraint}
	for i := range c.Rules {
		if slices.Contains(c.Rules[i].Refs, constraint.ID) {
			described.RuleIDs = append(described.RuleIDs, c.Rules[i].ID)
		}
	}
	for _, check := range c.Checks {
		if check.Proves == constraint.ID {
			described.Checks = append(described.Checks, check.Name)
		}
	}
	return described
}

// Find returns a revision by its number, where 0 is the live one.
func (r *Reader) Find(ctx context.Context, fleetName string, number int64) (model.Revision, error) {
	fleet, err := r.Lookup.FleetOrOrg(ctx, fleetName)
	switch {
	case err != nil:
		return model.Revision{}, err
	case number != 0:
		return r.Store.Revision(ctx, fleet.Name, number)
	case fleet.Revision.Number == 0:
		return model.Revision{}, ErrNoConstitution(fleet.Name)
	}
	return fleet.Revision, nil
}

// Files returns a revision as Find does, with the fleet's own files.
func (r *Reader) Files(ctx context.Context, fleetName string, number int64) (model.Revision, []model.File, error) {
	revision, err := r.Find(ctx, fleetName, number)
	if err != nil {
		return revision, nil, err
	}
	files, err := r.Store.Files(ctx, revision.Digest)
	return revision, files, err
}

// List returns one page of the revisions of a fleet, or of all the caller's fleets.
func (r *Reader) List(ctx context.Context, fleetName string, page paging.Request) ([]model.Revision, string, error) {
	scope, err := r.Lookup.ListScope(ctx, fleetName)
	if err != nil {
		return nil, "", err
	}
	return paging.Fetch(page,
		func(r model.Revision) store.RevisionKey {
			return store.RevisionKey{PublishedAt: r.PublishedAt, Fleet: r.Fleet, Number: r.Number}
		},
		func(after store.RevisionKey, limit int) ([]model.Revision, error) {
			return r.Store.Revisions(ctx, scope, after, limit)
		})
}

// Diff is a unified diff between two revisions of a fleet.
type Diff struct {
	From, To int64
	Text     string
}

// Diff compares both layers of two revisions. By default they are the live one and the one before it.
func (r *Reader) Diff(ctx context.Context, fleetName string, fromNumber, toNumber int64) (Diff, error) {
	to, err := r.Find(ctx, fleetName, toNumber)
	if err != nil {
		return Diff{}, err
	}
	var from model.Revision
	if number := cmp.Or(fromNumber, to.Number-1); number > 0 {
		if from, err = r.Store.Revision(ctx, to.Fleet, number); err != nil {
			return Diff{}, err
		}
	}
	before, err := r.bothLayers(ctx, from)
	if err != nil {
		return Diff{}, err
	}
	after, err := r.bothLayers(ctx, to)
	return Diff{From: from.Number, To: to.Number, Text: DiffFiles(before, after)}, err
}

func (r *Reader) bothLayers(ctx context.Context, revision model.Revision) ([]model.File, error) {
	files, err := r.Store.Files(ctx, revision.OrgDigest)
	if err != nil {
		return nil, err
	}
	for i := range files {
		files[i].Path = model.Org + "/" + files[i].Path
	}
	own, err := r.Store.Files(ctx, revision.Digest)
	return append(files, own...), err
}

// DiffFiles returns a diff that is valid UTF-8, whatever the files' encoding.
func DiffFiles(before, after []model.File) string {
	return model.Clip(constitution.DiffFiles(before, after), math.MaxInt)
}
