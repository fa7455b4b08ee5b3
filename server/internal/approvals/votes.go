package approvals

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/charter-governance/charter/server/mask"
	"github.com/charter-governance/charter/server/model"
)

// This file says whose yes an ask takes. Nothing in it reads the database.

var errVoted = model.Refuse(model.KindPrecondition, "VOTED", "your approval is counted, and the ask waits for other approvers")

func isApprover(caller model.Caller) bool {
	return caller.Role == model.RoleApprover || caller.Role == model.RoleAdmin
}

// approvalRefusal says why the caller may not approve an open ask, or returns nil.
func approvalRefusal(caller model.Caller, ask model.Escalation, idleTimeout time.Duration) error {
	own := caller.Name == ask.StartedBy
	switch {
	case isDue(ask, idleTimeout):
		return errLapsed
	case ask.Unshown != "":
		return model.Refuse(model.KindPrecondition, "NOT_SHOWN_WHOLE",
			"this action cannot be shown whole, because %s, so nobody can approve it; the agent has been told how to go on", ask.Unshown)
	case !CanBeShown(ask):
		return model.Refuse(model.KindPrecondition, "NOT_SHOWN_WHOLE",
			"the whole of this action is not kept, so nobody can approve it; if the agent repeats the call, a new ask will show it")
	case !isApprover(caller) && caller.Role != model.RoleMember:
		return model.Refuse(model.KindForbidden, "ROLE_FORBIDDEN", "a token with the role %s cannot approve", caller.Role)
	case own && !ask.Confirm:
		return model.Refuse(model.KindForbidden, "SELF_APPROVAL", "you started this session, so another approver must approve its ask")
	case len(ask.Approvers) == 0:
		return nil
	case !slices.ContainsFunc(ask.Approvers, func(q model.Approvers) bool { return q.Admits(caller.Groups) }):
		return model.Refuse(model.KindForbidden, "GROUP_REQUIRED", "this ask needs %s, and you are in no such group", ask.Approvers)
	case !caller.Counts(caller.VoteOrigin()):
		return model.ErrSignOnRequired
	}
	return nil
}

// CanBeShown reports whether the whole action of an open ask is at hand. An ask that an earlier
// release raised has only the ledger's copy, which is whole if it is short and nothing was taken out of it.
func CanBeShown(ask model.Escalation) bool {
	if ask.ShownDigest != "" || ask.Unshown != "" || ask.Action == nil {
		return ask.HasShown
	}
	stored, err := json.Marshal(ask.Action)
	writesText := ask.Action.Tool == model.ToolApplyPatch || ask.Action.Path != "" && ask.Action.Tool != model.ToolRead
	return err == nil && !writesText && len(stored) < 4<<10 && !model.ContainsAny(string(stored), "CONTENT_NOT_STORED", mask.Placeholder, model.Erased)
}

// tally returns the voters who count towards each quorum. While an ask is open they count as they stand
// now, so a vote goes with its voter's role or group. The caller tells only whether sign-on is required.
func tally(caller model.Caller, e model.Escalation) [][]string {
	voters := make([][]string, len(e.Approvers))
	for _, vote := range e.Votes {
		groups := vote.Groups
		if e.State == model.EscalationOpen {
			if groups = vote.GroupsNow; !vote.StillApprover || !caller.Counts(vote.VoteOrigin) {
				continue
			}
		}
		for i, quorum := range e.Approvers {
			if quorum.Admits(groups) && !slices.Contains(voters[i], vote.By) {
				voters[i] = append(voters[i], vote.By)
			}
		}
	}
	return voters
}

func hasVoted(caller model.Caller, ask model.Escalation) bool {
	return slices.Contains(slices.Concat(tally(caller, ask)...), caller.Name)
}

func quorumsMet(caller model.Caller, ask model.Escalation) bool {
	for i, voters := range tally(caller, ask) {
		if len(voters) < ask.Approvers[i].Quorum {
			return false
		}
	}
	return true
}
