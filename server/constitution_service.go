package server

import (
	"context"
	"slices"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/internal/paging"
	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
)

// constitutionService reads the live constitution here, and handles revisions in revision_service.go.
type constitutionService struct {
	charterv1.UnsafeConstitutionServiceServer
	*Server
}

func (s constitutionService) GetConstitution(ctx context.Context, req *charterv1.GetConstitutionRequest) (*charterv1.GetConstitutionResponse, error) {
	g, revision, err := s.reader.Live(ctx, req.GetFleet())
	if err != nil {
		return nil, err
	}
	return &charterv1.GetConstitutionResponse{Text: g.Text, Revision: revision.Number}, nil
}

func (s constitutionService) ListRules(ctx context.Context, req *charterv1.ListRulesRequest) (*charterv1.ListRulesResponse, error) {
	g, revision, err := s.reader.Live(ctx, req.GetFleet())
	if err != nil {
		return nil, err
	}
	rules, next, err := paging.Sorted(req, g.Rules, func(r model.Rule) string { return r.ID })
	return &charterv1.ListRulesResponse{Rules: sliceutil.Map(rules, ruleToProto), NextPageToken: next, Revision: revision.Number}, err
}

func (s constitutionService) GetRule(ctx context.Context, req *charterv1.GetRuleRequest) (*charterv1.GetRuleResponse, error) {
	g, revision, err := s.reader.Live(ctx, req.GetFleet())
	if err != nil {
		return nil, err
	}
	rule, found := g.Rule(req.GetId())
	if !found {
		return nil, model.Refuse(model.KindNotFound, "RULE_NOT_FOUND", "revision %d has no rule %q", revision.Number, req.GetId())
	}
	converted := ruleToProto(*rule)
	converted.Text = rule.Body
	return &charterv1.GetRuleResponse{Rule: converted, Revision: revision.Number}, nil
}

func ruleToProto(r model.Rule) *charterv1.Rule {
	return &charterv1.Rule{
		Id: r.ID, Description: r.Description, Source: r.Source, Always: r.Always, Paths: r.Paths, TaskTypes: r.TaskTypes,
		GovernanceRefs: r.Refs, Enforced: len(r.Enforce) > 0, FromOrg: r.FromOrg, Pack: r.Pack, Routed: r.Routed(),
		Effects: sliceutil.Map(r.Effects(), func(e model.Effect) string { return string(e) }),
	}
}

func (s constitutionService) ListConstraints(ctx context.Context, req *charterv1.ListConstraintsRequest) (*charterv1.ListConstraintsResponse, error) {
	g, revision, err := s.reader.Live(ctx, req.GetFleet())
	if err != nil {
		return nil, err
	}
	constraints, next, err := paging.Sorted(req, g.Constraints, func(c model.Constraint) string { return c.ID })
	if err != nil {
		return nil, err
	}
	listed := sliceutil.Map(constraints, func(c model.Constraint) *charterv1.Constraint { return constraintToProto(g, c) })
	err = s.addDependentSkills(ctx, revision.Fleet, listed...)
	return &charterv1.ListConstraintsResponse{Constraints: listed, NextPageToken: next, Revision: revision.Number}, err
}

func (s constitutionService) GetConstraint(ctx context.Context, req *charterv1.GetConstraintRequest) (*charterv1.GetConstraintResponse, error) {
	g, revision, err := s.reader.Live(ctx, req.GetFleet())
	if err != nil {
		return nil, err
	}
	switch found := g.Resolve(req.GetId()); len(found) {
	case 0:
		return nil, model.Refuse(model.KindNotFound, "CONSTRAINT_NOT_FOUND", "revision %d has no constraint %q", revision.Number, req.GetId())
	case 1:
		constraint := constraintToProto(g, *found[0])
		return &charterv1.GetConstraintResponse{Constraint: constraint, Revision: revision.Number}, s.addDependentSkills(ctx, revision.Fleet, constraint)
	default:
		return nil, model.Invalid("id", "%q is the source of several constraints: %v", req.GetId(), sliceutil.Map(found, func(c *model.Constraint) string { return c.ID }))
	}
}

func constraintToProto(g *revisions.Compiled, c model.Constraint) *charterv1.Constraint {
	converted := &charterv1.Constraint{
		Id: c.ID, Type: c.Type, CanonicalSource: c.Source, Text: c.Text, Digest: c.Digest, Overridable: c.Overridable, FromOrg: c.FromOrg,
	}
	for i := range g.Rules {
		if slices.Contains(g.Rules[i].Refs, c.ID) {
			converted.DependentRuleIds = append(converted.DependentRuleIds, g.Rules[i].ID)
		}
	}
	for _, check := range g.Checks {
		if check.Proves == c.ID {
			converted.Checks = append(converted.Checks, check.Name)
		}
	}
	return converted
}

// addDependentSkills names, on each constraint, the skills that are pinned to it.
func (s constitutionService) addDependentSkills(ctx context.Context, fleet string, constraints ...*charterv1.Constraint) error {
	dependents, err := s.catalog.Dependents(ctx, fleet)
	for _, constraint := range constraints {
		constraint.DependentSkills = dependents[constraint.GetId()]
	}
	return err
}

func (s constitutionService) ExportFolder(ctx context.Context, req *charterv1.ExportFolderRequest) (*charterv1.ExportFolderResponse, error) {
	revision, files, err := s.skillReader.ExportFolder(ctx, req.GetFleet())
	return &charterv1.ExportFolderResponse{Files: sliceutil.Map(files, fileToProto), Revision: revision.Number}, err
}
