package server

import (
	"cmp"
	"context"
	"slices"
	"strings"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/paging"
	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// skillViewpoint is fleetOrOrg for reads: every fleet may see the organisation's skills.
func (s *Server) skillViewpoint(ctx context.Context, name string) (model.Fleet, error) {
	if name == model.Org {
		return s.store.Fleet(ctx, name)
	}
	return s.lookup.FleetOrOrg(ctx, name)
}

// viewSkill finds a version as the named fleet sees it.
func (s skillService) viewSkill(ctx context.Context, fleetName, name, version string) (model.Fleet, model.SkillRecord, error) {
	fleet, err := s.skillViewpoint(ctx, fleetName)
	if err != nil {
		return fleet, model.SkillRecord{}, err
	}
	v, err := s.findSkill(ctx, fleet, name, version)
	return fleet, v, err
}

func (s skillService) GetSkill(ctx context.Context, req *charterv1.GetSkillRequest) (*charterv1.GetSkillResponse, error) {
	fleet, v, err := s.viewSkill(ctx, req.GetFleet(), req.GetName(), req.GetVersion())
	if err != nil {
		return nil, err
	}
	response := &charterv1.GetSkillResponse{Skill: skillToProto(v)}
	if !req.GetIncludeFiles() {
		return response, nil
	}
	if may, err := s.mayReadFiles(ctx, fleet, v); err != nil || !may {
		return response, err
	}
	files, err := s.skillFiles(ctx, fleet, v)
	response.Skill.Files = sliceutil.Map(files, fileToProto)
	return response, err
}

// mayReadFiles lets people read anything, and workers only what one of their fleets is served.
func (s skillService) mayReadFiles(ctx context.Context, viewpoint model.Fleet, v model.SkillRecord) (bool, error) {
	caller := auth.Caller(ctx)
	if !auth.IsWorker(caller.Role) {
		return true, nil
	}
	if v.State != model.SkillApproved || caller.Includes(viewpoint.Name) {
		return v.State == model.SkillApproved, nil
	}
	fleets, err := s.store.Fleets(ctx, caller.FleetScope, "", 0)
	if err != nil {
		return false, err
	}
	for _, fleet := range fleets {
		if c, err := s.catalogOf(ctx, fleet); err != nil || c.serves(v) {
			return err == nil, err
		}
	}
	return false, nil
}

func (s skillService) ListSkills(ctx context.Context, req *charterv1.ListSkillsRequest) (*charterv1.ListSkillsResponse, error) {
	reach, catalogs, err := s.listedCatalogs(ctx, req.GetFleet())
	if err != nil {
		return nil, err
	}
	filter := store.SkillFilter{FleetScope: reach, Name: req.GetName(), States: sliceutil.Map(req.GetStates(), fromEnum[model.SkillState])}
	versions, next, err := paging.Fetch(req,
		func(v model.SkillRecord) model.SkillKey { return v.SkillKey },
		func(after model.SkillKey, limit int) ([]model.SkillRecord, error) {
			return s.listSkills(ctx, filter, catalogs, after, limit)
		})
	return &charterv1.ListSkillsResponse{Skills: sliceutil.Map(versions, skillToProto), NextPageToken: next}, err
}

func (s skillService) listedCatalogs(ctx context.Context, name string) (reach model.FleetScope, catalogs []*catalog, err error) {
	fleets := make([]model.Fleet, 1)
	if name == "" {
		reach = auth.Caller(ctx).FleetScope
		fleets, err = s.store.Fleets(ctx, reach, "", 0)
	} else {
		reach.Fleets = []string{name}
		fleets[0], err = s.skillViewpoint(ctx, name)
	}
	if err != nil {
		return reach, nil, err
	}
	catalogs = make([]*catalog, len(fleets))
	for i, fleet := range fleets {
		if catalogs[i], err = s.catalogOf(ctx, fleet); err != nil {
			return reach, nil, err
		}
	}
	return reach, catalogs, nil
}

// listSkills merges the stored versions with what only the catalogs know: the canonical skills
// and, in a list of one fleet, the organisation's that are suspended there.
func (s skillService) listSkills(ctx context.Context, f store.SkillFilter, catalogs []*catalog, after model.SkillKey, limit int) ([]model.SkillRecord, error) {
	var known []model.SkillRecord
	var withheld map[model.SkillKey]model.SkillRecord
	if len(catalogs) == 1 && !f.FleetScope.AllFleets {
		withheld = catalogs[0].withheld
	}
	for _, v := range withheld {
		known = append(known, v)
	}
	for _, c := range catalogs {
		for _, v := range c.served {
			if v.Canonical {
				known = append(known, v)
			}
		}
	}
	known = slices.DeleteFunc(known, func(v model.SkillRecord) bool {
		return compareSkillKeys(v.SkillKey, after) <= 0 || f.Name != "" && f.Name != v.Name || len(f.States) > 0 && !slices.Contains(f.States, v.State)
	})
	stored, err := s.store.Skills(ctx, f, after, limit+len(withheld))
	stored = slices.DeleteFunc(stored, func(v model.SkillRecord) bool { _, hidden := withheld[v.SkillKey]; return hidden })
	all := slices.Concat(known, stored)
	slices.SortStableFunc(all, func(a, b model.SkillRecord) int { return compareSkillKeys(a.SkillKey, b.SkillKey) })
	return all[:min(len(all), limit)], err
}

func compareSkillKeys(a, b model.SkillKey) int {
	return cmp.Or(cmp.Compare(a.Fleet, b.Fleet), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Version, b.Version), cmp.Compare(a.Digest, b.Digest))
}

func (s skillService) ListPendingSkills(ctx context.Context, req *charterv1.ListPendingSkillsRequest) (*charterv1.ListPendingSkillsResponse, error) {
	reach, err := s.lookup.ListScope(ctx, req.GetFleet())
	if err != nil {
		return nil, err
	}
	versions, next, err := paging.Fetch(req,
		func(v model.SkillRecord) store.SkillQueueKey {
			return store.SkillQueueKey{ProposedAt: v.ProposedAt, SkillKey: v.SkillKey}
		},
		func(after store.SkillQueueKey, limit int) ([]model.SkillRecord, error) {
			return s.store.SkillQueue(ctx, reach, req.GetIncludeBlocked(), after, limit)
		})
	return &charterv1.ListPendingSkillsResponse{Skills: sliceutil.Map(versions, skillToProto), NextPageToken: next}, err
}

func (s skillService) DiffSkill(ctx context.Context, req *charterv1.DiffSkillRequest) (*charterv1.DiffSkillResponse, error) {
	fleet, v, err := s.viewSkill(ctx, req.GetFleet(), req.GetName(), req.GetVersion())
	if err != nil {
		return nil, err
	}
	base, err := s.findSkill(ctx, fleet, req.GetName(), req.GetBaseVersion())
	if err != nil {
		return nil, err
	}
	var before []model.File
	if req.GetBaseVersion() == "" && base.State != model.SkillApproved {
		base = model.SkillRecord{}
	} else if before, err = s.skillFiles(ctx, fleet, base); err != nil {
		return nil, err
	}
	after, err := s.skillFiles(ctx, fleet, v)
	return &charterv1.DiffSkillResponse{Diff: revisions.DiffFiles(statementsOf(base), statementsOf(v)) + revisions.DiffFiles(before, after), BaseVersion: base.Version}, err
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

// addDependentSkills names, on each constraint, the served or waiting skills that are pinned to it.
func (s *Server) addDependentSkills(ctx context.Context, fleet string, constraints ...*charterv1.Constraint) error {
	versions, err := skillsOf(ctx, s.store.Reader, fleet, model.SkillApproved, model.SkillPending, model.SkillSuspended)
	for _, constraint := range constraints {
		for _, v := range versions {
			if _, pinned := v.Pins[constraint.GetId()]; pinned {
				constraint.DependentSkills = append(constraint.DependentSkills, v.String())
			}
		}
	}
	return err
}
