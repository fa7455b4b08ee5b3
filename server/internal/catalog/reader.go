package catalog

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/attention"
	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/paging"
	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/skills"
	"github.com/charter-governance/charter/store"
)

// Reader reads the skills that a caller may see.
type Reader struct {
	Store     *store.Store
	Lookup    auth.Lookup
	Revisions *revisions.Reader
	Catalog   *Catalog
}

// fleet differs from Lookup.FleetOrOrg in that any caller may read the organisation's skills.
func (r *Reader) fleet(ctx context.Context, name string) (model.Fleet, error) {
	if name == model.Org {
		return r.Store.Fleet(ctx, name)
	}
	return r.Lookup.FleetOrOrg(ctx, name)
}

func (r *Reader) find(ctx context.Context, ref Ref) (model.Fleet, model.SkillRecord, error) {
	fleet, err := r.fleet(ctx, ref.Fleet)
	if err != nil {
		return fleet, model.SkillRecord{}, err
	}
	w := viewerOf(ctx)
	v, err := r.Catalog.find(ctx, w, fleet, ref.Name, ref.Version)
	return fleet, w.shown(v), err
}

// Get returns a version as the named fleet sees it, and its files if they are wanted and the caller may read them.
func (r *Reader) Get(ctx context.Context, ref Ref, withFiles bool) (model.SkillRecord, []model.File, error) {
	fleet, v, err := r.find(ctx, ref)
	if err != nil {
		return v, nil, err
	}
	if !withFiles {
		return v, nil, nil
	}
	if may, err := r.mayReadFiles(ctx, fleet, v); !may {
		return v, nil, err
	}
	files, err := r.Catalog.files(ctx, fleet, v)
	return v, files, err
}

// mayReadFiles lets people read anything, and workers only what one of their fleets is served.
func (r *Reader) mayReadFiles(ctx context.Context, seenFrom model.Fleet, v model.SkillRecord) (bool, error) {
	caller := auth.Caller(ctx)
	if !auth.IsWorker(caller.Role) {
		return true, nil
	}
	if v.State != model.SkillApproved || caller.Includes(seenFrom.Name) {
		return v.State == model.SkillApproved, nil
	}
	_, fleets, err := r.fleetsOf(ctx, "")
	if err != nil {
		return false, err
	}
	for _, fleet := range fleets {
		s, err := r.Catalog.snapshot(ctx, fleet)
		if err != nil {
			return false, err
		}
		if s.served[v.Name].SkillKey == v.SkillKey {
			return true, nil
		}
	}
	return false, nil
}

// fleetsOf returns the named fleet or, with no name, all of the caller's.
func (r *Reader) fleetsOf(ctx context.Context, name string) (model.FleetScope, []model.Fleet, error) {
	if name != "" {
		fleet, err := r.fleet(ctx, name)
		return model.FleetScope{Fleets: []string{name}}, []model.Fleet{fleet}, err
	}
	scope := auth.Caller(ctx).FleetScope
	fleets, err := r.Store.Fleets(ctx, scope, "", 0)
	return scope, fleets, err
}

// List returns one page of versions. An empty name, or no states, matches all.
func (r *Reader) List(ctx context.Context, fleetName, name string, states []model.SkillState, page paging.Request) ([]model.SkillRecord, string, error) {
	scope, fleets, err := r.fleetsOf(ctx, fleetName)
	if err != nil {
		return nil, "", err
	}
	// The store lacks the canonical skills. Nor does it know which of the organisation's are
	// suspended in one fleet, which a list of that fleet alone shows.
	var (
		unstored []model.SkillRecord
		withheld map[model.SkillKey]model.SkillRecord
	)
	for _, fleet := range fleets {
		s, err := r.Catalog.snapshot(ctx, fleet)
		if err != nil {
			return nil, "", err
		}
		if len(fleets) == 1 && !scope.AllFleets {
			withheld, unstored = s.withheld, slices.Collect(maps.Values(s.withheld))
		}
		for _, v := range s.served {
			if v.Canonical {
				unstored = append(unstored, v)
			}
		}
	}
	w := viewerOf(ctx)
	return paging.Fetch(page,
		func(v model.SkillRecord) model.SkillKey { return v.SkillKey },
		func(after model.SkillKey, limit int) ([]model.SkillRecord, error) {
			unstored = slices.DeleteFunc(unstored, func(v model.SkillRecord) bool {
				return compareKeys(v.SkillKey, after) <= 0 || name != "" && name != v.Name || len(states) > 0 && !slices.Contains(states, v.State)
			})
			stored, err := r.Store.Skills(ctx, store.SkillFilter{FleetScope: scope, Name: name, States: states, ForMember: string(w)}, after, limit+len(withheld))
			stored = slices.DeleteFunc(stored, func(v model.SkillRecord) bool { _, replaced := withheld[v.SkillKey]; return replaced })
			all := slices.Concat(unstored, stored)
			slices.SortStableFunc(all, func(a, b model.SkillRecord) int { return compareKeys(a.SkillKey, b.SkillKey) })
			return sliceutil.Map(all[:min(len(all), limit)], w.shown), err
		})
}

func compareKeys(a, b model.SkillKey) int {
	return cmp.Or(cmp.Compare(a.Fleet, b.Fleet), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Version, b.Version), cmp.Compare(a.Digest, b.Digest))
}

// ListPending returns one page of the versions that await a decision.
func (r *Reader) ListPending(ctx context.Context, fleetName string, includeBlocked bool, page paging.Request) ([]model.SkillRecord, string, error) {
	scope, err := r.Lookup.ListScope(ctx, fleetName)
	if err != nil {
		return nil, "", err
	}
	return paging.Fetch(page,
		func(v model.SkillRecord) store.SkillQueueKey {
			return store.SkillQueueKey{ProposedAt: v.ProposedAt, SkillKey: v.SkillKey}
		},
		func(after store.SkillQueueKey, limit int) ([]model.SkillRecord, error) {
			return r.Store.SkillQueue(ctx, scope, includeBlocked, after, limit)
		})
}

// Comparison is how a version differs from the version Base, which is empty if there is none.
type Comparison struct {
	Diff, Base string
	Summary    *Summary
}

// Diff compares a version with a base. The default base is the approved version or, if there is none, nothing.
func (r *Reader) Diff(ctx context.Context, ref Ref, baseVersion string) (Comparison, error) {
	fleet, v, err := r.find(ctx, ref)
	if err != nil {
		return Comparison{}, err
	}
	base, err := r.Catalog.find(ctx, viewerOf(ctx), fleet, ref.Name, baseVersion)
	if err != nil {
		return Comparison{}, err
	}
	if baseVersion == "" && base.State != model.SkillApproved {
		base = model.SkillRecord{}
	}
	return r.compare(ctx, fleet, base, v)
}

// DiffReplaced is Diff against the version that was approved last before this one.
func (r *Reader) DiffReplaced(ctx context.Context, ref Ref) (Comparison, error) {
	fleet, v, err := r.find(ctx, ref)
	if err != nil {
		return Comparison{}, err
	}
	base, err := r.replaced(ctx, v)
	if err != nil {
		return Comparison{}, err
	}
	return r.compare(ctx, fleet, base, v)
}

// replaced returns the version that was approved last before one, or the zero record.
func (r *Reader) replaced(ctx context.Context, v model.SkillRecord) (model.SkillRecord, error) {
	key, found, err := r.Store.ReplacedSkill(ctx, v.SkillKey)
	if !found {
		return model.SkillRecord{}, err
	}
	versions, err := r.Store.SkillVersions(ctx, v.Fleet, v.Name)
	if i := slices.IndexFunc(versions, func(other model.SkillRecord) bool { return other.SkillKey == key }); i >= 0 {
		return versions[i], nil
	}
	return model.SkillRecord{}, err
}

// compare takes the zero record for no base.
func (r *Reader) compare(ctx context.Context, fleet model.Fleet, base, v model.SkillRecord) (c Comparison, err error) {
	var before []model.File
	if base.Version != "" {
		if before, err = r.Catalog.files(ctx, fleet, base); err != nil {
			return c, err
		}
	}
	after, err := r.Catalog.files(ctx, fleet, v)
	if err != nil {
		return c, err
	}
	c.Diff, c.Base = revisions.DiffFiles(statementsOf(base), statementsOf(v))+revisions.DiffFiles(before, after), base.Version
	c.Summary, err = r.Catalog.compareSummaries(ctx, fleet, base, v)
	return c, err
}

// statementsOf lays out a version's references and stated constraints as files, for a diff.
func statementsOf(v model.SkillRecord) (files []model.File) {
	for path, lines := range map[string][]string{"(references)": v.GovernanceRefs, "(constraints)": v.Constraints} {
		if len(lines) > 0 {
			files = append(files, model.File{Path: path, Data: []byte(strings.Join(slices.Sorted(slices.Values(lines)), "\n") + "\n")})
		}
	}
	return files
}

// GenerationContext returns what a generator must know to write a skill for a workflow, and the revision that says so.
func (r *Reader) GenerationContext(ctx context.Context, fleetName, workflow string) (skills.Guidance, model.Revision, error) {
	compiled, revision, err := r.Revisions.Live(ctx, fleetName)
	if err != nil {
		return skills.Guidance{}, revision, err
	}
	routed := compiled.Index().Route(attention.Request{Task: workflow})
	rules := sliceutil.Map(routed.Rules, func(routed attention.Routed) *model.Rule { return routed.Rule })
	return compiled.Reviewer().GenerationContext(workflow, rules), revision, nil
}

// ExportFolder returns the live revision as a governance folder, with the fleet's skills as they now are.
func (r *Reader) ExportFolder(ctx context.Context, fleetName string) (model.Revision, []model.File, error) {
	revision, files, err := r.Revisions.Files(ctx, fleetName, 0)
	if err != nil {
		return revision, nil, err
	}
	versions, err := r.Store.SkillVersions(ctx, revision.Fleet, "")
	if err != nil {
		return revision, nil, fmt.Errorf("listing the skills of %s: %w", revision.Fleet, err)
	}
	var inventory []constitution.ExportedSkill
	for _, v := range versions {
		// A folder lists a version once, so files that were proposed under an entry's version replace the entry.
		if v.InventoryOnly() && slices.ContainsFunc(versions, func(other model.SkillRecord) bool {
			return other.Name == v.Name && other.Version == v.Version && !other.InventoryOnly()
		}) {
			continue
		}
		own, err := r.Store.Files(ctx, v.Digest)
		if err != nil {
			return revision, nil, fmt.Errorf("reading the files of %s: %w", v, err)
		}
		inventory = append(inventory, constitution.ExportedSkill{SkillProposal: v.Proposal(own), State: v.State, Created: v.ProposedAt})
	}
	return revision, constitution.Export(files, inventory), nil
}
