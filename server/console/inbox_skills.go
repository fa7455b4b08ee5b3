package console

import (
	"fmt"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

// The whole queue is read, within these bounds, to find a skill's versions on other pages.
const queuePageSize, maxQueuePages = 500, 10

// skillRow is a version that awaits a decision, as one viewer sees it.
type skillRow struct {
	*charterv1.Skill
	Ticket ticket
	// Rivals are the other versions of the skill that await a decision.
	Rivals []string
	// Note says why the viewer cannot approve it, where nothing else in the row does.
	Note string
	// Tickable is set if a batch could decide it, and Routine if "Select all" ticks it.
	Tickable, Routine bool
}

func (c *console) queuedSkillRows(v *visit, page *charterv1.ListPendingSkillsResponse) (rows []skillRow, _ error) {
	queue := page.GetSkills()
	if page.GetNextPageToken() != "" || v.Query("skills") != "" && len(queue) > 0 {
		queue = nil
		req := &charterv1.ListPendingSkillsRequest{Fleet: v.Fleet, IncludeBlocked: true, PageSize: queuePageSize}
		for range maxQueuePages {
			part, err := c.skills.ListPendingSkills(v.ctx, req)
			if err != nil {
				return nil, err
			}
			queue = append(queue, part.GetSkills()...)
			if req.PageToken = part.GetNextPageToken(); req.PageToken == "" {
				break
			}
		}
	}
	for _, skill := range page.GetSkills() {
		rows = append(rows, v.skillRow(skill, queue))
	}
	return rows, nil
}

func (v *visit) skillRow(skill *charterv1.Skill, queue []*charterv1.Skill) skillRow {
	row := skillRow{Skill: skill, Ticket: skillTicket(skill, v.Viewer)}
	for _, other := range queue {
		if areRivals(skill, other) {
			row.Rivals = append(row.Rivals, other.GetVersion())
		}
	}
	obstacle := whyNotApprove(skill, v.Viewer)
	if v.CanDecide() && openFindings(skill) == 0 {
		row.Note = obstacle
	}
	row.Tickable = v.CanDecide() && v.Includes(skill.GetFleet()) && (obstacle == "" || whyNotReject(skill) == "")
	row.Routine = row.Tickable && obstacle == "" && skill.GetState() == charterv1.SkillState_SKILL_STATE_PENDING && len(row.Rivals) == 0
	return row
}

// areRivals reports whether approving one version would displace the other.
func areRivals(a, b *charterv1.Skill) bool {
	return a.GetFleet() == b.GetFleet() && a.GetName() == b.GetName() && (a.GetVersion() != b.GetVersion() || a.GetDigest() != b.GetDigest())
}

// skillTicket covers all that a row shows but the votes of others, which may come in meanwhile.
func skillTicket(skill *charterv1.Skill, viewer *charterv1.Principal) ticket {
	shown := []string{skill.GetDigest(), word(skill.GetState()), skill.GetReason(), skill.GetFlagReason(), fmt.Sprint(hasVoted(skill, viewer))}
	for _, f := range skill.GetFindings() {
		shown = append(shown, f.GetId(), f.GetWaivedBy())
	}
	return ticket{Fleet: skill.GetFleet(), Name: skill.GetName(), Version: skill.GetVersion(), Shown: fingerprint(shown)}
}

// checkSkills reads each ticked version again, and sorts out those that can still be decided as they were shown.
func (c *console) checkSkills(v *visit, b batch) (checked checkedBatch, _ error) {
	var ready []*charterv1.Skill
	for _, t := range b.Tickets {
		got, err := c.skills.GetSkill(v.ctx, &charterv1.GetSkillRequest{Fleet: t.Fleet, Name: t.Name, Version: t.Version})
		if code := status.Code(err); code == codes.NotFound || code == codes.PermissionDenied {
			checked.leaveOut(t, messageOf(err))
			continue
		}
		if err != nil {
			return checked, err
		}
		skill, obstacle := got.GetSkill(), whyNotReject(got.GetSkill())
		if b.Do == approve {
			obstacle = whyNotApprove(skill, v.Viewer)
		}
		switch {
		case obstacle != "":
			checked.leaveOut(t, obstacle)
		case skillTicket(skill, v.Viewer) != t:
			checked.leaveOut(t, "It has changed since you ticked it. Read it again.")
		default:
			ready = append(ready, skill)
		}
	}
	for _, skill := range ready {
		row := v.skillRow(skill, ready)
		if b.Do == approve && len(row.Rivals) > 0 {
			checked.leaveOut(row.Ticket, "You also ticked "+strings.Join(row.Rivals, " and ")+", and only one version can be approved.")
			continue
		}
		row.Rivals, row.Note = nil, ""
		checked.Skills, checked.ready = append(checked.Skills, row), append(checked.ready, row.Ticket)
	}
	return checked, nil
}

func (c *console) decideSkills(v *visit, do string, rows []skillRow, result *batchResult) error {
	req := &charterv1.DecideSkillsRequest{}
	for _, s := range rows {
		if do == approve {
			req.Approve = append(req.Approve, &charterv1.ApproveSkillRequest{Fleet: s.Fleet, Name: s.Name, Version: s.Version, Digest: s.Digest, Reason: v.reason()})
		} else {
			req.Reject = append(req.Reject, &charterv1.RejectSkillRequest{Fleet: s.Fleet, Name: s.Name, Version: s.Version, Digest: s.Digest, Reason: v.reason()})
		}
	}
	decided, err := c.skills.DecideSkills(v.ctx, req)
	if err != nil {
		return err
	}
	var approved, rejected, voted int
	for i, one := range decided.GetResults() {
		done := "Approved."
		switch skill := one.GetSkill(); {
		case skill == nil:
			result.Refused = append(result.Refused, rows[i].Ticket.with(sentence(one.GetErrorMessage())))
			continue
		case do == reject:
			rejected, done = rejected+1, "Rejected."
		case awaitsDecision(skill):
			voted, done = voted+1, "Your vote is recorded. Approvals: "+skill.GetTally()+"."
		default:
			approved++
		}
		result.Done = append(result.Done, rows[i].Ticket.with(done))
	}
	result.Summary = strings.Join(slices.Concat(countSentence("Approved %s.", approved, "skill"), countSentence("Rejected %s.", rejected, "skill"),
		countSentence("Voted for %s; more approvals are needed.", voted, "skill")), " ")
	return nil
}
