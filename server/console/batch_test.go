package console_test

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/servertest"
)

// ticks ticks the boxes whose label holds one of the texts. With none given, it does what "Select all" does.
func (p *page) ticks(texts ...string) url.Values {
	fields := url.Values{}
	for _, input := range p.find("input") {
		named := slices.ContainsFunc(texts, func(text string) bool {
			return strings.Contains(attribute(input, "aria-label")+textOf(input.Parent), text)
		})
		routine := slices.ContainsFunc(input.Attr, func(a html.Attribute) bool { return a.Key == "data-routine" })
		if attribute(input, "type") == "checkbox" && (named || len(texts) == 0 && routine) {
			fields.Set(attribute(input, "name"), "on")
		}
	}
	return fields
}

func TestFortySkillsAreClearedAtOnce(t *testing.T) {
	t.Parallel()
	s := start(t)
	blocked := s.incident(t)
	s.Fleet(t, "other")
	s.Publish(t, "other", servertest.Folder(constitution.Starter(), nil))
	author := s.Principal(t, "author", approver)
	for i := range 40 {
		propose(t, author, plainSkill([]string{"default", "other"}[i%2], fmt.Sprint("chore-", i/2), "Read the code first."))
	}
	token := s.Token(t, "reviewer", approver)
	own := propose(t, s.Dial(t, token), plainSkill("default", "my-own", "Read the code first."))
	inbox := s.signIn(t, token).get("/")

	inbox.press("Approve selected…", nil).says(http.StatusBadRequest, "Nothing was selected", "Skills to review")
	inbox = inbox.press("Approve selected…", inbox.ticks()).says(http.StatusOK, "Approve 40 skills?", "chore-19 1.0.0").
		press("Approve 40 skills", because("Routine")).says(http.StatusOK, "Approved 40 skills.", "chore-19 1.0.0 other Approved.").follow("Back to the inbox")
	require.Equal(t, []int64{40}, servertest.Column[int64](t, s.Server,
		"SELECT count(*) FROM audit.approval_history WHERE action = 'approved' AND actor = 'reviewer' AND reason = 'Routine'"))

	inbox.press("Approve selected…", inbox.ticks("Select")).says(http.StatusOK, "Nothing to approve", "It is held by 1 finding.", "You proposed this version")
	inbox.press("Reject selected…", inbox.ticks("Select")).press("Reject 2 skills", because(" ")).says(http.StatusBadRequest, "The reason is required.", "my-own 1.0.0").
		press("Reject 2 skills", because("Not wanted")).says(http.StatusOK, "Rejected 2 skills.").follow("Inbox").says(http.StatusOK, "Nothing needs you")
	s.requireState(t, blocked, charterv1.SkillState_SKILL_STATE_REJECTED)
	s.requireState(t, own, charterv1.SkillState_SKILL_STATE_REJECTED)
}

func TestABatchDecidesOnlyWhatItsPageNamed(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.publishBlog(t, nil)
	s.proposePlain(t, "routine")
	twin, newer := s.proposePlain(t, "twin"), s.proposeVersion(t, "twin", "1.1.0", "Read the tests first.")
	s.approve(t, s.proposeVersion(t, "outdated", "2.0.0", "Read the tests first."))
	s.proposePlain(t, "outdated")
	cited := s.proposeCiting(t, "cited")
	p := s.as(t, "reviewer", approver)
	inbox, citedPage := p.get("/"), p.get(addressOf(cited))

	confirm := inbox.press("Approve selected…", inbox.ticks("Select")).says(http.StatusOK, "Approve 3 skills?", "You also ticked 1.1.0", "You also ticked 1.0.0")
	_, err := s.Admin.Skills.RejectSkill(t.Context(), &charterv1.RejectSkillRequest{Name: "twin", Version: newer.GetVersion(), Reason: "One is enough"})
	require.NoError(t, err)
	s.approve(t, cited)
	s.changeConstraint(t)
	confirm.press("Approve 3 skills", nil).says(http.StatusOK, "Approved 1 skill.", "routine 1.0.0 default Approved.",
		"cited 1.0.0 default It has changed since you ticked it.", "outdated 1.0.0 default outdated@2.0.0 is approved and is newer").omits("twin")
	s.requireState(t, twin, charterv1.SkillState_SKILL_STATE_PENDING)

	citedPage.press("Approve", because("It looked fine")).says(http.StatusConflict, "flagged after you opened the page", "Flagged for another look.")
	inbox = p.get("/")
	inbox.press("Reject selected…", inbox.ticks("cited")).says(http.StatusOK, "Nothing to reject", "Revoke or deprecate it")
	inbox.press("Approve selected…", inbox.ticks("cited")).says(http.StatusOK, "Flagged.").press("Approve 1 skill", nil).says(http.StatusOK, "Approved 1 skill.")

	address := confirm.Request.URL.RequestURI()
	s.as(t, "team-lead", approver).get(address).says(http.StatusGone, "another sign-in")
	p.get(address[:len(address)-4]).says(http.StatusGone)
}

func TestSelectAllSeesVersionsOnOtherPages(t *testing.T) {
	t.Parallel()
	s := start(t)
	for i := range 100 {
		s.proposePlain(t, fmt.Sprint("chore-", i))
	}
	s.proposeVersion(t, "chore-0", "1.1.0", "Read the tests first.")
	inbox := s.as(t, "reviewer", approver).get("/").says(http.StatusOK, "Another version awaits a decision: 1.1.0")
	require.Len(t, inbox.ticks(), 99)
	require.Empty(t, inbox.follow("Next page").says(http.StatusOK, "Another version awaits a decision: 1.0.0").ticks())
}

func TestApproveIsNotOfferedAgainAfterAVote(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Apply(t, map[string]string{"charter.yaml": "approval:\n  quorum: 2\n"})
	first, second := s.proposePlain(t, "first"), s.proposePlain(t, "second")
	p := s.as(t, "reviewer", approver)
	inbox := p.get("/")

	confirm := inbox.press("Approve selected…", inbox.ticks("first"))
	confirm.press("Approve 1 skill", nil).says(http.StatusOK, "Voted for 1 skill; more approvals are needed.", "Approvals: 1 of 2.")
	confirm.press("Approve 1 skill", nil).says(http.StatusOK, "Nothing was changed.", "first 1.0.0 default You have voted for it.")
	voted := p.get(addressOf(second)).press("Approve", nil).says(http.StatusOK, "Your vote is recorded. Approvals: 1 of 2.", "You have voted for it.")
	require.Equal(t, []string{"Reject"}, voted.buttons())
	require.Empty(t, p.get("/").ticks())

	// Another's vote does not spoil a batch that is under way.
	third := s.proposePlain(t, "third")
	inbox = s.as(t, "team-lead", approver).get("/")
	s.approve(t, third)
	inbox.press("Approve selected…", inbox.ticks()).press("Approve 3 skills", nil).says(http.StatusOK, "Approved 3 skills.")
	s.requireState(t, first, charterv1.SkillState_SKILL_STATE_APPROVED)
}

func TestRepeatedViolationsShareARowAndAreAcknowledgedAsShown(t *testing.T) {
	t.Parallel()
	s := start(t)
	rules := s.denyRules(t, 3)
	var ofSecond string
	for i := range 5 {
		s.violate(t, fmt.Sprint("coder-", i), rules[0])
		ofSecond = s.violate(t, "coder", rules[1])
	}
	s.violate(t, "coder", rules[2])
	p := s.as(t, "reviewer", approver)
	inbox := p.get("/").says(http.StatusOK, "5 violations of never-0", "coder-0, coder-1, coder-2 and 2 more").omits("`")
	require.Len(t, inbox.ticks(), 3)

	late := s.violate(t, "coder", rules[0])
	p.get("/escalations/"+ofSecond).press("Acknowledge", nil).says(http.StatusOK)
	confirm := inbox.press("Acknowledge selected…", inbox.ticks("never-0", "never-1")).says(http.StatusOK, "5 violations of never-1 default Some or all")
	confirm.press("Acknowledge 5 escalations", because("Seen")).says(http.StatusOK, "5 violations of never-0 default Acknowledged.")
	confirm.press("Acknowledge 5 escalations", because("Seen")).says(http.StatusOK, "Nothing was changed.")
	open := servertest.Column[string](t, s.Server, `SELECT escalation_id FROM audit.escalations WHERE state = 'open'`)
	require.Len(t, open, 6)
	require.Contains(t, open, late)
}

func TestNoListOffersToApproveAnAsk(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.publishBlog(t, nil)
	check(t, s.Session(t), servertest.Bash("deploy --env production"))
	p := s.as(t, "reviewer", approver)
	for _, address := range []string{"/", "/escalations"} {
		list := p.get(address).says(http.StatusOK, "deploy --env production")
		require.Empty(t, list.buttons())
		require.Empty(t, list.ticks("Select"))
	}
}
