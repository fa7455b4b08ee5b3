package statements_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/server/statements"
)

var readOnly = []string{
	"SELECT 1", "\ufeffselect * from t;\r\n", "SELECT 'drop table t; --', \"update\", `delete` FROM t -- insert into t", "/* a */ SELECT/**/t.* FROM s.t",
	"SELECT count(*), count(DISTINCT a), sum(b) FILTER (WHERE b > -1) total FROM t GROUP BY 1, ROLLUP (c) HAVING max(b) >= 1.5e3 ORDER BY 2 DESC NULLS LAST LIMIT 5 OFFSET 1",
	"WITH RECURSIVE r(n) AS (VALUES (1) UNION ALL SELECT n + 1 FROM r WHERE n < 5), s AS MATERIALIZED (TABLE t) SELECT * FROM r, s",
	"SELECT a FROM t LEFT OUTER JOIN u USING (id) JOIN LATERAL (SELECT 1) v ON true CROSS JOIN unnest(ARRAY['a', 'b']) WITH ORDINALITY AS w(x, n)",
	"SELECT CASE WHEN a IS NOT NULL AND b NOT IN (1, 2) THEN left(c, 1) ELSE 'it''s' END AS end FROM t WHERE NOT EXISTS (SELECT 1) AND d BETWEEN $1 AND $2",
	"SELECT extract(year FROM d), CAST(a AS decimal(10, 2)), b::timestamp with time zone, trim(both 'x' from c), position('a' in c), DATE '2030-01-01' FROM t",
	"SELECT rank() OVER (PARTITION BY a ORDER BY b ROWS BETWEEN 1 PRECEDING AND CURRENT ROW), percentile_cont(0.5) WITHIN GROUP (ORDER BY b) FROM t",
	"SELECT data->>'a', data #>> '{a,b}', tags[1] FROM t WHERE data ? 'k' AND a = ANY($1) AND at > now() - interval '7 days'",
	"SELECT group_concat(a ORDER BY b SEPARATOR ','), @@version FROM t WHERE d > date_sub(now(), INTERVAL 7 DAY) AND a = ? AND b = :b LIMIT 1, 2",
	`SELECT * FROM t WHERE a LIKE 'x\_%' AND b ~ '\d+'`, `SELECT * FROM t WHERE a LIKE 'x' ESCAPE '\'`, "SELECT TOP 5 [first name] FROM [dbo].[t] WITH (NOLOCK)",
	"(SELECT 1) UNION (SELECT 2) ORDER BY 1 FETCH FIRST 1 ROW ONLY", "SELECT DISTINCT ON (a) a, updated_at, lock, comment, close FROM t WHERE a IS DISTINCT FROM b",
	"EXPLAIN SELECT 1", "EXPLAIN (FORMAT JSON) SELECT 1", "EXPLAIN QUERY PLAN SELECT 1", "SHOW TABLES", "SHOW CREATE TABLE t", "DESCRIBE t", "PRAGMA table_info(t)",
}

func TestWhatIsReadOnly(t *testing.T) {
	t.Parallel()
	for _, text := range readOnly {
		_, err := statements.Parse(text)
		assert.True(t, statements.IsReadOnly(text), "%s: %v", text, err)
		for _, more := range []string{"\n; DELETE FROM t", "\nDROP TABLE t", "\n; SELECT 1"} {
			assert.False(t, statements.IsReadOnly(text+more), text+more)
		}
	}
	for _, text := range []string{
		"SELECT * INTO u FROM t", "SELECT a FROM t INTO OUTFILE '/tmp/a'", "SELECT 1 INTO @a", "SELECT @a := 1", "SELECT * FROM t FOR UPDATE", "SELECT * FROM t FOR KEY SHARE",
		"SELECT * FROM (SELECT * FROM t FOR NO KEY UPDATE) a", "SELECT * FROM t LOCK IN SHARE MODE", "SELECT * FROM t WITH (UPDLOCK)",
		"WITH d AS (DELETE FROM t RETURNING *) SELECT * FROM d", "WITH a AS (SELECT 1) UPDATE t SET a = 1", "INSERT INTO t SELECT 1", "EXPLAIN ANALYZE SELECT 1",
		"EXPLAIN (FORMAT JSON, ANALYZE) SELECT 1", "EXPLAIN ANALYZE DELETE FROM t", "COPY t TO '/tmp/a'", "SET ROLE admin", "CALL p()", "DO $$ BEGIN END $$", "BEGIN", "VACUUM",
		"PRAGMA journal_mode = off", "PRAGMA writable_schema(1)", "SELECT nextval('s')", "SELECT s.nextval FROM dual", "SELECT NEXT VALUE FOR s", "SELECT pg_sleep (9)",
		`SELECT "pg_terminate_backend"(1)`, "SELECT * FROM dblink('a', 'b')", "SELECT 1 ORDER BY set_config('a', 'b', false)", "SELECT mine.lower(a)", "SELECT load_file('a')",
		"SHOW TABLES WHERE sleep(9)", "SELECT 1 SHUTDOWN", "SELECT 1 EXEC p", "SELECT 1 COMMIT",
		// One database reads as code what another takes for a string or a comment.
		`SELECT '\'; DROP TABLE t; --'`, `SELECT 'a\'', sleep(9) -- '`, "SELECT 1 /*! INTO OUTFILE 'a' */", "SELECT 1 /* /* */ ' */ ; DROP TABLE t -- '", "SELECT 1 --sleep(9)",
		"SELECT 1 # '\n, sleep(9) -- '", "SELECT 1 # pg_sleep(9)", "SELECT $a$'$a$, pg_sleep(9) --'", "SELECT 1 -- a\r; DROP TABLE t", "SELECT 1INTO u", "SELECT a['] ; DROP TABLE t --']",
		`SELECT E'\'', pg_sleep(9) --'`,
		// These do not parse.
		"", ";", "-- a", "SELEC 1", "SELECT", "SELECT * FROM", "SELECT FROM WHERE", "SELECT (1", "SELECT 'a", "SELECT a,, b", "SELECT * FROM t WHERE", "SELECT a b c", "select the users please now",
		"SELECT " + strings.Repeat("(", 50_000) + "1" + strings.Repeat(")", 50_000), "SELECT 1" + strings.Repeat(" ", statements.MaxParsedBytes),
	} {
		assert.False(t, statements.IsReadOnly(text), "%.80s", text)
	}
	assert.True(t, statements.IsReadOnly("SELECT ST_Area(a), mine.f(a) FROM t", "st_area", "MINE.f"))
}

func TestTables(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		`SELECT extract(day FROM d), 'from x' FROM A, "S"."B" b JOIN (c JOIN d ON true) ON true WHERE a IN (SELECT 1 FROM e)`: "a c d e s.b",
		"WITH a AS (SELECT * FROM b) SELECT * FROM a, generate_series(1, 2)":                                                  "b",
		"WITH a AS (SELECT * FROM a) SELECT * FROM a":                                                                         "a",
		`WITH "A" AS (SELECT 1) SELECT * FROM a`:                                                                              "a",
		"SELECT * FROM (WITH a AS (SELECT 1) SELECT * FROM a) x, a":                                                           "a",
		"WITH a AS (SELECT 1) DELETE FROM a USING b WHERE true RETURNING *":                                                   "a b",
		"INSERT INTO a (x) SELECT x FROM b ON CONFLICT (x) DO UPDATE SET x = (SELECT 1 FROM c)":                               "a b c",
		"INSERT INTO a VALUES (1, DEFAULT), (2, 3)":                                                                           "a",
		"BEGIN; UPDATE a x SET y = 1 FROM b WHERE x.id = b.id; COMMIT":                                                        "a b",
		"DROP TABLE IF EXISTS a, b CASCADE; TRUNCATE c":                                                                       "a b c",
		"CREATE TABLE a (x int REFERENCES b); CREATE VIEW c AS SELECT * FROM d; CREATE INDEX i ON e (x)":                      "a b c d e",
		"SELECT * INTO a FROM b":                        "a b",
		"SELECT * FROM a WHERE x = 1 # 1 UNION TABLE b": "a b",
	} {
		parsed, err := statements.Parse(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, strings.Join(parsed.Tables, " "), text)
	}
	for _, text := range []string{"SELECT 1 WHERE 1 IN a", "SELECT * FROM 'a'", "GRANT ALL ON a TO b"} {
		_, err := statements.Parse(text)
		assert.Error(t, err, text)
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range readOnly {
		for end := 0; end < len(text); end += 7 {
			f.Add(text[:end])
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		if statements.IsReadOnly(text) {
			require.False(t, statements.IsReadOnly(text+"\n; DELETE FROM t"))
		}
	})
}
