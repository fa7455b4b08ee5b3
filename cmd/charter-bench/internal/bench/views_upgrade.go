package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/charter-governance/charter/migrations"
)

const (
	// releasedSchema is that of version 1.
	releasedSchema = 7
	callInterval   = 20 * time.Millisecond
	// releasedCall uses the tables that a call to a released replica does. It is rolled back, to leave the sample as it is.
	releasedCall = `
		BEGIN;
		SELECT FROM charter.tokens JOIN charter.principals ON name = principal WHERE hash = '';
		SELECT FROM charter.sessions JOIN charter.fleets ON name = fleet WHERE id = md5('100')::uuid;
		SELECT FROM charter.activations WHERE fleet = 'default' AND session_id = md5('100')::uuid;
		SELECT FROM charter.escalations WHERE id = '';
		SELECT charter.append('{default}', '{1}', '{0}', '{decision}', '{orchestrator}', ARRAY[md5('100')::uuid], '{0}', ARRAY['{}'::json], '{""}', '{""}', '{""}');
		ROLLBACK`
)

// timeUpgrade brings a released database up to date beside the calls of a released replica, and reports how long those waited.
func timeUpgrade(ctx context.Context, out, progress io.Writer, url string, replica *pgx.Conn, entries int) error {
	var calls int
	var slowest time.Duration
	var calling errgroup.Group
	upgraded := make(chan struct{})
	calling.Go(func() error {
		for ; ; calls++ {
			select {
			case <-upgraded:
				return nil
			case <-time.After(callInterval):
			}
			start := time.Now()
			if _, err := replica.Exec(ctx, releasedCall); err != nil {
				return fmt.Errorf("a call during the upgrade: %w", err)
			}
			slowest = max(slowest, time.Since(start))
		}
	})
	start := time.Now()
	from, to, err := migrations.UpWithProgress(ctx, url, func(line string) { fmt.Fprintln(progress, line) })
	took := time.Since(start)
	close(upgraded)
	if err := errors.Join(err, calling.Wait()); err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "With %d entries, the upgrade from schema %d to %d took %.1f s. The slowest of %d calls beside it took %d ms.\n",
		entries, from, to, took.Seconds(), calls, slowest.Milliseconds())
	return err
}
