package store_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/migrations"
	"github.com/charter-governance/charter/store"
	"github.com/charter-governance/charter/store/sampleledger"
	"github.com/charter-governance/charter/store/storetest"
)

// sample is a filled database, as its owner and as a SQL login of the fleet "default" see it.
type sample struct {
	url          string
	owner, login *pgx.Conn
}

func fillSample(t *testing.T, url string, entries int) sample {
	t.Helper()
	config, err := pgx.ParseConfig(url)
	require.NoError(t, err)
	connect := func() *pgx.Conn {
		conn, err := pgx.ConnectConfig(t.Context(), config)
		require.NoError(t, err)
		t.Cleanup(func() { _ = conn.Close(context.Background()) })
		// Other processes would not count their rows here. A bitmap of a whole kind is cheap only at a test's sizes.
		// Statistics of every row, and the private Postgres's costs, give the same plans on each run.
		_, err = conn.Exec(t.Context(), `SET max_parallel_workers_per_gather = 0; SET enable_bitmapscan = off; SET jit = off;
			SET default_statistics_target = 400; SET random_page_cost = 1.1`)
		require.NoError(t, err)
		return conn
	}
	s := sample{url: url, owner: connect()}
	require.NoError(t, sampleledger.Fill(t.Context(), s.owner, entries, 2000))

	// By hand, since the store works only on the latest schema.
	role := "lead_" + strings.ToLower(rand.Text())
	_, err = s.owner.Exec(t.Context(), fmt.Sprintf(`
		CREATE ROLE %[1]s LOGIN PASSWORD '%[1]s'; GRANT USAGE ON SCHEMA audit TO %[1]s;
		INSERT INTO charter.sql_logins VALUES ('%[1]s', false, '{default}')`, role))
	require.NoError(t, err)
	t.Cleanup(func() {
		_, _ = s.owner.Exec(context.Background(), fmt.Sprintf(`DROP OWNED BY %[1]s; DROP ROLE %[1]s`, role))
	})
	config.User, config.Password = role, role
	s.login = connect()
	return s
}

func texts(t *testing.T, conn *pgx.Conn, sql string) []string {
	t.Helper()
	rows, _ := conn.Query(t.Context(), sql, pgx.QueryExecModeExec)
	values, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(t, err, sql)
	return values
}

// rowsRead counts the rows and index entries of schema charter that read takes, within a transaction of conn.
func rowsRead(t *testing.T, conn *pgx.Conn, read func(pgx.Tx)) int {
	t.Helper()
	const count = `SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class WHERE relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = 'charter')`
	var before, after int
	require.NoError(t, pgx.BeginFunc(t.Context(), conn, func(tx pgx.Tx) error {
		require.NoError(t, tx.QueryRow(t.Context(), count).Scan(&before))
		read(tx)
		return tx.QueryRow(t.Context(), count).Scan(&after)
	}))
	return after - before
}

func TestReadsDoNotGrowWithTheLedger(t *testing.T) {
	t.Parallel()
	const growth = 4
	small, large := fillSample(t, storetest.URL(t), 25_000), fillSample(t, storetest.URL(t), growth*25_000)
	guide, err := os.ReadFile("../docs/guides/audit.md")
	require.NoError(t, err)
	questions, err := sampleledger.Questions(string(guide))
	require.NoError(t, err)
	for _, view := range []string{"events", "decisions", "results", "deliveries", "verdicts", "findings", "criteria"} {
		for _, which := range []string{
			`ORDER BY occurred_at DESC LIMIT 10`, `WHERE fleet = 'default' ORDER BY occurred_at DESC LIMIT 10`,
			`WHERE occurred_at > now() - interval '1 day'`, `WHERE session_id = md5('100')::uuid`,
		} {
			questions = append(questions, sampleledger.Question{SQL: `SELECT * FROM audit.` + view + ` ` + which})
		}
	}

	for _, question := range questions {
		for reader, conns := range map[string][2]*pgx.Conn{"owner": {small.owner, large.owner}, "login": {small.login, large.login}} {
			var read [2]int
			var plan []string
			for i, conn := range conns {
				read[i] = rowsRead(t, conn, func(pgx.Tx) { plan = texts(t, conn, `EXPLAIN ANALYZE `+question.SQL) })
			}
			most := read[0] * 3 / 2
			if question.WholeHistory {
				most = max(read[0], 100) * growth * 2 // Rare kinds are too few here to grow evenly.
			}
			assert.LessOrEqual(t, read[1], most, "as the %s: %s\n%s", reader, question.SQL, strings.Join(plan, "\n"))
		}
	}

	for _, conn := range []*pgx.Conn{small.owner, large.owner} {
		texts(t, conn, `SELECT set_config('enable_seqscan', 'off', false)`) // The lists' tables have only a few pages here.
	}
	for _, list := range sampleledger.Lists() {
		var read, found [2]int
		for i, conn := range []*pgx.Conn{small.owner, large.owner} {
			read[i] = rowsRead(t, conn, func(tx pgx.Tx) {
				found[i], err = list.Read(t.Context(), store.ReaderOf(tx))
				require.NoError(t, err)
			})
		}
		assert.NotZero(t, found[0], list.Text)
		assert.LessOrEqual(t, read[1], read[0]*3/2+50, list.Text)
	}
}

// Schema 11 defines the views in the plainest way.
func TestTheViewsAnswerAsTheyDidInSchema11(t *testing.T) {
	t.Parallel()
	url := storetest.EmptyURL(t)
	_, _, err := migrations.UpTo(t.Context(), url, 11)
	require.NoError(t, err)
	s := fillSample(t, url, 20_000)
	// More first reports than drift and skill_outcomes look at, and more actions in one old session than drift does.
	_, err = s.owner.Exec(t.Context(), `
		INSERT INTO charter.ledger (fleet, seq, occurred_at, kind, actor, hash, session_id, body)
		SELECT fleet, 100000 + row_number() OVER (ORDER BY n, seq), now(), 'verdict', '', '', session_id,
		       json_build_object('attempt', 1, 'outcome', CASE (n * n + seq) % 7 WHEN 0 THEN 'rejected' ELSE 'accepted' END)
		FROM charter.ledger, generate_series(1, 80) AS n WHERE kind = 'session_started' AND fleet = 'default';
		INSERT INTO charter.ledger (fleet, seq, occurred_at, kind, actor, hash, session_id, body)
		SELECT fleet, 200000 + n, now(), 'decision', '', '', session_id, json_build_object('effect', CASE n / 3 % 20 WHEN 0 THEN 'deny' ELSE 'allow' END)
		FROM (SELECT * FROM charter.ledger WHERE kind = 'session_started' AND fleet = 'docs' ORDER BY seq LIMIT 1) AS oldest, generate_series(1, 3100) AS n;
		INSERT INTO charter.ledger (fleet, seq, occurred_at, kind, actor, hash, body) VALUES ('@org', 1, now(), 'principal_created', '', '', '{"name":"lead"}');
		ANALYZE charter.ledger`)
	require.NoError(t, err)

	// A wait that is still going on differs by the time of asking, and sums by their order.
	queries := texts(t, s.owner, `
		SELECT format('SELECT row(%s)::text FROM audit.%I ORDER BY 1', string_agg(
			CASE WHEN data_type = 'double precision' THEN format('round(%I::numeric, 8)', column_name)
			     WHEN column_name = 'waited' THEN 'CASE WHEN outcome IS NOT NULL THEN waited END'
			     ELSE quote_ident(column_name) END, ', ' ORDER BY ordinal_position), table_name)
		FROM information_schema.columns WHERE table_schema = 'audit' AND column_name <> 'task' GROUP BY table_name`)
	want := map[*pgx.Conn][][]string{}
	for _, query := range queries {
		for _, conn := range []*pgx.Conn{s.owner, s.login} {
			want[conn] = append(want[conn], texts(t, conn, query))
		}
		require.NotEmpty(t, want[s.owner][len(want[s.owner])-1], query)
	}
	const tasks = `SELECT task FROM audit.sessions ORDER BY session_id`
	wantTasks := texts(t, s.owner, strings.Replace(tasks, "task", `coalesce(task, 'The first prompt of session ' || substr(external_id, 5))`, 1))

	_, _, err = migrations.Up(t.Context(), url)
	require.NoError(t, err)
	for conn, answers := range want {
		for i, query := range queries {
			got := texts(t, conn, query)
			require.Equal(t, len(answers[i]), len(got), query)
			for row := range got {
				require.Equal(t, answers[i][row], got[row], query)
			}
		}
	}
	assert.Equal(t, wantTasks, texts(t, s.owner, tasks))
}

// A condition that ran before the limit to a login's fleets could tell it what the others hold.
func TestALoginsConditionsMeetOnlyItsOwnRows(t *testing.T) {
	t.Parallel()
	s := fillSample(t, storetest.URL(t), 8000)
	_, err := s.login.Exec(t.Context(), `SET default_transaction_read_only = off`)
	require.NoError(t, err)
	_, err = s.login.Exec(t.Context(), `
		CREATE TEMP TABLE seen (value text);
		CREATE FUNCTION pg_temp.note(anyelement) RETURNS boolean LANGUAGE plpgsql STRICT COST 0.0001
		AS 'BEGIN INSERT INTO seen VALUES ($1::text); RETURN true; END';
		CREATE FUNCTION pg_temp.peek(anyelement) RETURNS boolean LANGUAGE plpgsql STRICT IMMUTABLE COST 0.0001 AS 'BEGIN RETURN pg_temp.note($1); END'`)
	require.NoError(t, err)

	// The other fleets get values that the login's own has nowhere.
	_, err = s.owner.Exec(t.Context(), `
		ALTER TABLE charter.ledger DISABLE TRIGGER append_only;
		UPDATE charter.ledger SET actor = 'foreign', attachment = 'foreign',
		       body = regexp_replace(body::text, '"(agent|task|name|version|digest|role|command|summary|message|text|source)": ?"', '"\1":"foreign', 'g')::json
		WHERE fleet <> 'default'`)
	require.NoError(t, err)
	queries := texts(t, s.owner, `
		SELECT format('SELECT FROM audit.%I WHERE %s', table_name, string_agg(format('pg_temp.peek(%I)', column_name), ' AND '))
		FROM information_schema.columns WHERE table_schema = 'audit' AND data_type = 'text' GROUP BY table_name, column_name`)
	for _, query := range queries {
		_, err := s.login.Exec(t.Context(), query)
		require.NoError(t, err, query)
		require.Empty(t, texts(t, s.login, `
			WITH emptied AS (DELETE FROM seen RETURNING value) SELECT DISTINCT value FROM emptied WHERE value ~ 'foreign|^(docs|ops|@org)($|:)'`), query)
	}
}
