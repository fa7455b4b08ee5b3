package storetest

import (
	"crypto/rand"
	"strings"
	"sync"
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

func TestEmptyURLIsEmptyAndDropped(t *testing.T) {
	t.Parallel()
	var name string
	t.Run("owner", func(t *testing.T) {
		url := EmptyURL(t)
		name = query[string](t, url, `SELECT current_database()`)
		if query[bool](t, url, `SELECT to_regnamespace('charter') IS NOT NULL`) {
			t.Error("the database has a schema")
		}
	})
	if query[bool](t, serverFor(t).url, `SELECT EXISTS (SELECT FROM pg_database WHERE datname = $1)`, name) {
		t.Errorf("%s outlived its test", name)
	}
}

func TestBinariesShareOnlyTheirOwnTemplate(t *testing.T) {
	t.Parallel()
	s := serverFor(t)
	digest := strings.ToLower(rand.Text())
	want := "charter_template_" + digest[:16]
	if err := s.exec("CREATE DATABASE " + want + "_draft"); err != nil { // as a killed binary leaves it
		t.Fatal(err)
	}
	var binaries sync.WaitGroup
	for range 3 {
		binaries.Go(func() {
			if got, err := s.template(t.Context(), digest); got != want || err != nil {
				t.Errorf("template = %q, %v, want %q", got, err, want)
			}
		})
	}
	binaries.Wait()
	if err := s.exec("DROP DATABASE " + want); err != nil {
		t.Error(err)
	}
}

func TestWithDatabase(t *testing.T) {
	t.Parallel()
	for address, want := range map[string]string{
		"postgres://u:p%40@db:1/old?sslmode=disable": "postgres://u:p%40@db:1/new?sslmode=disable",
		"postgres://u@/?dbname=old&host=%2Fa%20b%2B": "postgres://u@/new?host=%2Fa%20b%2B",
		"postgres:///old":      "postgres:///new",
		"host=/run dbname=old": "host=/run dbname=old dbname=new",
	} {
		if got := withDatabase(address, "new"); got != want {
			t.Errorf("withDatabase(%q) = %q, want %q", address, got, want)
		}
	}
}
