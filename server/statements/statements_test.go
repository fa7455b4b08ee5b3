package statements_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/charter-governance/charter/server/statements"
)

func TestSQL(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"DROP TABLE IF EXISTS a CASCADE":                           "drop table",
		"drop/**/database shop; drop index i":                      "drop database, drop index",
		"DROP MATERIALIZED VIEW v; DROP EXTENSION x":               "drop view, drop other",
		"\\c shop\nTRUNCATE a":                                     "truncate",
		".mode csv\nDELETE FROM a\nGO\nSELECT 1 WHERE x":           "delete, delete all, select",
		"DELETE FROM a WHERE id = 1":                               "delete",
		"DELETE FROM a -- WHERE id = 1":                            "delete, delete all",
		"DELETE FROM a WHERE 1 = 1 RETURNING id":                   "delete, delete all",
		"DELETE FROM a; SELECT 1 FROM a WHERE id = 1":              "delete, delete all, select",
		`DELETE FROM "where"`:                                      "delete, delete all",
		"UPDATE a SET n = (SELECT 1 FROM b WHERE id = 1)":          "update, update all",
		"UPDATE a SET note = 'where; drop table b' WHERE (id = 1)": "update",
		"WITH gone AS (DELETE FROM a RETURNING id) SELECT 1":       "delete, delete all, select",
		"WITH old AS (SELECT 1 WHERE x) DELETE FROM a":             "select, delete, delete all",
		"EXPLAIN DELETE FROM a":                                    "",
		"EXPLAIN (ANALYZE, BUFFERS) DELETE FROM a":                 "delete, delete all",
		"BEGIN; DROP TABLE a; ROLLBACK":                            "",
		"BEGIN; DROP TABLE a; COMMIT; ROLLBACK":                    "drop table",
		"BEGIN; DROP TABLE a; SAVEPOINT s; ROLLBACK TO s":          "drop table",
		"ALTER TABLE a DROP phone":                                 "alter, drop column",
		"ALTER TABLE a DROP CONSTRAINT c, ALTER b DROP NOT NULL":   "alter",
		"CREATE TABLE a (b int REFERENCES c ON DELETE CASCADE)":    "create",
		"INSERT INTO a VALUES (1) ON CONFLICT DO UPDATE SET b = 1": "insert",
		"SELECT 'DROP TABLE a' FROM b FOR UPDATE":                  "select",
		"GRANT DELETE, TRUNCATE ON a TO b":                         "grant",
		"DO $$ BEGIN IF true THEN DROP TABLE a; END IF; END $$":    "drop table",
		"CREATE FUNCTION f() AS $$ SELECT 1; DELETE FROM a; $$":    "create",
		`DROP TABLE"users"`:                                        "drop table",
		"UPDATE a SET n = 1 FROM b JOIN c ON x":                    "update, update all",
		"DO $$ BEGIN EXECUTE 'DROP TABLE a'; END $$":               "drop table",
		"truncate": "",
	} {
		assert.Equal(t, want, strings.Join(statements.SQL(text, statements.Standard), ", "), text)
	}
}

func TestMySQLCommitsADropAtOnce(t *testing.T) {
	t.Parallel()
	assert.Equal(t, []string{"drop table"}, statements.SQL("BEGIN; DROP TABLE `a`; # note\nROLLBACK", statements.MySQL))
	assert.Empty(t, statements.SQL("START TRANSACTION; DELETE FROM `a`; ROLLBACK", statements.MySQL))
}

func TestSQLServerNeedsNoSemicolons(t *testing.T) {
	t.Parallel()
	assert.Equal(t, []string{"drop table"}, statements.SQL("IF OBJECT_ID('a') IS NOT NULL DROP TABLE a", statements.SQLServer))
}

func TestMongoAndRedis(t *testing.T) {
	t.Parallel()
	assert.Equal(t, []string{"drop database", "drop table"}, statements.Mongo("db.dropDatabase(); db.a.drop()"))
	assert.Equal(t, []string{"delete", "delete all"}, statements.Mongo("db.a.deleteMany({ })"))
	assert.Equal(t, []string{"delete", "update"}, statements.Mongo("db.a.deleteMany({b: 1}); db.a.updateMany({b: 1}, {}); db.a.dropIndex('i')"))
	assert.Equal(t, []string{"flush"}, statements.Redis("select 2\nFlushDB async\n"))
	assert.Empty(t, statements.Redis("get flushall"))
}

func FuzzSQL(f *testing.F) {
	f.Add("WITH a AS (DELETE FROM b) UPDATE c SET d = $$;$$; DO $x$ BEGIN DROP TABLE e; END $x$")
	f.Fuzz(func(t *testing.T, text string) {
		for _, dialect := range []statements.Dialect{statements.Standard, statements.MySQL, statements.SQLServer} {
			assert.Subset(t, statements.Kinds(), statements.SQL(text, dialect))
		}
	})
}
