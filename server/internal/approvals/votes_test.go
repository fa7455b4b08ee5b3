package approvals

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/charter-governance/charter/server/model"
)

func TestAnAskOfAnEarlierReleaseIsShownOnlyIfItsStoredActionIsWhole(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		stored model.Action
		whole  bool
	}{
		{model.Action{Tool: model.ToolBash, Command: "deploy prod"}, true},
		{model.Action{Tool: model.ToolRead, Path: "plans.txt"}, true},
		{model.Action{Tool: "refund", Arguments: map[string]any{"amount": 5}}, true},
		{model.Action{Tool: model.ToolBash, Command: "psql <<E\nCONTENT_NOT_STORED\nE"}, false},
		{model.Action{Tool: model.ToolBash, Command: "PASSWORD=REDACTED; $PASSWORD"}, false},
		{model.Action{Tool: model.ToolBash, Command: model.Erased}, false},
		{model.Action{Tool: "mail", Arguments: map[string]any{"to": strings.Repeat("x", 4<<10) + "…"}}, false},
		{model.Action{Tool: model.ToolWrite, Path: "a.txt"}, false},
		{model.Action{Tool: model.ToolApplyPatch}, false},
	} {
		assert.Equal(t, c.whole, CanBeShown(model.Escalation{EscalationRaised: model.EscalationRaised{Action: &c.stored}}), "%.80v", c.stored)
	}
}

func TestOnlyPeopleWhoSignedOnAndStillApproveCountWhereSignOnIsRequired(t *testing.T) {
	t.Parallel()
	vote := func(by string, signedOn, stillApprover bool) model.EscalationVote {
		return model.EscalationVote{By: by, StillApprover: stillApprover, EscalationVoted: model.EscalationVoted{VoteOrigin: model.VoteOrigin{SignedOn: signedOn}}}
	}
	ask := model.Escalation{
		EscalationRaised: model.EscalationRaised{Consent: model.Consent{Approvers: model.Quorums{{Quorum: 2}}}, ShownDigest: "sha256:1"},
		State:            model.EscalationOpen, HasShown: true,
		Votes: []model.EscalationVote{vote("by-token", false, true), vote("signed-on", true, true), vote("disabled", true, false)},
	}
	caller := model.Caller{Principal: model.Principal{Name: "approver-1", Role: model.RoleApprover}}
	assert.Equal(t, [][]string{{"by-token", "signed-on"}}, tally(caller, ask))

	caller.SignOnRequired = true
	assert.Equal(t, [][]string{{"signed-on"}}, tally(caller, ask))
	assert.ErrorIs(t, approvalRefusal(caller, ask, 0), model.ErrSignOnRequired)
	ask.Approvers = nil
	assert.NoError(t, approvalRefusal(caller, ask, 0), "one approval is no quorum")
}
