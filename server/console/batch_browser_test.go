package console_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

func (b tab) signIn(s *site, token string) {
	b.t.Helper()
	b.load(chromedp.Navigate(s.web.URL + "/sign-in"))
	b.do(chromedp.SendKeys("[name=token]", token))
	b.load(chromedp.Click("form:has([name=token]) button"))
}

func (b tab) tick(rows ...string) {
	b.t.Helper()
	for _, row := range rows {
		b.do(chromedp.Click(fmt.Sprintf(`input[aria-label^="Select %s"]`, row)))
	}
}

// ticked returns the labels of the ticked boxes.
func (b tab) ticked() []string {
	b.t.Helper()
	return evaluate[[]string](b, `[...document.querySelectorAll("input:checked")].map(box => box.ariaLabel)`)
}

// leaveBy runs a script that leads to another page, and waits for it. Going back may restore a page from
// the browser's cache, which gives chromedp no response to wait for and no nodes to click.
func (b tab) leaveBy(script string) {
	b.t.Helper()
	b.leave(script)
	b.until(`!window.stale && document.querySelector(".rail")`)
}

func (b tab) count(s *site, action string) int64 {
	return servertest.Column[int64](b.t, s.Server, `SELECT count(*) FROM audit.approval_history WHERE action = $1`, action)[0]
}

func TestBatchesInChromium(t *testing.T) {
	t.Parallel()
	browser := openChromium(t)
	for name, test := range map[string]func(*testing.T, tab, *site){
		"ticks stay on their skills after Back":      ticksStayOnTheirSkills,
		"ticks stay on their escalations after Back": ticksStayOnTheirEscalations,
		"select all ticks only what was read":        selectAllTicksOnlyWhatWasRead,
		"a batch is not repeated":                    aBatchIsNotRepeated,
	} {
		t.Run(name, func(t *testing.T) { // They share the browser, so they take turns.
			ctx, cancel := context.WithTimeout(browser.ctx, 2*time.Minute)
			defer cancel()
			b, s := tab{t, ctx}, start(t)
			b.signIn(s, s.Token(t, "reviewer", approver))
			test(t, b, s)
		})
	}
}

func ticksStayOnTheirSkills(t *testing.T, b tab, s *site) {
	skills := map[string]*charterv1.Skill{}
	for _, name := range []string{"first", "second", "third", "fourth", "fifth", "sixth"} {
		skills[name] = s.proposePlain(t, name)
	}
	b.load(chromedp.Navigate(s.web.URL))
	b.tick("fourth", "fifth")
	chosen := b.ticked()
	b.load(chromedp.Click(`a[href*="name=third"]`))
	b.load(chromedp.Click("#decide [value=approve]"))
	s.proposePlain(t, "late")
	b.leaveBy("history.go(-2)")
	require.Subset(t, chosen, b.ticked())

	b.load(chromedp.Navigate(s.web.URL + "/?fleet=default"))
	b.tick("fourth", "fifth")
	s.approve(t, skills["fourth"])
	b.load(chromedp.Click("#skill-batch [value=reject]"))
	b.says("Reject 1 skill?")
	require.Contains(t, evaluate[string](b, `document.querySelector("#left-out").innerText`), "fourth 1.0.0")
	b.do(chromedp.SendKeys("[name=reason]", "Not needed"))
	b.load(chromedp.Click("#confirm [value=reject]"))
	require.Equal(t, []string{"fifth"}, servertest.Column[string](t, s.Server, `SELECT skill FROM audit.approval_history WHERE action = 'rejected'`))
}

func ticksStayOnTheirEscalations(t *testing.T, b tab, s *site) {
	var ids []string
	for _, rule := range s.denyRules(t, 6) {
		ids = append(ids, s.violate(t, "coder", rule))
	}
	b.load(chromedp.Navigate(s.web.URL))
	b.do(chromedp.Click("tbody tr:nth-child(4) input"), chromedp.Click("tbody tr:nth-child(5) input"))
	chosen := b.ticked()
	b.load(chromedp.Click(fmt.Sprintf(`a[href$=%q]`, ids[2])))
	b.load(chromedp.Click("#decide [value=acknowledge]"))
	b.leaveBy("history.go(-2)")
	require.Subset(t, chosen, b.ticked())
}

func selectAllTicksOnlyWhatWasRead(t *testing.T, b tab, s *site) {
	s.incident(t)
	s.proposePlain(t, "routine")
	s.flagged(t, "harmful")
	s.proposePlain(t, "twin")
	s.proposeVersion(t, "twin", "1.1.0", "Read the tests first.")
	b.load(chromedp.Navigate(s.web.URL))
	late := s.proposePlain(t, "late")
	b.do(chromedp.Click("#skill-batch [data-select=all]"))
	require.Equal(t, []string{"Select routine 1.0.0 in default"}, b.ticked())
	b.says("Flagged. schema-templates changed since it was reviewed.")
	b.says("Another version awaits a decision: 1.1.0")
	b.inspect("inbox-selected")
	b.tick("harmful")
	b.do(chromedp.Click("#skill-batch [data-select=none]"))
	require.Empty(t, b.ticked())
	b.do(chromedp.Click("#skill-batch [data-select=all]"))

	b.load(chromedp.Reload())
	require.Subset(t, []string{"Select routine 1.0.0 in default"}, b.ticked())
	s.requireState(t, late, charterv1.SkillState_SKILL_STATE_PENDING)
}

func aBatchIsNotRepeated(t *testing.T, b tab, s *site) {
	s.Apply(t, map[string]string{"charter.yaml": "approval:\n  quorum: 2\n"})
	s.proposePlain(t, "first")
	own := s.proposePlain(t, "second")
	b.load(chromedp.Navigate(s.web.URL))
	b.do(chromedp.Click("#skill-batch [data-select=all]"))
	b.load(chromedp.Click("#skill-batch [value=approve]"))
	b.inspect("batch")
	s.proposePlain(t, "late")
	b.do(chromedp.SendKeys("[name=reason]", "Routine\r"))
	require.Zero(t, b.count(s, "voted"), "Enter confirms nothing")
	b.load(chromedp.Click("#confirm [value=approve]"))
	b.says("Voted for 2 skills")
	b.inspect("batch-result")

	b.load(chromedp.Reload())
	b.says("Voted for 2 skills")
	s.approve(t, own)
	b.leaveBy("history.back()")
	if evaluate[bool](b, `!!document.querySelector("#confirm")`) { // The browser kept the page as it was.
		b.leaveBy(`document.querySelector("#confirm [value=approve]").click()`)
	}
	b.says("You have voted for it.")
	b.says("It is approved already.")
	require.EqualValues(t, 2, b.count(s, "voted"))
	require.Zero(t, b.count(s, "approval_refused"))
}
