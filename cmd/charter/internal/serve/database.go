package serve

import (
	"context"
	"fmt"

	"github.com/charter-governance/charter/cmd/charter/internal/datadir"
	"github.com/charter-governance/charter/store"
	"github.com/charter-governance/charter/store/localpg"
)

// locateDatabase returns the URL that is given, or else starts the private Postgres.
func (c Config) locateDatabase(ctx context.Context) (url string, stop func(), err error) {
	if c.Database.Given() {
		url, err = c.Database.Read()
		return url, func() {}, err
	}
	if err := datadir.RefuseIfOutside(c.DataDir); err != nil && !c.PrivateDatabase {
		return "", nil, fmt.Errorf("%w, or give --private-database to serve from a private one, which has none of that one's rules, tokens or history", err)
	}
	postgres, err := localpg.Start(ctx, localpg.Options{Dir: c.DataDir, Logger: c.Log})
	if err != nil {
		return "", nil, err
	}
	if err := datadir.ForgetOutsideDatabase(c.DataDir); err != nil {
		postgres.Stop()
		return "", nil, err
	}
	return postgres.URL(), postgres.Stop, nil
}

// noteDatabase has the data folder remember an outside database, and returns the database's name for the banner.
func (c Config) noteDatabase(url string) string {
	name := store.Describe(url)
	// A second replica may be given the URL of the folder's own Postgres.
	if private, running := localpg.Running(c.DataDir); !c.Database.Given() || running && store.Describe(private) == name {
		return "the private PostgreSQL in " + c.DataDir
	}
	if err := datadir.NoteOutsideDatabase(c.DataDir, name); err != nil {
		// No private Postgres can start in such a folder either.
		c.Log.Debug("the data folder cannot note its database", "error", err)
	}
	return name
}
