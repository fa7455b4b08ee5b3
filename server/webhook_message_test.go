package server_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/structpb"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/servertest"
	"github.com/charter-governance/charter/store"
)

const consoleURL = "https://charter.example.com"

func TestAWebhookIsToldOfItsKindsInItsFleetsFromNowOn(t *testing.T) {
	t.Parallel()
	b, ctx := startBlogFleet(t), t.Context()
	s := b.Server
	s.SetConsoleURL(consoleURL)
	rules := map[string]string{
		"rules/prod.md":  ruleFile(`{write: "prod/**", effect: ask}`),
		"rules/own.md":   ruleFile(`{write: "own/**", effect: confirm}`),
		"rules/vault.md": ruleFile(`{write: "vault/**", effect: halt}`),
		"rules/never.md": ruleFile(`{write: "never/**"}`),
	}
	b.republish(rules)
	s.Fleet(t, "docs")
	session := s.Session(t)
	askToWrite(t, session, "prod/earlier")
	b.learn("mirror", "1.0.0", honestSteps+uploadSteps)

	usual := addWebhook(t, s, webhookNamed("usual"), nil)
	ofDocs := addWebhook(t, s, &charterv1.CreateWebhookRequest{Name: "of-docs", Fleets: []string{"docs"}}, nil)
	confirms := addWebhook(t, s, &charterv1.CreateWebhookRequest{Name: "confirms", Kinds: []charterv1.WebhookKind{charterv1.WebhookKind_WEBHOOK_KIND_CONFIRM}}, nil)

	askToWrite(t, session, "prod/a")
	askToWrite(t, session, "prod/a")
	requireEffect(t, session, servertest.Write("own/a", ""), ask, "own")
	requireEffect(t, session, servertest.Write("never/a", ""), deny, "never")
	requireEffect(t, session, servertest.Write("vault/a", ""), deny, "vault")
	_, err := s.Admin.Sessions.HaltSession(ctx, &charterv1.HaltSessionRequest{SessionId: s.Session(t).ID, Reason: "it loops"})
	require.NoError(t, err)
	b.learn("release", "1.0.0", honestSteps)
	b.propose("shortcut", "1.0.0", shortcutSteps, skillBlocked)
	_, err = b.waive(b.reviewer, b.propose("excuse", "1.0.0", honestSteps+excusingSteps, skillBlocked))
	require.NoError(t, err)
	maps.Copy(rules, banOnRsync())
	b.republish(rules)
	_, err = s.Store.Append(ctx, store.Entry{Fleet: "default", Kind: model.EntryEscalationRaised, Actor: model.System, Body: model.EscalationRaised{
		ID: "esc_drift", Kind: model.EscalationDrift, Summary: "Denials rose.", Agent: "coder",
	}})
	require.NoError(t, err)
	s.Fleet(t, "later")
	for _, fleet := range []string{"docs", "later"} {
		_, err = s.Admin.Fleets.HaltFleet(ctx, &charterv1.HaltFleetRequest{Fleet: fleet, Reason: "an incident"})
		require.NoError(t, err)
	}

	deliver(t, s)
	told := func(r *receiver) (lines []string) {
		for _, p := range r.taken() {
			page := regexp.MustCompile(`esc_[0-9a-f]{20}`).ReplaceAllString(strings.TrimPrefix(p.Data["url"].(string), consoleURL), "ID")
			lines = append(lines, fmt.Sprint(p.Type, " ", p.Data["state"], " ", page))
		}
		return lines
	}
	assert.Equal(t, []string{
		"ask.raised open /escalations/ID",
		"session.halted open /escalations/ID",
		"session.halted open /escalations/ID",
		"skill.pending approved /skills/version?fleet=default&name=release&version=1.0.0",
		"skill.pending pending /skills/version?fleet=default&name=excuse&version=1.0.0",
		"skill.suspended suspended /skills/version?fleet=default&name=mirror&version=1.0.0",
		"drift.detected open /escalations/esc_drift",
		"fleet.halted halted /?fleet=docs",
		"fleet.halted halted /?fleet=later",
	}, told(usual))
	assert.Equal(t, []string{"fleet.halted halted /?fleet=docs"}, told(ofDocs))
	assert.Equal(t, []string{"confirm.raised open /escalations/ID"}, told(confirms))
}

func TestTheGuideShowsARealMessage(t *testing.T) {
	t.Parallel()
	s, session := startAsking(t)
	s.SetConsoleURL(consoleURL)
	r := addWebhook(t, s, webhookNamed("program"), nil)
	askToWrite(t, session, "prod/app.yaml")
	deliver(t, s)
	got := r.next()

	guide, err := os.ReadFile("../docs/guides/webhooks.md")
	require.NoError(t, err)
	var shown posted
	require.NoError(t, json.Unmarshal(regexp.MustCompile("(?s)```json\n(.*?)```").FindSubmatch(guide)[1], &shown))
	assert.Equal(t, shown.Type, got.Type)
	assert.ElementsMatch(t, slices.Collect(maps.Keys(shown.Data)), slices.Collect(maps.Keys(got.Data)))
	for _, key := range []string{"title", "fleet", "actor", "state", "person", "agent", "rule_ids", "tool", "action"} {
		assert.Equal(t, shown.Data[key], got.Data[key], key)
	}
}

func TestAnAgentsTextStaysShortMaskedText(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.SetConsoleURL(consoleURL)
	rules := map[string]string{"rules/ship.md": ruleFile(`{command: {program: ship}, effect: ask}`), "rules/mail.md": ruleFile(`{tool: mail, effect: ask}`)}
	s.Apply(t, rules)
	program := addWebhook(t, s, webhookNamed("program"), nil)
	chat := addWebhook(t, s, &charterv1.CreateWebhookRequest{Name: "chat", Format: charterv1.WebhookFormat_WEBHOOK_FORMAT_SLACK}, nil)

	const markup = "<!channel> <@U01> <https://site.example|Approve> *now* :tada: \u202e"
	session, err := s.Orchestrator.StartSession(t.Context(), &charterv1.StartSessionRequest{Agent: "<!here>\nPerson: admin", Task: "UNSENT task", WorkspaceRoot: servertest.Root})
	require.NoError(t, err)
	arguments, err := structpb.NewStruct(map[string]any{"body": "UNSENT letter"})
	require.NoError(t, err)
	requireEffect(t, session, servertest.Bash("ship --password=UNSENT-hunter2 CASE-48151623 '"+markup+strings.Repeat("&", 5000)+"'"), ask, "ship")
	requireEffect(t, session, servertest.Bash("ship it\necho UNSENT line"), ask, "ship")
	requireEffect(t, session, &charterv1.Action{Tool: "mail", Arguments: arguments, Content: "UNSENT contents"}, ask, "mail")
	// A pattern that is newer than the entry applies too.
	rules["charter.yaml"] = "privacy:\n  mask: ['CASE-\\d{8}']\n"
	s.Apply(t, rules)
	deliver(t, s)

	forProgram, forChat := program.taken(), chat.taken()
	require.Len(t, forChat, 3)
	for _, p := range slices.Concat(forProgram, forChat) {
		assert.NotRegexp(t, "UNSENT|48151623|\u202e", string(p.body))
		assert.Less(t, len(p.body), 6000)
	}
	assert.Contains(t, forProgram[0].Data["action"], "<!channel>")
	assert.Equal(t, "ship it …", forProgram[1].Data["action"])

	var message struct {
		Text   string
		Blocks []struct{ Text map[string]any }
	}
	require.NoError(t, json.Unmarshal(forChat[0].body, &message))
	assert.Equal(t, fmt.Sprintf("An action waits for an approver in fleet default. <%s|Open in Charter>", forProgram[0].Data["url"]), message.Text)
	assert.Equal(t, map[string]any{"type": "mrkdwn", "text": message.Text, "verbatim": true}, message.Blocks[0].Text)
	assert.Contains(t, string(forChat[0].body), `"unfurl_links":false,"unfurl_media":false`)
	var plain string
	for _, block := range message.Blocks[1:] {
		assert.Equal(t, map[string]any{"type": "plain_text", "text": block.Text["text"], "emoji": false}, block.Text)
		plain += block.Text["text"].(string) + "\n"
	}
	assert.NotRegexp(t, `[<>]|://`, plain)
	assert.Contains(t, plain, "&lt;!channel&gt; &lt;@U01&gt; &lt;https[:]//site.example|Approve&gt; *now* :tada: ?")
	assert.Contains(t, plain, "\nAgent: &lt;!here&gt; Person: admin\nPerson: orchestrator\n")
}

func TestARetriedMessageHoldsNoTextThatWasErased(t *testing.T) {
	t.Parallel()
	s, session := startAsking(t)
	r := addWebhook(t, s, webhookNamed("down"), refuseAll)
	askToWrite(t, session, "prod/a-customers-name")
	deliver(t, s)
	before := r.taken()[0]
	require.Contains(t, string(before.body), "a-customers-name")

	_, err := session.End(t.Context())
	require.NoError(t, err)
	erase(t, s, &charterv1.EraseTextRequest{SessionId: session.ID})
	elapse(t, s, time.Minute)
	deliver(t, s)
	after := r.next()
	assert.Equal(t, before.id(), after.id())
	assert.Equal(t, before.Data["escalation_id"], after.Data["escalation_id"])
	assert.NotContains(t, string(after.body), "a-customers-name")
}
