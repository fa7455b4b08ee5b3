package server

import (
	"context"
	"errors"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
)

// approvalAttempt is a request to approve, roll back to or waive for one version.
type approvalAttempt interface {
	versionRequest
	GetReason() string
}

// attemptReaders has a reader for each method whose refusals are part of a skill's history.
var attemptReaders = map[string]func(*unaryCall) ([]approvalAttempt, error){
	charterv1.SkillService_ApproveSkill_FullMethodName:  readAttempt[charterv1.ApproveSkillRequest],
	charterv1.SkillService_RollbackSkill_FullMethodName: readAttempt[charterv1.RollbackSkillRequest],
	charterv1.SkillService_WaiveFindings_FullMethodName: readAttempt[charterv1.WaiveFindingsRequest],
	charterv1.SkillService_DecideSkills_FullMethodName: func(call *unaryCall) ([]approvalAttempt, error) {
		req := &charterv1.DecideSkillsRequest{}
		err := call.receive(req)
		return sliceutil.Map(req.GetApprove(), func(a *charterv1.ApproveSkillRequest) approvalAttempt { return a }), err
	},
}

func readAttempt[T any, P interface {
	*T
	approvalAttempt
}](call *unaryCall) ([]approvalAttempt, error) {
	req := P(new(T))
	return []approvalAttempt{req}, call.receive(req)
}

// recordIfApproval keeps the approvals of a call that was turned away for its token's role. The
// caller hears only of its role, whatever the request names, and no handler runs.
func (m *method) recordIfApproval(ctx context.Context, cause error) {
	read := attemptReaders[m.name]
	refusal, refused := errors.AsType[*model.Error](cause)
	if read == nil || !refused || refusal.Reason != "ROLE_FORBIDDEN" || m.admission.unproven.enter(1) != nil {
		return
	}
	defer m.admission.unproven.leave(1)
	ctx, err := m.authorizer.Admit(ctx, m.name)
	if again, refused := errors.AsType[*model.Error](err); !refused || again.Reason != refusal.Reason {
		return
	}
	// A quota with no room takes small requests only.
	attempts, err := read(&unaryCall{receiver: newReceiver(ctx, m.admission.unproven), ctx: ctx, validates: true})
	if err != nil {
		return
	}
	for _, attempt := range attempts {
		err := m.skillEditor.RecordRefusal(ctx, skillRef(attempt), attempt.GetReason(), refusal)
		if _, callersFault := errors.AsType[*model.Error](err); err != nil && !callersFault {
			m.log.WarnContext(ctx, "could not record a refused approval", "error", err)
			return
		}
	}
}
