package server

import (
	"context"

	"google.golang.org/protobuf/types/known/timestamppb"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/internal/catalog"
	"github.com/charter-governance/charter/server/internal/decide"
	"github.com/charter-governance/charter/server/internal/paging"
	"github.com/charter-governance/charter/server/internal/publish"
	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
)

type constitutionService struct {
	charterv1.UnsafeConstitutionServiceServer
	publisher   *publish.Publisher
	reader      *revisions.Reader
	catalog     *catalog.Catalog
	skillReader *catalog.Reader
	router      *decide.Router
}

func (s constitutionService) Publish(ctx context.Context, req *charterv1.PublishRequest) (*charterv1.PublishResponse, error) {
	result, err := s.publisher.Publish(ctx, publish.Request{
		Fleet: req.GetFleet(), Reason: reasonOf(req), Files: sliceutil.Map(req.GetFiles(), fileFromProto), TrustApproved: req.GetTrustApproved(),
		HoldIfWeaker: req.GetHoldIfWeaker(), Confirmation: req.GetConfirmation(), DryRun: req.GetDryRun(), ReplayLimit: int(req.GetReplayLimit()),
		IfRevision: req.IfRevision,
	})
	return &charterv1.PublishResponse{
		Revision: revisionToProto(result.Revision), Changed: result.Changed, Held: result.Held, Confirmation: result.Confirmation,
		RuleChanges: sliceutil.Map(result.RuleChanges, ruleChangeToProto), SkillChanges: sliceutil.Map(result.SkillChanges, skillChangeToProto),
		Problems: sliceutil.Map(result.Problems, problemToProto), Diff: result.Diff, Replay: replayToProto(result.Replay), BaseRevision: result.BaseRevision,
	}, err
}

func (s constitutionService) RollbackRevision(ctx context.Context, req *charterv1.RollbackRevisionRequest) (*charterv1.RollbackRevisionResponse, error) {
	result, err := s.publisher.Rollback(ctx, req.GetRevision(), publish.Request{
		Fleet: req.GetFleet(), Reason: reasonOf(req), HoldIfWeaker: req.GetHoldIfWeaker(), Confirmation: req.GetConfirmation(), IfRevision: req.IfRevision,
	})
	return &charterv1.RollbackRevisionResponse{
		Revision: revisionToProto(result.Revision), Changed: result.Changed, Held: result.Held, Confirmation: result.Confirmation,
		RuleChanges: sliceutil.Map(result.RuleChanges, ruleChangeToProto), SkillChanges: sliceutil.Map(result.SkillChanges, skillChangeToProto),
	}, err
}

func (s constitutionService) ListRevisions(ctx context.Context, req *charterv1.ListRevisionsRequest) (*charterv1.ListRevisionsResponse, error) {
	listed, next, err := s.reader.List(ctx, req.GetFleet(), req)
	return &charterv1.ListRevisionsResponse{Revisions: sliceutil.Map(listed, revisionToProto), NextPageToken: next}, err
}

func (s constitutionService) GetRevision(ctx context.Context, req *charterv1.GetRevisionRequest) (*charterv1.GetRevisionResponse, error) {
	revision, files, err := s.reader.Files(ctx, req.GetFleet(), req.GetRevision())
	return &charterv1.GetRevisionResponse{Revision: revisionToProto(revision), Files: sliceutil.Map(files, fileToProto)}, err
}

func (s constitutionService) DiffRevisions(ctx context.Context, req *charterv1.DiffRevisionsRequest) (*charterv1.DiffRevisionsResponse, error) {
	diff, err := s.reader.Diff(ctx, req.GetFleet(), req.GetFromRevision(), req.GetToRevision())
	return &charterv1.DiffRevisionsResponse{Diff: diff.Text, FromRevision: diff.From, ToRevision: diff.To}, err
}

func (s constitutionService) ExportFolder(ctx context.Context, req *charterv1.ExportFolderRequest) (*charterv1.ExportFolderResponse, error) {
	revision, files, err := s.skillReader.ExportFolder(ctx, req.GetFleet())
	return &charterv1.ExportFolderResponse{Files: sliceutil.Map(files, fileToProto), Revision: revision.Number}, err
}

func (s constitutionService) GetConstitution(ctx context.Context, req *charterv1.GetConstitutionRequest) (*charterv1.GetConstitutionResponse, error) {
	compiled, revision, err := s.reader.Live(ctx, req.GetFleet())
	if err != nil {
		return nil, err
	}
	return &charterv1.GetConstitutionResponse{Text: compiled.Text, Revision: revision.Number}, nil
}

func (s constitutionService) ListRules(ctx context.Context, req *charterv1.ListRulesRequest) (*charterv1.ListRulesResponse, error) {
	compiled, revision, err := s.reader.Live(ctx, req.GetFleet())
	if err != nil {
		return nil, err
	}
	rules, next, err := paging.Sorted(req, compiled.RulesFor(ctx), func(r model.Rule) string { return r.ID })
	return &charterv1.ListRulesResponse{Rules: sliceutil.Map(rules, ruleToProto), NextPageToken: next, Revision: revision.Number}, err
}

func (s constitutionService) GetRule(ctx context.Context, req *charterv1.GetRuleRequest) (*charterv1.GetRuleResponse, error) {
	rule, revision, err := s.reader.Rule(ctx, req.GetFleet(), req.GetRevision(), req.GetId())
	if err != nil {
		return nil, err
	}
	if err := s.router.NoteFetch(ctx, req.GetSessionId(), revision, rule); err != nil {
		return nil, err
	}
	converted := ruleToProto(*rule)
	converted.Text = rule.Body
	report, err := s.reader.ShadowReport(ctx, revision, rule)
	return &charterv1.GetRuleResponse{Rule: converted, Revision: revision.Number, ShadowReport: shadowReportToProto(report)}, err
}

func (s constitutionService) ListConstraints(ctx context.Context, req *charterv1.ListConstraintsRequest) (*charterv1.ListConstraintsResponse, error) {
	constraints, next, revision, err := s.reader.Constraints(ctx, req.GetFleet(), req)
	if err != nil {
		return nil, err
	}
	listed := sliceutil.Map(constraints, constraintToProto)
	err = s.addDependentSkills(ctx, revision.Fleet, listed...)
	return &charterv1.ListConstraintsResponse{Constraints: listed, NextPageToken: next, Revision: revision.Number}, err
}

func (s constitutionService) GetConstraint(ctx context.Context, req *charterv1.GetConstraintRequest) (*charterv1.GetConstraintResponse, error) {
	constraint, revision, err := s.reader.Constraint(ctx, req.GetFleet(), req.GetRevision(), req.GetId())
	if err != nil {
		return nil, err
	}
	converted := constraintToProto(constraint)
	err = s.addDependentSkills(ctx, revision.Fleet, converted)
	return &charterv1.GetConstraintResponse{Constraint: converted, Revision: revision.Number}, err
}

// addDependentSkills names, on each constraint, the skills that are pinned to it.
func (s constitutionService) addDependentSkills(ctx context.Context, fleet string, constraints ...*charterv1.Constraint) error {
	dependents, err := s.catalog.Dependents(ctx, fleet)
	for _, constraint := range constraints {
		constraint.DependentSkills = dependents[constraint.GetId()]
	}
	return err
}

func ruleToProto(r model.Rule) *charterv1.Rule {
	return &charterv1.Rule{
		Id: r.ID, Description: r.Description, Source: r.Source, Always: r.Always, Paths: r.Paths, TaskTypes: r.TaskTypes,
		GovernanceRefs: r.Refs, Enforced: r.Enforced(), Shadow: r.Shadow, FromOrg: r.FromOrg, Pack: r.Pack, Routed: r.Routed(),
		Effects: sliceutil.Map(r.Effects(), func(e model.Effect) string { return string(e) }),
	}
}

func shadowReportToProto(r *model.ShadowReport) *charterv1.ShadowReport {
	if r == nil {
		return nil
	}
	return &charterv1.ShadowReport{
		Since: timestamppb.New(r.Since), Partial: r.Partial, Count: r.Count, FailedCount: r.Failed, SessionCount: r.Sessions, ActionCount: r.Distinct,
		Actions: sliceutil.Map(r.Actions, func(a model.ShadowedAction) *charterv1.ShadowedAction {
			return &charterv1.ShadowedAction{
				Action: actionToProto(&a.Action), Effect: string(a.Effect), Failed: a.Failed, Count: a.Count,
				DecisionId: a.DecisionID, SessionId: a.SessionID, OccurredAt: timestamppb.New(a.At),
			}
		}),
	}
}

func revisionToProto(r model.Revision) *charterv1.Revision {
	return &charterv1.Revision{
		Fleet: r.Fleet, Number: r.Number, Digest: r.Digest, OrgRevision: r.OrgRevision,
		PublishedBy: r.PublishedBy, PublishedAt: timestamppb.New(r.PublishedAt), Reason: r.Reason,
	}
}

func constraintToProto(c revisions.Constraint) *charterv1.Constraint {
	return &charterv1.Constraint{
		Id: c.ID, Type: c.Type, CanonicalSource: c.Source, Text: c.Text, Digest: c.Digest, Overridable: c.Overridable, FromOrg: c.FromOrg,
		DependentRuleIds: c.RuleIDs, Checks: c.Checks,
	}
}

func ruleChangeToProto(c publish.RuleChange) *charterv1.RuleChange {
	return &charterv1.RuleChange{Fleet: c.Fleet, RuleId: c.ID, Change: c.Kind, Enforced: c.Enforced, Shadow: c.Shadow, Weakened: c.Weakens(), Reasons: c.Reasons}
}

func replayToProto(r *publish.Replay) *charterv1.Replay {
	if r == nil {
		return nil
	}
	return &charterv1.Replay{
		ActionCount: r.ActionCount, NewlyStopped: r.NewlyStopped, NewlyAllowed: r.NewlyAllowed, ShadowCounts: r.ShadowCounts,
		Changes: sliceutil.Map(r.Changes, func(c *publish.ReplayChange) *charterv1.ReplayChange {
			return &charterv1.ReplayChange{
				Action: actionToProto(&c.Action), RuleIds: c.RuleIDs, DecisionId: c.DecisionID, Count: c.Count,
				Before: effectToProto(c.Before.Effect), BeforeConfirm: c.Before.Confirmable,
				After: effectToProto(c.After.Effect), AfterConfirm: c.After.Confirmable,
			}
		}),
		Gaps: sliceutil.Map(r.Gaps, func(g publish.ReplayGap) *charterv1.ReplayGap {
			return &charterv1.ReplayGap{RuleId: g.RuleID, ActionCount: g.ActionCount}
		}),
	}
}
