package serve

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/charter-governance/charter/store"
)

// reloadInterval is how often files are read again. Unlike notifications, reading works on any
// file system, and however a file is replaced.
const reloadInterval = time.Second

// startReloading keeps the certificate and the database's credentials in step with their files, until stop is called.
func (c Config) startReloading(ctx context.Context, db *store.Store) (stop func(), _ error) {
	reloads := map[string]func(context.Context) (bool, error){}
	if c.Certificate != nil {
		reloads["the TLS certificate"] = func(context.Context) (bool, error) { return c.Certificate.reload() }
	}
	// Even a URL in a variable can name files: a passfile, or certificates.
	if c.Database.Given() {
		reconnector, err := db.Reconnector(ctx)
		if err != nil {
			return nil, fmt.Errorf("identify the database: %w", err)
		}
		var previous string
		reloads["the database's settings"] = func(ctx context.Context) (bool, error) {
			url, err := c.Database.Read()
			if err != nil {
				return false, err
			}
			// Half a URL can be a valid one, without its sslmode. So it must read the same twice.
			if url != previous {
				previous = url
				return false, nil
			}
			changed, err := reconnector.Use(ctx, url)
			if changed {
				c.noteDatabase(url)
			}
			return changed, err
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	for what, reload := range reloads {
		running.Go(func() { c.keepReloading(ctx, what, reload) })
	}
	return func() { cancel(); running.Wait() }, nil
}

// keepReloading logs a failure when it begins, and tries again for as long as it lasts.
func (c Config) keepReloading(ctx context.Context, what string, reload func(context.Context) (changed bool, _ error)) {
	ticker := time.NewTicker(reloadInterval)
	defer ticker.Stop()
	for failing := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		changed, err := reload(ctx)
		if changed {
			c.Log.Info("reloaded " + what)
		}
		if err != nil && !failing && ctx.Err() == nil {
			c.Log.Warn("could not reload "+what+", so nothing has changed", "error", err)
		}
		failing = err != nil
	}
}
