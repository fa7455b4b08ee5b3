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
	// Waiting lists the escalations that block an agent; Reported lists those that only need to be seen.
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
	if v.CanAudit() {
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

func decisionsFromForm(v *visit) (*charterv1.DecideSkillsRequest, error) {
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

// batchResult is the result of several decisions sent together.
type batchResult struct {
	Done    string
	Refused []refusedItem
}

type refusedItem struct{ Name, Cause string }

func (c *console) decideSkills(v *visit) error {
	req, err := decisionsFromForm(v)
	if err != nil {
		return err
	}
	decided, err := c.skills.DecideSkills(v.ctx, req)
	if err != nil {
		return err
	}
	var outcome batchResult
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
	outcome.Done = strings.TrimSpace(countSentence("Approved %s. ", approved, "skill") + countSentence("Rejected %s. ", rejected, "skill") +
		countSentence("Voted for %s; more approvals are needed.", voted, "skill"))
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
	var outcome batchResult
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
	outcome.Done = countSentence("Acknowledged %s.", len(ids)-len(outcome.Refused), "escalation")
	return v.finishBatch(outcome)
}

// countSentence puts a count into a sentence, and returns "" for a count of zero.
func countSentence(format string, n int, noun string) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf(format, model.Count(n, noun))
}

func (v *visit) finishBatch(outcome batchResult) error {
	if len(outcome.Refused) > 0 {
		return v.render(http.StatusConflict, "batch", model.Count(len(outcome.Refused), "decision")+" refused", outcome)
	}
	return v.redirect(link("/", "fleet", v.Fleet), outcome.Done)
}
