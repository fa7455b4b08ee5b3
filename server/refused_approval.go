package server

import (
	"context"
	"errors"
	"log/slog"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/internal/catalog"
	"github.com/charter-governance/charter/server/internal/middleware"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
)

// approvalAttempt is a request to approve, roll back to or waive for one version.
type approvalAttempt interface {
	versionRequest
	GetReason() string
}

// refusedApprovals returns a hook for each method whose refusals are part of a skill's history.
// The caller hears only that its role is wrong, whatever the request names.
func refusedApprovals(editor *catalog.Editor, log *slog.Logger) map[string]middleware.ForbiddenHook {
	record := func(read func(receive func(any) error) ([]approvalAttempt, error)) middleware.ForbiddenHook {
		return func(ctx context.Context, receive func(any) error, refusal *model.Error) {
			attempts, err := read(receive)
			if err != nil {
				return
			}
			for _, attempt := range attempts {
				err := editor.RecordRefusal(ctx, skillRef(attempt), attempt.GetReason(), refusal)
				if _, callersFault := errors.AsType[*model.Error](err); err != nil && !callersFault {
					log.WarnContext(ctx, "could not record a refused approval", "error", err)
					return
				}
			}
		}
	}
	return map[string]middleware.ForbiddenHook{
		charterv1.SkillService_ApproveSkill_FullMethodName:  record(readAttempt[charterv1.ApproveSkillRequest]),
		charterv1.SkillService_RollbackSkill_FullMethodName: record(readAttempt[charterv1.RollbackSkillRequest]),
		charterv1.SkillService_WaiveFindings_FullMethodName: record(readAttempt[charterv1.WaiveFindingsRequest]),
		charterv1.SkillService_DecideSkills_FullMethodName:  record(readBatchOfAttempts),
	}
}

func readAttempt[T any, P interface {
	*T
	approvalAttempt
}](receive func(any) error) ([]approvalAttempt, error) {
	req := P(new(T))
	return []approvalAttempt{req}, receive(req)
}

func readBatchOfAttempts(receive func(any) error) ([]approvalAttempt, error) {
	req := &charterv1.DecideSkillsRequest{}
	err := receive(req)
	return sliceutil.Map(req.GetApprove(), func(a *charterv1.ApproveSkillRequest) approvalAttempt { return a }), err
}
