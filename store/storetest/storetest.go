// Package storetest gives each test a real Postgres database of its own.
//
// The server is the one at CHARTER_TEST_DATABASE_URL if that is set (its role
// must be able to create databases), else a container if a Docker engine
// answers, else a private Postgres in a temporary folder. It starts on first use.
package storetest

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/charter-governance/charter/migrations"
)

// setupLimit allows for pulling an image or downloading Postgres.
const setupLimit = 5 * time.Minute

var (
	started *server // for Main to stop

	sharedServer = sync.OnceValues(func() (_ *server, err error) {
		ctx, cancel := context.WithTimeout(context.Background(), setupLimit)
		defer cancel()
		started, err = startServer(ctx)
		return started, err
	})

	sharedTemplate = sync.OnceValues(func() (string, error) {
		ctx, cancel := context.WithTimeout(context.Background(), setupLimit)
		defer cancel()
		return started.template(ctx, migrations.Digest())
	})
)

// Main runs a package's tests, stops the server and exits. Call it from
// TestMain. Without it the server still ends, just after the test binary does.
func Main(m *testing.M) {
	code := m.Run()
	if started != nil {
		started.stop()
	}
	os.Exit(code)
}

// URL returns a fully migrated database that is dropped when the test ends.
func URL(t testing.TB) string {
	t.Helper()
	s := serverFor(t)
	template, err := sharedTemplate()
	if err != nil {
		t.Fatalf("storetest: migrate the template database: %v", err)
	}
	return s.databaseFor(t, "TEMPLATE "+template)
}

// EmptyURL returns a database with no schema that is dropped when the test ends.
func EmptyURL(t testing.TB) string {
	t.Helper()
	return serverFor(t).databaseFor(t, blank)
}

func serverFor(t testing.TB) *server {
	t.Helper()
	s, err := sharedServer()
	if err != nil {
		t.Fatalf("storetest: no Postgres to test against (%s can name one): %v", urlVariable, err)
	}
	return s
}

func (s *server) databaseFor(t testing.TB, options string) string {
	t.Helper()
	name := "charter_test_" + strings.ToLower(rand.Text())
	if err := s.exec(fmt.Sprintf("CREATE DATABASE %s %s", name, options)); err != nil {
		t.Fatalf("storetest: create a database: %v", err)
	}
	t.Cleanup(func() {
		if err := s.exec(fmt.Sprintf("DROP DATABASE IF EXISTS %s WITH (FORCE)", name)); err != nil {
			t.Errorf("storetest: drop database %s: %v", name, err)
		}
	})
	return withDatabase(s.url, name)
}
