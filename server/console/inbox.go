package console

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
)

type inbox struct {
	// Waiting holds up an agent; Reported only needs to be seen.
	Waiting, Reported *charterv1.ListEscalationsResponse
	Skills            *charterv1.ListPendingSkillsResponse
}

func (c *console) inbox(v *visit) (err error) {
	open := func(pageParameter string, kinds ...charterv1.EscalationKind) (*charterv1.ListEscalationsResponse, error) {
		return c.escalations.ListEscalations(v.ctx,
			&charterv1.ListEscalationsRequest{Fleet: v.Fleet, Kinds: kinds, PageSize: pageSize, PageToken: v.Query(pageParameter)})
	}
	page := inbox{Skills: &charterv1.ListPendingSkillsResponse{}}
	if page.Waiting, err = open("waiting", charterv1.EscalationKind_ESCALATION_KIND_ASK, charterv1.EscalationKind_ESCALATION_KIND_HALT); err != nil {
		return err
	}
	page.Reported, err = open("reported", charterv1.EscalationKind_ESCALATION_KIND_VIOLATION,
		charterv1.EscalationKind_ESCALATION_KIND_UNVERIFIED, charterv1.EscalationKind_ESCALATION_KIND_DRIFT)
	if err != nil {
		return err
	}
	if v.Audits() {
		page.Skills, err = c.skills.ListPendingSkills(v.ctx,
			&charterv1.ListPendingSkillsRequest{Fleet: v.Fleet, IncludeBlocked: true, PageSize: pageSize, PageToken: v.Query("skills")})
		if err != nil {
			return err
		}
	}
	return v.show("inbox", "Inbox", page)
}

// selection names a version in a form, with the digest that the page shows.
func selection(skill *charterv1.Skill) string {
	return url.Values{"fleet": {skill.GetFleet()}, "name": {skill.GetName()}, "version": {skill.GetVersion()}, "digest": {skill.GetDigest()}}.Encode()
}

func decisionsOf(v *visit) (*charterv1.DecideSkillsRequest, error) {
	if len(v.r.PostForm["skill"]) == 0 {
		return nil, errNoneSelected
	}
	req := &charterv1.DecideSkillsRequest{}
	for _, selected := range v.r.PostForm["skill"] {
		s, err := url.ParseQuery(selected)
		if err != nil {
			return nil, refuse(http.StatusBadRequest, "The form names a skill in a way that the inbox does not.")
		}
		switch v.Field("do") {
		case "approve":
			req.Approve = append(req.Approve, &charterv1.ApproveSkillRequest{
				Fleet: s.Get("fleet"), Name: s.Get("name"), Version: s.Get("version"), Digest: s.Get("digest"), Reason: v.reason(),
			})
		case "reject":
			req.Reject = append(req.Reject, &charterv1.RejectSkillRequest{Fleet: s.Get("fleet"), Name: s.Get("name"), Version: s.Get("version"), Reason: v.reason()})
		default:
			return nil, errUnknownButton
		}
	}
	return req, nil
}

// batch is what became of several decisions sent together.
type batch struct {
	Done    string
	Refused []refusedItem
}

type refusedItem struct{ Name, Cause string }

func (c *console) decideSkills(v *visit) error {
	req, err := decisionsOf(v)
	if err != nil {
		return err
	}
	decided, err := c.skills.DecideSkills(v.ctx, req)
	if err != nil {
		return err
	}
	var outcome batch
	var approved, rejected, voted int
	for _, result := range decided.GetResults() {
		switch skill := result.GetSkill(); {
		case skill == nil:
			outcome.Refused = append(outcome.Refused, refusedItem{result.GetName() + " " + result.GetVersion(), result.GetErrorMessage()})
		case skill.GetState() == charterv1.SkillState_SKILL_STATE_REJECTED:
			rejected++
		case skill.GetState() == charterv1.SkillState_SKILL_STATE_APPROVED && skill.GetFlagReason() == "":
			approved++
		default:
			voted++
		}
	}
	outcome.Done = strings.TrimSpace(tally("Approved %s. ", approved, "skill") + tally("Rejected %s. ", rejected, "skill") +
		tally("Voted for %s; more approvals are needed.", voted, "skill"))
	return v.finishBatch(outcome)
}

func (c *console) acknowledgeEscalations(v *visit) error {
	ids := v.r.PostForm["escalation"]
	if len(ids) == 0 {
		return errNoneSelected
	}
	if len(ids) > pageSize {
		return refuse(http.StatusBadRequest, fmt.Sprintf("At most %d escalations can be acknowledged at once.", pageSize))
	}
	var outcome batch
	for i, id := range ids {
		_, err := c.escalations.ResolveEscalation(v.ctx,
			&charterv1.ResolveEscalationRequest{Id: id, Resolution: charterv1.Resolution_RESOLUTION_ACKNOWLEDGE, Reason: v.reason()})
		if i == 0 && status.Code(err) == codes.PermissionDenied {
			return err
		}
		if err != nil {
			outcome.Refused = append(outcome.Refused, refusedItem{"Escalation " + id, status.Convert(err).Message()})
		}
	}
	outcome.Done = tally("Acknowledged %s.", len(ids)-len(outcome.Refused), "escalation")
	return v.finishBatch(outcome)
}

// tally is empty when there is nothing to count.
func tally(format string, n int, noun string) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf(format, model.Count(n, noun))
}

func (v *visit) finishBatch(outcome batch) error {
	if len(outcome.Refused) > 0 {
		return v.render(http.StatusConflict, "batch", model.Count(len(outcome.Refused), "decision")+" refused", outcome)
	}
	return v.redirect(link("/", "fleet", v.Fleet), outcome.Done)
}
