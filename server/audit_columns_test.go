package server_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/servertest"
	"github.com/charter-governance/charter/store"
)

// unreconciled are the tables and columns that verification leaves alone. docs/reference/ledger.md says why.
var unreconciled = []string{
	"heads.epoch", "versions", "leases", "console_keys", "sessions.idle_check_at", "sessions.failures", "insight_cursors", "drift_monitors", "retention_cursors", "schema_migrations",
	"webhooks.leased_until", "webhooks.paused_until", "webhook_cursors", "webhook_deliveries",
}

// edits change a value of each type, or fill in a null. $ stands for the column.
var edits = map[string]string{
	"text":                     `coalesce($, '') || 'x'`,
	"bytea":                    `$ || 'x'`,
	"boolean":                  `NOT $`,
	"integer":                  `$ + 1000`,
	"bigint":                   `coalesce($, 0) + 1000`,
	"numeric":                  `$ + 1`,
	"uuid":                     `gen_random_uuid()`,
	"timestamp with time zone": `coalesce($, now()) - interval '1 day'`,
	"json":                     `($::jsonb || '{"summary": "x"}')::json`,
	"jsonb":                    `coalesce(nullif($, 'null'), '{}') || '{"x": "x"}'`,
	"text[]":                   `array_append($, 'x')`,
	"uuid[]":                   `gen_random_uuid() || $`,
}

// startWithEveryRow adds to startLivedIn what it takes to have a row in every table, and a value in every column.
func startWithEveryRow(t *testing.T) livedIn {
	t.Helper()
	s, ctx := startLivedIn(t), t.Context()
	_, err := pruneLedger(t, s.Admin, nil)
	require.NoError(t, err)
	s.Fleet(t, "refunds")
	s.Publish(t, "refunds", servertest.Folder(constitution.Starter(), onlyRule(refundLimit)))
	for _, name := range []string{"first", "cleared"} {
		counted, err := s.Principal(t, name, charterv1.Role_ROLE_ORCHESTRATOR).StartSession(ctx,
			&charterv1.StartSessionRequest{Fleet: "refunds", Agent: "coder", ExternalId: name, FollowsExternalId: "first"})
		require.NoError(t, err)
		requireEffect(t, counted, refundOf(1), allow)
	}
	session := startUntasked(t, s.Server)
	deploy := servertest.Write("prod/app.yaml", "replicas: 3")
	require.NoError(t, answerEscalation(t, s.Server, requireEffect(t, session, deploy, ask, "prod").GetEscalationId(), charterv1.Resolution_RESOLUTION_APPROVE))
	perform(t, session, deploy, 0, "deployed")
	requireOutcome(t, session, honestReport(), rejected)
	raiseAsk(t, session, deploy)
	_, err = s.Orchestrator.Skills.ActivateSkill(ctx, &charterv1.ActivateSkillRequest{SessionId: session.ID, Name: "release-notes"})
	require.NoError(t, err)
	_, err = s.reviewer.Skills.RevokeSkill(ctx, &charterv1.RevokeSkillRequest{Name: "release-notes", Version: "1.0.0", Reason: "out of date"})
	require.NoError(t, err)
	erase(t, s.Server, &charterv1.EraseTextRequest{Entry: requireEffect(t, s.Session(t), servertest.Bash("ls"), allow).GetDecisionId()})
	revoke(t, s.Admin, grant(t, s.Admin, forFleet("prod")))
	grant(t, s.Admin, forFleet("prod"))
	addWebhook(t, s.Server, webhookNamed("pager"), nil)
	_, err = s.Admin.Webhooks.RotateWebhookSecret(ctx, &charterv1.RotateWebhookSecretRequest{Name: "pager"})
	require.NoError(t, err)
	// The entry and the row of a login, without its role, which the whole cluster would share.
	reach := model.FleetScope{Fleets: []string{"docs"}}
	_, err = s.Store.Append(ctx, store.Entry{Fleet: model.Org, Kind: model.EntrySQLLoginCreated, Actor: "admin", Body: model.SQLLoginChanged{Name: "reports", FleetScope: reach}})
	require.NoError(t, err)
	asOwner(t, s.Server, `INSERT INTO charter.sql_logins VALUES ('reports', false, '{docs}')`)
	return s
}

// startUntasked starts a session as a hook does: its task comes with the first routing.
func startUntasked(t *testing.T, s *servertest.Server) *client.Session {
	t.Helper()
	session, err := s.Orchestrator.StartSession(t.Context(),
		&charterv1.StartSessionRequest{Fleet: "default", Agent: "coder", WorkspaceRoot: servertest.Root, ExternalId: "hooked"})
	require.NoError(t, err)
	for _, task := range []string{"", "deploy the fix", "and tidy up"} {
		_, err = s.Orchestrator.Routing.RouteRules(t.Context(), &charterv1.RouteRulesRequest{SessionId: session.ID, Task: task})
		require.NoError(t, err)
	}
	return session
}

// A new column fails here until verification reconciles it, or the manual says why it need not.
func TestVerifyNoticesAnEditToEveryColumn(t *testing.T) {
	t.Parallel()
	s := startWithEveryRow(t)
	require.Empty(t, ledgerFaults(t, s.Admin, nil))
	manual, err := os.ReadFile("../docs/reference/ledger.md")
	require.NoError(t, err)
	for _, name := range unreconciled {
		assert.True(t, strings.Contains(string(manual), "`"+name+"`"), "the manual does not list %s", name)
	}

	snapshotTables(t, s.Server)
	conn := s.SQL(t)
	exec := func(sql string) int64 {
		tag, err := conn.Exec(t.Context(), sql)
		require.NoError(t, err, sql)
		return tag.RowsAffected()
	}
	exec(`DO $$ DECLARE c record; BEGIN
		FOR c IN SELECT conrelid::regclass AS owner, conname FROM pg_constraint WHERE contype = 'c' AND connamespace = 'charter'::regnamespace LOOP
			EXECUTE format('ALTER TABLE %s DROP CONSTRAINT %I', c.owner, c.conname);
		END LOOP;
		FOR c IN SELECT tablename FROM pg_tables WHERE schemaname = 'charter' LOOP
			EXECUTE format('ALTER TABLE charter.%I DISABLE TRIGGER USER', c.tablename);
		END LOOP; END $$`)
	rows, err := conn.Query(t.Context(), `
		SELECT relname::text, attname::text, format_type(atttypid, NULL) FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid
		WHERE relnamespace = 'charter'::regnamespace AND relkind = 'r' AND attnum > 0 AND NOT attisdropped ORDER BY 1, attnum`)
	require.NoError(t, err)
	columns, err := pgx.CollectRows(rows, pgx.RowToStructByPos[struct{ Table, Name, Type string }])
	require.NoError(t, err)

	for _, c := range columns {
		name := c.Table + "." + c.Name
		if slices.Contains(unreconciled, c.Table) || slices.Contains(unreconciled, name) {
			continue
		}
		require.Contains(t, edits, c.Type, name)
		edited, tried := strings.ReplaceAll(edits[c.Type], "$", c.Name), false
		for _, was := range []string{"IS NOT NULL", "IS NULL"} {
			if name == "tokens.revoked_at" && was == "IS NOT NULL" {
				was += " AND fleet IS NULL" // Of an agent token, only the fact is verified, not the time.
			}
			// The last row written, since the first is often the organisation's, which no entry made.
			if exec(fmt.Sprintf(`UPDATE charter.%[1]s SET %[2]s = %[3]s WHERE ctid = (SELECT max(ctid) FROM charter.%[1]s WHERE %[2]s %[4]s)`,
				c.Table, c.Name, edited, was)) == 0 {
				continue
			}
			tried = true
			assert.True(t, isBroken(t, s.Admin), "an edit to %s where it %s goes unnoticed", name, was)
			exec(fmt.Sprintf(`DELETE FROM charter.%[1]s; INSERT INTO charter.%[1]s TABLE saved.%[1]s`, c.Table))
		}
		assert.True(t, tried, "%s has no row to edit", name)
	}
	require.Empty(t, ledgerFaults(t, s.Admin, nil))
}

// isBroken stops at the first ledger with a fault, and tries the likeliest first.
func isBroken(t *testing.T, c *client.Client) bool {
	t.Helper()
	return slices.ContainsFunc([]string{"default", model.Org, ""}, func(fleet string) bool {
		steps, err := readToEnd(c.Audit.VerifyLedger(t.Context(), &charterv1.VerifyLedgerRequest{Fleet: fleet}))
		require.NoError(t, err)
		return slices.ContainsFunc(steps, func(step *charterv1.VerifyLedgerResponse) bool { return len(step.GetFaults()) > 0 })
	})
}

func TestATaskGivenLateIsVerifiedAfterAPrune(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	session := startUntasked(t, s)
	requireEffect(t, session, servertest.Bash("ls"), allow)
	_, err := session.End(t.Context())
	require.NoError(t, err)
	for _, want := range []int64{3, 0} {
		pruned, err := pruneLedger(t, s.Admin, nil)
		require.NoError(t, err)
		require.Equal(t, want, pruned.GetPruned())
	}
	require.Equal(t, []string{"deploy the fix"}, servertest.Column[string](t, s, `SELECT body ->> 'task' FROM audit.events WHERE kind = 'delivery'`))
	require.Empty(t, ledgerFaults(t, s.Admin, nil))

	asOwner(t, s, `UPDATE charter.sessions SET task = 'and tidy up'`)
	require.Contains(t, strings.Join(ledgerFaults(t, s.Admin, nil), "\n"), `has task "and tidy up" where the ledger says "deploy the fix"`)
}

func TestANoticeCannotBeDroppedBeforeItIsTold(t *testing.T) {
	t.Parallel()
	for _, fleet := range []string{"default", model.Org} {
		t.Run(fleet, func(t *testing.T) {
			t.Parallel()
			b := startBlogFleet(t)
			if fleet == model.Org {
				b.Publish(t, model.Org, servertest.Folder(b.folder, nil))
			}
			proposal := skillProposal("release", "1.0.0", honestSteps)
			proposal.Fleet = fleet
			v := b.approve(b.Admin, b.submit(b.Principal(t, "author", charterv1.Role_ROLE_APPROVER), proposal, skillPending), skillApproved)
			told := b.holder("release")
			untold := b.holder("release")
			_, err := b.revoke(b.Admin, v)
			require.NoError(t, err)
			b.requireTold(told, "it mangles links")
			require.Empty(t, ledgerFaults(t, b.Admin, nil))

			asOwner(t, b.Server, `UPDATE charter.activations SET notice = NULL`)
			faults := ledgerFaults(t, b.Admin, nil)
			require.Len(t, faults, 1)
			require.Regexp(t, untold.ID+`.* has notice null where the ledger says .*"revoked".*it mangles links`, faults[0])
		})
	}
}

func TestEveryStepInASkillsLifeRaisesNoAlarm(t *testing.T) {
	t.Parallel()
	b := startBlogFleet(t)
	first := b.learn("release", "1.0.0", honestSteps)
	b.learn("release", "1.1.0", honestSteps+uploadSteps)
	b.holder("release")
	lowerCase := skillProposal("notes", "1.0.0", honestSteps)
	lowerCase.Files[0].Path = "skill.md"
	b.submit(b.Orchestrator, lowerCase, skillPending)
	b.propose("shortcut", "1.0.0", shortcutSteps+excusingSteps, skillBlocked)
	_, err := b.waive(b.reviewer, b.propose("excuse", "1.0.0", honestSteps+excusingSteps, skillBlocked))
	require.NoError(t, err)
	for _, change := range []map[string]string{banOnRsync(), b.appended("charter.yaml", quorumOfTwo)} {
		b.republish(change)
		require.Empty(t, ledgerFaults(t, b.Admin, nil))
	}
	for _, by := range []*client.Client{b.reviewer, b.lead} {
		_, err = b.rollback(by, first, "")
		require.NoError(t, err)
		require.Empty(t, ledgerFaults(t, b.Admin, nil))
	}
}

func TestAClockSetBackRaisesNoAlarm(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	asOwner(t, s, `UPDATE charter.heads SET occurred_at = now() + interval '1 year'`)
	_, err := s.Session(t).End(t.Context())
	require.NoError(t, err)
	s.Fleet(t, "docs")
	s.Token(t, "reviewer", charterv1.Role_ROLE_APPROVER)
	require.Empty(t, ledgerFaults(t, s.Admin, nil))
}
