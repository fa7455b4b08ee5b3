package load

import (
	"context"
	"errors"
	"fmt"
	"io"

	"golang.org/x/sync/errgroup"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

const mostMB = 150

func (b *bench) startReplay(ctx context.Context, fleets, replicas int) (*replay, error) {
	d, err := b.startCharter(ctx, starterWithGuard, fleets, replicas)
	if err != nil {
		return nil, err
	}
	return newReplay(ctx, d, b.Steps)
}

// sessions runs whole sessions beside checks alone, on the same commands.
func (b *bench) sessions(ctx context.Context) error {
	if !b.wants("sessions") {
		return nil
	}
	r, err := b.startReplay(ctx, 2, 2)
	if err != nil {
		return err
	}
	contenders := []contender{
		r.contender("checks alone", traffic{}),
		r.contender("whole sessions", traffic{whole: true}),
		r.contender("whole sessions, 8 to a workspace", traffic{whole: true, sharing: 8}),
		r.contender("checks alone, 2 replicas", traffic{replicas: 2}),
		r.contender("whole sessions, 2 replicas", traffic{whole: true, replicas: 2}),
		r.loneCaller("a lone caller beside checks", traffic{}),
		r.loneCaller("a lone caller beside sessions", traffic{whole: true}),
	}
	for _, callers := range b.Callers {
		rows, err := b.interleave(ctx, contenders, callers, b.Round)
		if err != nil {
			return err
		}
		b.report.add("sessions", rows)
		checks, whole := rows[0], rows[1]
		b.report.Targets = append(b.report.Targets,
			rateRatio(whole, checks, 0.6), tailRatio(whole, checks, 3), rateRatio(rows[2], whole, 0.8),
			medianRatio(rows[6], rows[5], 1.5), rateRatio(rows[3], checks, 0.85), rateRatio(rows[4], whole, 0.85))
	}
	return r.requireSound(ctx)
}

func (r *replay) contender(name string, t traffic) contender {
	return contender{name: name, servers: r.servers, postmaster: r.postmaster, begin: func(ctx context.Context, callers int) (round, error) {
		busy, err := r.begin(ctx, t, r.fleets[0], callers)
		return busy.round(), err
	}}
}

// loneCaller adds to the traffic one caller who checks in another fleet, and times only that one.
func (r *replay) loneCaller(name string, t traffic) contender {
	c := r.contender(name, t)
	beginOthers := c.begin
	c.extraCallers, c.begin = 1, func(ctx context.Context, callers int) (round, error) {
		others, err := beginOthers(ctx, callers)
		if err != nil {
			return round{}, err
		}
		lone, err := r.begin(ctx, traffic{}, r.fleets[1], 1)
		return round{
			decide: func(ctx context.Context, caller, n int) error {
				if caller == callers {
					return lone.agents[0].call(ctx)
				}
				return others.decide(ctx, caller, n)
			},
			timed: func(caller int) bool { return caller == callers },
			end:   func(ctx context.Context) error { return errors.Join(others.end(ctx), lone.end(ctx)) },
		}, err
	}
	return c
}

// requireSound verifies the ledgers, and the tables against them.
func (d *deployment) requireSound(ctx context.Context) error {
	stream, err := d.admin.Audit.VerifyLedger(ctx, &charterv1.VerifyLedgerRequest{})
	for err == nil {
		var step *charterv1.VerifyLedgerResponse
		if step, err = stream.Recv(); len(step.GetFaults()) > 0 {
			return fmt.Errorf("the ledger of %s does not verify: %v", step.GetFleet(), step.GetFaults()[0])
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// openSessions reads the server's peak memory after it has run whole sessions beside many that stay open,
// and what those whole sessions added to the database.
func (b *bench) openSessions(ctx context.Context) error {
	if !b.wants("open") {
		return nil
	}
	r, err := b.startReplay(ctx, 1, 1)
	if err != nil {
		return err
	}
	callers := b.mostCallers()
	b.progress("opening %d sessions", b.Open)
	open, err := r.begin(ctx, traffic{whole: true}, r.fleets[0], 0)
	if err != nil {
		return err
	}
	group, opening := errgroup.WithContext(ctx)
	group.SetLimit(callers)
	for range b.Open {
		group.Go(func() error { return (&agent{round: open, conn: r.conns[0]}).workOneTurn(opening) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	bytesBefore, entriesBefore, err := r.size(ctx)
	if err != nil {
		return err
	}
	rows, err := b.interleave(ctx, []contender{r.contender(fmt.Sprintf("whole sessions beside %d open", b.Open), traffic{whole: true})}, callers, b.Round)
	if err != nil {
		return err
	}
	b.report.add("open", rows)
	b.report.Targets = append(b.report.Targets, below(fmt.Sprintf("peak MB of the server with %d open sessions", b.Open), rows[0].PeakMB, mostMB))
	bytes, entries, err := r.size(ctx)
	b.report.EntryBytes = (bytes - bytesBefore) / (entries - entriesBefore)
	return err
}

// workOneTurn starts a session, takes three steps and reports, which puts it in each of the server's caches.
func (a *agent) workOneTurn(ctx context.Context) error {
	for a.done < 3 {
		if err := a.call(ctx); err != nil {
			return err
		}
	}
	a.next = a.verify
	return a.call(ctx)
}
