package server

import (
	"context"
	"slices"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/attention"
	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/internal/sessions"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/skills"
	"github.com/charter-governance/charter/store"
)

func (s skillService) ActivateSkill(ctx context.Context, req *charterv1.ActivateSkillRequest) (response *charterv1.ActivateSkillResponse, _ error) {
	err := revisions.RetryIfMoved(func() error {
		state, err := s.lookup.Session(ctx, req.GetSessionId())
		if err != nil {
			return err
		}
		g, err := s.revisions.Live(ctx, state.Fleet)
		if err != nil {
			return err
		}
		v, err := s.findSkill(ctx, state.Fleet, req.GetName(), "")
		if err != nil {
			return err
		}
		if err := checkServable(v, req.GetDigest()); err != nil {
			return err
		}
		files, err := s.skillFiles(ctx, state.Fleet, v)
		if err != nil {
			return err
		}
		response = &charterv1.ActivateSkillResponse{Skill: skillToProto(v), Checks: g.Reviewer().OwedChecks(v.GovernanceRefs)}
		response.Skill.Files = sliceutil.Map(files, fileToProto)
		return s.recordActivation(ctx, state, v, response.GetChecks())
	})
	return response, err
}

func checkServable(v model.SkillRecord, digest string) error {
	switch {
	case v.InventoryOnly():
		return model.Refuse(model.KindPrecondition, "SKILL_NOT_APPROVED", "%s is an entry of the inventory with no files; propose them", v)
	case v.State != model.SkillApproved && v.Reason != "":
		return model.Refuse(model.KindPrecondition, "SKILL_NOT_APPROVED", "no version of %s is approved; %s is %s: %s", v.Name, v.Version, v.State, v.Reason)
	case v.State != model.SkillApproved:
		return model.Refuse(model.KindPrecondition, "SKILL_NOT_APPROVED", "no version of %s is approved; %s is %s", v.Name, v.Version, v.State)
	case digest != "" && !skills.MatchesDigest(v.Digest, digest):
		return model.Refuse(model.KindPrecondition, "DIGEST_MISMATCH",
			"this copy of %s is not the approved version %s; install that with charter skill sync, or propose the changes", v.Name, v.Version)
	}
	return nil
}

// recordActivation confirms under the lock that the version is still served.
func (s skillService) recordActivation(ctx context.Context, state store.SessionState, v model.SkillRecord, checks []string) error {
	moved := false
	err := s.locker.Act(ctx, state, func(l sessions.Locked) error {
		if moved = l.Fleet.Revision.Number != state.Fleet.Revision.Number; moved {
			return nil
		}
		versions, err := l.Tx.SkillVersions(ctx, v.Fleet, v.Name)
		if err != nil {
			return err
		}
		approved := func(now model.SkillRecord) bool {
			return now.SkillKey == v.SkillKey && now.State == model.SkillApproved
		}
		if moved = !v.Canonical && !slices.ContainsFunc(versions, approved); moved {
			return nil
		}
		return l.Tx.ActivateSkill(ctx, auth.Caller(ctx).Name, l.Session, model.SkillActivated{
			SkillFleet: v.Fleet, Name: v.Name, Version: v.Version, Digest: v.Digest, Source: v.Source, Canonical: v.Canonical,
			Checks: checks, Revision: l.Fleet.Revision.Number,
		})
	})
	if err == nil && moved {
		return revisions.ErrMoved
	}
	return err
}

func (s skillService) GetGenerationContext(ctx context.Context, req *charterv1.GetGenerationContextRequest) (*charterv1.GetGenerationContextResponse, error) {
	g, revision, err := s.reader.Live(ctx, req.GetFleet())
	if err != nil {
		return nil, err
	}
	routed := g.Index().Route(attention.Request{Task: req.GetWorkflow()})
	guidance := g.Reviewer().GenerationContext(req.GetWorkflow(), sliceutil.Map(routed.Rules, func(r attention.Routed) *model.Rule { return r.Rule }))
	return &charterv1.GetGenerationContextResponse{
		Context: guidance.Prompt, GovernanceRefs: guidance.Refs, Revision: revision.Number,
		Guards: sliceutil.Map(guidance.Checks, func(guard skills.Guard) *charterv1.Guard {
			return &charterv1.Guard{Check: guard.Check, Command: guard.Command, GuardedCommands: guard.Guards, ConstraintId: guard.Constraint, RuleId: guard.RuleID}
		}),
	}, nil
}
