package server

import (
	"context"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/attention"
	"github.com/charter-governance/charter/server/internal/decide"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
)

type routingService struct {
	charterv1.UnsafeRoutingServiceServer
	router *decide.Router
}

func (s routingService) RouteRules(ctx context.Context, req *charterv1.RouteRulesRequest) (*charterv1.RouteRulesResponse, error) {
	selection, revision, err := s.router.Route(ctx, decide.RouteRequest{
		SessionID: req.GetSessionId(), Fleet: req.GetFleet(), OnlyNew: req.GetOnlyNew(), Compacted: req.GetCompacted(),
		Request: attention.Request{
			Task: req.GetTask(), TaskType: req.GetTaskType(), Paths: req.GetPaths(), MaxRules: int(req.GetMaxRules()), MaxChars: int(req.GetMaxChars()),
			Workspace: attention.Workspace{Files: req.GetWorkspaceFiles(), Dependencies: req.GetDependencies()},
		},
	})
	return selectionToProto(selection, revision), err
}

func selectionToProto(selection attention.Selection, revision int64) *charterv1.RouteRulesResponse {
	return &charterv1.RouteRulesResponse{
		Context: selection.Context, Revision: revision, CutRuleIds: selection.Cut, Notices: selection.Notices,
		ConstraintIds: sliceutil.Map(selection.Constraints, func(c *model.Constraint) string { return c.ID }),
		Rules: sliceutil.Map(selection.Rules, func(r attention.Routed) *charterv1.RoutedRule {
			return &charterv1.RoutedRule{Id: r.Rule.ID, Reason: r.Reason, Description: r.Rule.Description, Always: r.Rule.Always, Summarized: r.Summarized}
		}),
		Skills: sliceutil.Map(selection.Skills, func(s attention.RoutedSkill) *charterv1.RoutedSkill {
			return &charterv1.RoutedSkill{Name: s.Skill.Name, Version: s.Skill.Version, Description: s.Skill.Description, Reason: s.Reason}
		}),
	}
}
