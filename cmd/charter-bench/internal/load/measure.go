package load

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// contender is one way of getting decisions from a running engine.
type contender struct {
	name string
	// servers are the engine's processes, and postmaster its database's, if it has one.
	servers    []int
	postmaster int
	// extraCallers come after those that a round is for.
	extraCallers int
	// begin prepares a round for so many callers.
	begin func(ctx context.Context, callers int) (round, error)
}

type round struct {
	// decide has one caller ask about the nth action, and fails on a wrong verdict.
	decide func(ctx context.Context, caller, n int) error
	// timed says whether the latency of a caller's last call counts. If it is nil, all do.
	timed func(caller int) bool
	// end checks what the engine recorded of the round.
	end func(ctx context.Context) error
}

// CPU is processor time in microseconds.
type CPU struct {
	Server    float64 `json:"server"`
	Postgres  float64 `json:"postgres"`
	Generator float64 `json:"generator"`
}

func (c contender) cpu() (used CPU, err error) {
	if used.Server, err = cpuSeconds(c.servers...); err != nil {
		return used, err
	}
	if c.postmaster != 0 {
		if used.Postgres, err = familyCPUSeconds(c.postmaster); err != nil {
			return used, err
		}
	}
	used.Generator, err = cpuSeconds(os.Getpid())
	return CPU{used.Server * 1e6, used.Postgres * 1e6, used.Generator * 1e6}, err
}

// awaitIdle waits, for two seconds at most, until the engine has done the work that it put off, so
// that the next contender does not pay for it. It returns the CPU time used until then.
func (c contender) awaitIdle() (CPU, error) {
	const pause = 50 * time.Millisecond
	used, err := c.cpu()
	for busy, deadline := true, time.Now().Add(2*time.Second); err == nil && busy && time.Now().Before(deadline); {
		time.Sleep(pause)
		before := used
		used, err = c.cpu()
		busy = used.Server+used.Postgres-before.Server-before.Postgres > float64(pause.Microseconds())/4
	}
	return used, err
}

// sample is one round of one contender.
type sample struct {
	calls          int
	rate, p50, p99 float64
	cpu            CPU
}

func (c contender) measure(ctx context.Context, callers int, length time.Duration) (sample, error) {
	r, err := c.begin(ctx, callers)
	if err != nil {
		return sample{}, err
	}
	before, err := c.cpu()
	if err != nil {
		return sample{}, err
	}
	started := time.Now()
	calls, latencies, err := r.drive(ctx, callers+c.extraCallers, started.Add(length))
	if err != nil {
		return sample{}, err
	}
	elapsed := time.Since(started)
	after, err := c.awaitIdle()
	if err != nil {
		return sample{}, err
	}
	slices.Sort(latencies)
	n := len(latencies)
	if n == 0 {
		return sample{}, errors.New("the round was too short for a check")
	}
	return sample{
		calls: calls, rate: float64(calls) / elapsed.Seconds(),
		p50: latencies[n/2].Seconds() * 1e3, p99: latencies[n*99/100].Seconds() * 1e3,
		cpu: CPU{after.Server - before.Server, after.Postgres - before.Postgres, after.Generator - before.Generator},
	}, r.end(ctx)
}

// drive is a closed loop: each caller asks again as soon as it has its answer.
func (r round) drive(ctx context.Context, callers int, until time.Time) (calls int, timed []time.Duration, _ error) {
	group, ctx := errgroup.WithContext(ctx)
	latencies := make([][]time.Duration, callers)
	var asked atomic.Int64
	for caller := range callers {
		group.Go(func() error {
			for last := time.Now(); ctx.Err() == nil; {
				if err := r.decide(ctx, caller, int(asked.Add(1))); err != nil {
					return err
				}
				now := time.Now()
				if r.timed == nil || r.timed(caller) {
					latencies[caller] = append(latencies[caller], now.Sub(last))
				}
				if last = now; now.After(until) {
					return nil
				}
			}
			return ctx.Err()
		})
	}
	err := group.Wait()
	return int(asked.Load()), slices.Concat(latencies...), err
}

// interleave warms every contender up, then gives each a turn in every round, so that a change
// in the machine's mood falls on all alike.
func (b *bench) interleave(ctx context.Context, contenders []contender, callers int, length time.Duration) ([]Row, error) {
	samples := make([][]sample, len(contenders))
	for number := range 1 + b.Rounds {
		for turn := range contenders {
			i, warmUp := (turn+number)%len(contenders), number == 0
			length := length
			if warmUp {
				length /= 3
			}
			s, err := contenders[i].measure(ctx, callers, length)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", contenders[i].name, err)
			}
			if !warmUp {
				samples[i] = append(samples[i], s)
				b.progress("%d callers, round %d of %d, %s: %.0f a second", callers, number, b.Rounds, contenders[i].name, s.rate)
			}
		}
	}
	rows := make([]Row, len(contenders))
	for i, c := range contenders {
		var err error
		if rows[i], err = c.summarize(callers, samples[i]); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

func (c contender) summarize(callers int, samples []sample) (row Row, err error) {
	var rates, p50s, p99s []float64
	var cpu CPU
	for _, s := range samples {
		rates, p50s, p99s = append(rates, s.rate), append(p50s, s.p50), append(p99s, s.p99)
		cpu = CPU{cpu.Server + s.cpu.Server, cpu.Postgres + s.cpu.Postgres, cpu.Generator + s.cpu.Generator}
		row.Calls += s.calls
	}
	n := float64(row.Calls)
	row.Name, row.Callers = c.name, callers
	row.Rate, row.SlowestRate, row.FastestRate = median(rates), slices.Min(rates), slices.Max(rates)
	row.P50, row.P99 = median(p50s), median(p99s)
	row.CPU = CPU{cpu.Server / n, cpu.Postgres / n, cpu.Generator / n}
	row.PeakMB, err = peakMegabytes(c.servers...)
	return row, err
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
