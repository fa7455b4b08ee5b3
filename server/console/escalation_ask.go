package console

import (
	"slices"
	"strings"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
)

// escalationView is one escalation as its page shows it. The server bounds an open ask, so nothing here is cut.
type escalationView struct {
	*charterv1.Escalation
	// CanAnswer offers the form. A member answers only the asks of their own sessions, which are all that they see.
	CanAnswer bool
	// Voted is set once the viewer's vote is counted.
	Voted bool
	Diffs []*fileDiff
}

func (v *visit) viewOf(e *charterv1.Escalation) escalationView {
	isOwnAsk := v.Viewer.GetRole() == charterv1.Role_ROLE_MEMBER && e.GetKind() == charterv1.EscalationKind_ESCALATION_KIND_ASK
	view := escalationView{
		Escalation: e,
		CanAnswer:  e.GetState() == charterv1.EscalationState_ESCALATION_STATE_OPEN && (v.CanDecide() || isOwnAsk),
		Voted:      slices.ContainsFunc(e.GetApprovers(), func(q *charterv1.Quorum) bool { return slices.Contains(q.GetApprovedBy(), v.Viewer.GetName()) }),
	}
	for _, change := range e.GetDetail().GetChanges() {
		for _, file := range parseDiff(change.GetDiff()) {
			file.Path = change.GetPath()
			view.Diffs = append(view.Diffs, file)
		}
	}
	return view
}

// Lines counts the lines of a text, so that blank ones cannot make it seem to end early.
func (escalationView) Lines(text string) int {
	return strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1
}

// DiffsTellAll reports whether the diffs show all that the action's content changes, so that the content itself can be folded.
func (e escalationView) DiffsTellAll() bool {
	return len(e.Diffs) > 0 && e.GetAction().GetTool() != model.ToolApplyPatch
}

// Needs says whom one quorum needs.
func (escalationView) Needs(q *charterv1.Quorum) string {
	return model.Approvers{Quorum: int(q.GetQuorum()), Groups: q.GetGroups()}.String()
}
