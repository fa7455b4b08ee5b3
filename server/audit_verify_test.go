package server_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

func readToEnd[T any](stream grpc.ServerStreamingClient[T], err error) (messages []*T, _ error) {
	for err == nil {
		var message *T
		if message, err = stream.Recv(); err == nil {
			messages = append(messages, message)
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return messages, err
}

// verifyLedgers returns the last word on each ledger.
func verifyLedgers(t *testing.T, c *client.Client, checkpoint *charterv1.Checkpoint) map[string]*charterv1.VerifyLedgerResponse {
	t.Helper()
	steps, err := readToEnd(c.Audit.VerifyLedger(t.Context(), &charterv1.VerifyLedgerRequest{Checkpoint: checkpoint}))
	require.NoError(t, err)
	ledgers := map[string]*charterv1.VerifyLedgerResponse{}
	for _, step := range steps {
		if step.GetDone() {
			ledgers[step.GetFleet()] = step
		}
	}
	require.NotEmpty(t, ledgers)
	return ledgers
}

// ledgerFaults returns each fault as "fleet#seq message".
func ledgerFaults(t *testing.T, c *client.Client, checkpoint *charterv1.Checkpoint) (faults []string) {
	t.Helper()
	for fleet, ledger := range verifyLedgers(t, c, checkpoint) {
		for _, fault := range ledger.GetFaults() {
			faults = append(faults, fmt.Sprintf("%s#%d %s", fleet, fault.GetSeq(), fault.GetMessage()))
		}
	}
	return faults
}

func takeCheckpoint(t *testing.T, c *client.Client) *charterv1.Checkpoint {
	t.Helper()
	created, err := c.Audit.CreateCheckpoint(t.Context(), &charterv1.CreateCheckpointRequest{})
	require.NoError(t, err)
	return created.GetCheckpoint()
}

// rehash makes the default fleet's chain whole again, from the hash's definition in docs/reference/ledger.md.
const rehash = `
	CREATE FUNCTION pg_temp.field(b bytea) RETURNS bytea LANGUAGE sql RETURN int4send(coalesce(length(b), 0)) || coalesce(b, '');
	CREATE FUNCTION pg_temp.field(s text) RETURNS bytea LANGUAGE sql RETURN pg_temp.field(convert_to(s, 'UTF8'));
	DO $$ DECLARE e charter.ledger; h bytea := decode(repeat('00', 32), 'hex'); BEGIN
		FOR e IN SELECT * FROM charter.ledger WHERE fleet = 'default' ORDER BY seq LOOP
			h := sha256(h || int8send(e.seq) || int8send((extract(epoch FROM e.occurred_at) * 1000000)::bigint) || sha256(
				pg_temp.field(e.fleet) || pg_temp.field(e.kind) || pg_temp.field(e.actor) || pg_temp.field(uuid_send(e.session_id)) ||
				int8send(coalesce(e.answers_seq, 0)) || pg_temp.field(e.body::text) || pg_temp.field(e.attachment)));
			UPDATE charter.ledger SET hash = h WHERE fleet = e.fleet AND seq = e.seq;
		END LOOP;
		UPDATE charter.heads SET hash = h WHERE fleet = 'default';
	END $$;`

const (
	fifthEntry    = ` WHERE fleet = 'default' AND seq = 5;`
	hideTheDenial = `UPDATE charter.ledger SET body = replace(body::text, '"deny"', '"allow"')::json WHERE kind = 'decision';`
)

// snapshotTables returns SQL that puts every table back as it now is.
func snapshotTables(t *testing.T, s *servertest.Server) (restore string) {
	t.Helper()
	tables := servertest.Column[string](t, s, `SELECT relname::text FROM pg_class WHERE relnamespace = 'charter'::regnamespace AND relkind = 'r'`)
	var save, empty, fill []string
	for _, table := range tables {
		save = append(save, fmt.Sprintf("CREATE TABLE saved.%[1]s AS TABLE charter.%[1]s;", table))
		empty = append(empty, fmt.Sprintf("DELETE FROM charter.%s;", table))
		fill = append(fill, fmt.Sprintf("%[1]s_rows AS (INSERT INTO charter.%[1]s TABLE saved.%[1]s)", table))
	}
	asOwner(t, s, `CREATE SCHEMA saved;`+strings.Join(save, "")+`
		DO $$ DECLARE c record; BEGIN
			FOR c IN SELECT conrelid::regclass AS owner, conname FROM pg_constraint WHERE contype = 'f' AND connamespace = 'charter'::regnamespace LOOP
				EXECUTE format('ALTER TABLE %s DROP CONSTRAINT %I', c.owner, c.conname);
			END LOOP; END $$`)
	return strings.Join(empty, "") + "WITH " + strings.Join(fill, ", ") + " SELECT;"
}

func TestVerifyCatchesWhatTheOwnerChanges(t *testing.T) {
	t.Parallel()
	s := startLivedIn(t)
	appendDeliveries(t, s.Server, "default", 2, "")
	checkpoint := takeCheckpoint(t, s.Admin)
	head := verifyLedgers(t, s.Admin, nil)["default"].GetHeadSeq()
	restore := snapshotTables(t, s.Server)
	asOwner(t, s.Server, rehash)
	require.Empty(t, ledgerFaults(t, s.Admin, checkpoint), "the documented hash is the real one")

	for _, c := range []struct {
		name, sql, first string
		needsCheckpoint  bool
	}{
		{name: "edit a body", sql: `UPDATE charter.ledger SET body = (body::text || ' ')::json` + fifthEntry, first: `default#5 it does not match`},
		{name: "edit an actor", sql: `UPDATE charter.ledger SET actor = 'admin'` + fifthEntry, first: `default#5 it does not match`},
		{name: "edit a time", sql: `UPDATE charter.ledger SET occurred_at = 'infinity'` + fifthEntry, first: `default#5 it does not match`},
		{name: "edit output", sql: `UPDATE charter.ledger SET attachment = 'ok'` + fifthEntry, first: `default#5 it does not match`},
		{name: "delete", sql: `DELETE FROM charter.ledger` + fifthEntry, first: `default#5 it is missing`},
		{name: "reorder", first: `default#5 it does not match`, sql: `
			UPDATE charter.ledger SET seq = -seq WHERE fleet = 'default' AND seq IN (5, 6);
			UPDATE charter.ledger SET seq = 11 + seq WHERE seq < 0`},
		{name: "put in before the start", first: `default#0 it is one entry too many`,
			sql: `INSERT INTO charter.ledger SELECT 0, occurred_at, NULL, NULL, fleet, 'delivery', actor, hash, body FROM charter.ledger` + fifthEntry},
		{name: "cut the tail", sql: fmt.Sprintf(`DELETE FROM charter.ledger WHERE seq = %d`, head), first: fmt.Sprintf(`default#%d it is missing`, head)},
		{name: "wind back the head", sql: `UPDATE charter.heads SET seq = seq - 1 WHERE fleet = 'default'`, first: fmt.Sprintf(`default#%d it lies beyond`, head)},
		{name: "swap the head's hash", sql: `UPDATE charter.heads SET hash = sha256('') WHERE fleet = 'default'`, first: `default#\d+ its hash is not the head's`},
		{name: "truncate", sql: `TRUNCATE charter.ledger`, first: `default#1 it is missing`},
		{name: "forge an anchor", first: `default#0 the anchor at entry 5 does not bear`, sql: `
			INSERT INTO charter.anchors SELECT fleet, seq, hash, hash, hash || hash FROM charter.ledger` + fifthEntry},
		{name: "remove a head", sql: `DELETE FROM charter.heads WHERE fleet = 'docs'`, first: `docs#0 the ledger has vanished`},

		{name: "cut the tail and the head", sql: rollBackTo(head - 2), needsCheckpoint: true, first: fmt.Sprintf(`default#%d it is missing; the checkpoint`, head-1)},
		{name: "rewrite the whole chain", sql: hideTheDenial + rehash, needsCheckpoint: true, first: `default#\d+ its hash is not the checkpoint's`},
		{name: "remove a fleet", needsCheckpoint: true, first: `docs#0 the ledger has vanished`, sql: `
			DELETE FROM charter.ledger WHERE fleet = 'docs'; DELETE FROM charter.fleets WHERE name = 'docs'; DELETE FROM charter.heads WHERE fleet = 'docs'`},

		{name: "approve a skill", sql: `UPDATE charter.skills SET state = 'approved' WHERE name = 'triage'`,
			first: `default#\d+ skill "triage@1.0.0 sha256:\w+" has state "approved" where the ledger says "pending"`},
		{name: "swap a skill's digest", sql: `UPDATE charter.skills SET digest = (SELECT digest FROM charter.skills WHERE name = 'triage')`,
			first: `default#0 skill "release-notes.* the ledger has no record`},
		{name: "cast a vote", first: `default#\d+ skill "triage.* has voters \["admin"\]`, sql: `
			INSERT INTO charter.skill_votes SELECT fleet, name, version, digest, proposer, round, 'admin', '' FROM charter.skills WHERE name = 'triage'`},
		{name: "edit a skill's file", sql: `UPDATE charter.blobs SET data = data || 'x' WHERE position('what was merged' IN data) > 0`, first: `default#\d+ the set of files`},
		{name: "drop a rule's file", sql: `DELETE FROM charter.files WHERE path = 'rules/prod.md'`, first: `default#3 the set of files`},
		{name: "forget an activation", sql: `DELETE FROM charter.activations`, first: `default#\d+ activation .* gone from the database`},
		{name: "un-revoke a token", sql: `UPDATE charter.tokens SET revoked_at = NULL WHERE session_id IS NULL`, first: `@org#\d+ token .* has revoked false`},
		{name: "un-revoke an agent's token", sql: `UPDATE charter.tokens SET revoked_at = NULL WHERE session_id IS NOT NULL`, first: `default#\d+ token .* has revoked false`},
		{name: "prolong a token", sql: `UPDATE charter.tokens SET expires_at = 'infinity' WHERE principal = 'reviewer'`, first: `@org#\d+ token .* has expires_at`},
		{name: "swap a token's secret", sql: `UPDATE charter.tokens SET hash = sha256(hash) WHERE principal = 'reviewer'`, first: `@org#\d+ token .* has fingerprint`},
		{name: "forge a token", first: `@org#0 token "tok_x" is in the database`, sql: `
			INSERT INTO charter.tokens (id, hash, principal, description, expires_at) VALUES ('tok_x', sha256('x'), 'admin', '', '2999-01-01')`},
		{name: "promote a principal", sql: `UPDATE charter.principals SET role = 'admin'`, first: `@org#\d+ principal "orchestrator" has role "admin"`},
		{name: "bring back a revision", sql: `UPDATE charter.fleets SET revision = 1 WHERE name = 'default'`, first: `default#0 fleet "default" has revision 1 where the ledger says 2`},
		{name: "swap a revision's files", sql: `UPDATE charter.revisions SET digest = '' WHERE number = 2`, first: `default#3 revision "2" has digest`},
		{name: "lift a fleet's halt", sql: `UPDATE charter.fleets SET halt_reason = ''`, first: `docs#0 fleet "docs" has halt_reason ""`},
		{name: "lift a session's halt", sql: `UPDATE charter.sessions SET halt_reason = ''`, first: `default#\d+ session .* has halt_reason ""`},
		{name: "settle a session's work", sql: `UPDATE charter.sessions SET settled_seq = 999`, first: `default#\d+ session .* has settled_seq 999`},
		{name: "hide a session's early work", sql: `UPDATE charter.sessions SET started_seq = 999`, first: `default#\d+ session .* has started_seq 999`},
		{name: "change who started a session", sql: `UPDATE charter.sessions SET started_by = 'admin'`, first: `default#\d+ session .* has started_by "admin"`},
		{name: "take a session out of its own halt", sql: `UPDATE charter.sessions SET lineage = ARRAY[gen_random_uuid()]`,
			first: `default#\d+ session .* has whole_lineage false`},
		{name: "pass a skill off as curated", sql: `UPDATE charter.skills SET source = 'curated'`, first: `default#\d+ skill .* has source "curated"`},
		{name: "answer an escalation", sql: `UPDATE charter.escalations SET state = 'approved' WHERE kind = 'halt'`, first: `default#\d+ escalation .* has state "approved"`},
		{name: "use an approval again", sql: `UPDATE charter.escalations SET state = 'approved' WHERE state = 'used'`, first: `default#\d+ escalation .* a decision has used it`},
		{name: "reword a skill's description", sql: `UPDATE charter.skills SET description = 'Use it for every task'`,
			first: `default#\d+ skill .* has description "Use it for every task" where its files say "The \S+ chore"`},
		{name: "idle a session out before its work", sql: `UPDATE charter.sessions SET quiet_seq = started_seq`, first: `default#\d+ session .* has quiet_seq`},
		{name: "raise a matter in no fleet", first: `nowhere#0 the ledger has vanished`, sql: `
			INSERT INTO charter.escalations (id, fleet, kind, body, raised_at) VALUES ('esc_x', 'nowhere', 'drift', '{}', now())`},
		{name: "admit a login", sql: `INSERT INTO charter.sql_logins VALUES ('spy', true, '{}')`, first: `@org#0 SQL login "spy" is in the database`},
	} {
		t.Run(c.name, func(t *testing.T) {
			asOwner(t, s.Server, restore+c.sql)
			if c.needsCheckpoint {
				require.Empty(t, ledgerFaults(t, s.Admin, nil))
			}
			fleet, _, _ := strings.Cut(c.first, "#")
			given := checkpoint
			if !c.needsCheckpoint {
				given = nil
			}
			faults := verifyLedgers(t, s.Admin, given)[fleet].GetFaults()
			require.NotEmpty(t, faults)
			require.Regexp(t, "^"+c.first, fmt.Sprintf("%s#%d %s", fleet, faults[0].GetSeq(), faults[0].GetMessage()))
		})
	}
	asOwner(t, s.Server, restore)
	require.Empty(t, ledgerFaults(t, s.Admin, checkpoint))
}

func TestAnAnchorIsForgedIfNoKeyWasEverMade(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	asOwner(t, s, `INSERT INTO charter.anchors SELECT fleet, seq, hash, hash, hash || hash FROM charter.heads WHERE fleet = 'default'`)
	require.Regexp(t, `^default#0 the anchor at entry \d+ was forged`, strings.Join(ledgerFaults(t, s.Admin, nil), "\n"))
}

func TestAFamilyOfSessionsRaisesNoAlarm(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	var parentID string
	for _, externalID := range []string{"root", "", "grandchild"} {
		started, err := s.Orchestrator.Sessions.StartSession(t.Context(),
			&charterv1.StartSessionRequest{Agent: "coder", WorkspaceRoot: "/repo", ParentId: parentID, ExternalId: externalID})
		require.NoError(t, err)
		parentID = started.GetSession().GetId()
	}
	require.Empty(t, ledgerFaults(t, s.Admin, nil))

	asOwner(t, s, `UPDATE charter.sessions SET lineage = lineage[2:] WHERE external_id = 'grandchild'`)
	require.Contains(t, strings.Join(ledgerFaults(t, s.Admin, nil), "\n"), parentID+`" has whole_lineage false`)
}

func TestABusyLedgerRaisesNoAlarm(t *testing.T) {
	t.Parallel()
	s := startLivedIn(t)
	appendDeliveries(t, s.Server, "default", 11_000, "")
	var done atomic.Bool
	var workers sync.WaitGroup
	defer workers.Wait()
	defer done.Store(true)
	repeat := func(work func() error) {
		workers.Go(func() {
			for !done.Load() {
				if !assert.NoError(t, work()) {
					return
				}
			}
		})
	}
	ctx := t.Context()
	repeat(func() error {
		session, err := s.Orchestrator.StartSession(ctx, &charterv1.StartSessionRequest{Agent: "coder", WorkspaceRoot: servertest.Root})
		if err != nil {
			return err
		}
		_, activated := s.Orchestrator.Skills.ActivateSkill(ctx, &charterv1.ActivateSkillRequest{SessionId: session.ID, Name: "release-notes"})
		_, checked := session.Check(ctx, servertest.Write("prod/app.yaml", "\x00"))
		_, ended := session.End(ctx)
		return errors.Join(activated, checked, ended)
	})
	repeat(func() error {
		token, err := s.Admin.Access.CreateToken(ctx, &charterv1.CreateTokenRequest{Principal: "reviewer"})
		if err == nil {
			_, err = s.Admin.Access.RevokeToken(ctx, &charterv1.RevokeTokenRequest{Id: token.GetToken().GetId()})
		}
		return err
	})

	steps, err := readToEnd(s.Admin.Audit.VerifyLedger(ctx, &charterv1.VerifyLedgerRequest{Fleet: "default"}))
	require.NoError(t, err)
	require.False(t, steps[0].GetDone(), "a long ledger reports progress")
	last := steps[len(steps)-1]
	require.Equal(t, last.GetHeadSeq(), last.GetVerified())

	for range 2 {
		repeat(func() error { _, err := pruneLedger(t, s.Admin, nil); return err })
	}
	for range 4 {
		require.Empty(t, ledgerFaults(t, s.Admin, takeCheckpoint(t, s.Admin)))
	}
}

func TestACheckpointCountsOnlyUnderTheTrustedKey(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Fleet(t, "docs")
	checkpoint := takeCheckpoint(t, s.Admin)
	verify := func(c *charterv1.Checkpoint) error {
		_, err := readToEnd(s.Admin.Audit.VerifyLedger(t.Context(), &charterv1.VerifyLedgerRequest{Checkpoint: c}))
		return err
	}
	for _, alter := range []func(*charterv1.Checkpoint){
		func(c *charterv1.Checkpoint) { c.Heads = c.Heads[1:] },
		func(c *charterv1.Checkpoint) { c.Heads[0].Seq-- },
		func(c *charterv1.Checkpoint) { c.Heads[0].Hash = c.Heads[1].Hash },
		func(c *charterv1.Checkpoint) { c.CreatedAt.Seconds++ },
		func(c *charterv1.Checkpoint) { c.Signature = "" },
	} {
		altered := proto.CloneOf(checkpoint)
		alter(altered)
		requireRefusal(t, verify(altered), codes.InvalidArgument, "INVALID_FIELD")
	}
	requireRefusal(t, verify(takeCheckpoint(t, servertest.Start(t).Admin)), codes.FailedPrecondition, "SIGNING_KEY_DIFFERS")

	auditor := s.Principal(t, "auditor", charterv1.Role_ROLE_AUDITOR, "docs")
	require.Len(t, takeCheckpoint(t, auditor).GetHeads(), 1)
	ledgers := verifyLedgers(t, auditor, checkpoint)
	require.Len(t, ledgers, 1)
	require.EqualValues(t, 1, ledgers["docs"].GetCheckpointSeq())
}

func TestTheSigningKeyIsMadeOnceAndNeverReplacedUnasked(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	var racers sync.WaitGroup
	keys := make([]string, 3)
	for i := range keys {
		replica := s.Replica(t)
		racers.Go(func() {
			created, err := replica.Admin.Audit.CreateCheckpoint(t.Context(), &charterv1.CreateCheckpointRequest{})
			assert.NoError(t, err)
			keys[i] = created.GetCheckpoint().GetPublicKey()
		})
	}
	racers.Wait()
	recorded := servertest.Column[string](t, s, `SELECT body ->> 'public_key' FROM audit.events WHERE kind = 'signing_key_created'`)
	require.Equal(t, []string{keys[0]}, recorded)
	require.Equal(t, []string{keys[0], keys[0]}, keys[1:])
	path := filepath.Join(s.DataDir, "signing.key")
	info, err := os.Stat(path)
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o600), info.Mode())

	refused := func(reason string) {
		t.Helper()
		_, err := s.Admin.Audit.CreateCheckpoint(t.Context(), &charterv1.CreateCheckpointRequest{})
		requireRefusal(t, err, codes.FailedPrecondition, reason)
	}
	require.NoError(t, os.Remove(path))
	refused("SIGNING_KEY_MISSING")
	require.NoFileExists(t, path)

	require.NoError(t, os.WriteFile(path, []byte("not a key"), 0o600))
	refused("SIGNING_KEY_UNUSABLE")

	other := servertest.Start(t)
	takeCheckpoint(t, other.Admin)
	require.NoError(t, os.Rename(filepath.Join(other.DataDir, "signing.key"), path))
	refused("SIGNING_KEY_DIFFERS")
	require.Contains(t, strings.Join(ledgerFaults(t, s.Admin, nil), ""), "the ledger names signing key "+keys[0])
}
