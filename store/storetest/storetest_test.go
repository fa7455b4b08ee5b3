package storetest

import (
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/migrations"
)

func TestMain(m *testing.M) { Main(m) }

func TestURLIsMigratedAndPrivate(t *testing.T) {
	t.Parallel()
	for range 4 {
		t.Run("clone", func(t *testing.T) {
			t.Parallel()
			url := URL(t)
			if got := query[uint](t, url, `SELECT version FROM charter.schema_migrations`); got != migrations.Latest() {
				t.Errorf("version = %d, want %d", got, migrations.Latest())
			}
			// Fails if another test's table is here.
			if err := (&server{url: url}).exec(`CREATE TABLE charter.mine ()`); err != nil {
				t.Error(err)
			}
		})
	}
}

func query[T any](t *testing.T, url, sql string, args ...any) (value T) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	if err := conn.QueryRow(t.Context(), sql, args...).Scan(&value); err != nil {
		t.Fatal(err)
	}
	return value
}
