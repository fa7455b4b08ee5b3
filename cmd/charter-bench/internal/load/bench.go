package load

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"time"
)

// Options say what to run, and at what size.
type Options struct {
	// Charter, OPA and Cerbos are programs. A peer that is not given is left out.
	Charter, OPA, Cerbos string
	// Dir is where data folders go, and so which disk is measured. Empty means the temporary folder.
	Dir       string
	Scenarios []string
	Seed      uint64

	// Steps are what the scenarios "sessions" and "open" play.
	Steps []Step
	// GOGC is the garbage collector's setting for Charter and its peers alike, where they are compared.
	GOGC int

	Callers             []int
	Rules, Rounds, Open int
	Round, Soak         time.Duration
	// Fleets, ManyRules and Entries size the scale scenarios.
	Fleets, ManyRules, Entries int

	Progress io.Writer
}

// Scenarios are the names that Options.Scenarios may hold. "scale" stands for all those after it.
var Scenarios = []string{"sessions", "open", "compare", "single", "soak", "scale", "fleets", "rules", "ledger", "replicas", "pipelines"}

func (o *Options) prepare() error {
	for _, name := range o.Scenarios {
		if !slices.Contains(Scenarios, name) {
			return fmt.Errorf("no scenario %q; there are %s", name, strings.Join(Scenarios, ", "))
		}
	}
	if min(o.Rules, o.ManyRules) < 2 || len(o.Callers) == 0 || min(slices.Min(o.Callers), o.GOGC, o.Open, o.Rounds, o.Fleets, o.Entries) < 1 || min(o.Round, o.Soak) <= 0 {
		return errors.New("a workload needs two rules or more, and every other count and duration must be above zero")
	}
	if len(o.Steps) == 0 && o.wants("sessions", "open") {
		return errors.New("the scenarios sessions and open play real turns, so they need --data")
	}
	for _, program := range []*string{&o.Charter, &o.OPA, &o.Cerbos} {
		if *program == "" && program != &o.Charter {
			continue
		}
		found, err := exec.LookPath(*program)
		if err != nil {
			return err
		}
		if *program, err = filepath.Abs(found); err != nil {
			return err
		}
	}
	return nil
}

// Run measures the scenarios. It fails on any error or wrong verdict, but not on a missed target.
func Run(ctx context.Context, options Options) (*Report, error) {
	if err := options.prepare(); err != nil {
		return nil, err
	}
	// The generator shares the machine with the engines, so it collects its garbage seldom.
	defer debug.SetGCPercent(debug.SetGCPercent(400))
	b := &bench{Options: options, started: time.Now()}
	b.report = Report{Cores: runtime.NumCPU(), Seed: b.Seed, Rules: b.Rules, Rounds: b.Rounds, RoundSeconds: b.Round.Seconds()}
	for _, scenario := range []func(context.Context) error{b.sessions, b.openSessions, b.compare, b.scale, b.soak} {
		err := scenario(ctx)
		b.close()
		b.env = nil
		if err != nil {
			return nil, err
		}
	}
	return &b.report, nil
}

// bench is one run, and what it has to clean up.
type bench struct {
	Options
	started  time.Time
	report   Report
	cleanups []func()
	// env is added to the environment of the servers that the present scenario starts.
	env []string
}

func (o *Options) mostCallers() int { return slices.Max(o.Callers) }

func (o *Options) wants(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(o.Scenarios, name) })
}

func (b *bench) progress(format string, args ...any) {
	fmt.Fprintf(b.Progress, "%4.0fs  %s\n", time.Since(b.started).Seconds(), fmt.Sprintf(format, args...))
}

func (b *bench) onClose(cleanup func()) { b.cleanups = append(b.cleanups, cleanup) }

func (b *bench) close() {
	for _, cleanup := range slices.Backward(b.cleanups) {
		cleanup()
	}
	b.cleanups = nil
}

// folder returns an empty folder for a server.
func (b *bench) folder() (string, error) {
	dir, err := os.MkdirTemp(b.Dir, "charter-bench-")
	if err != nil {
		return "", err
	}
	b.onClose(func() { os.RemoveAll(dir) })
	return filepath.Abs(dir)
}

func (b *bench) start(ctx context.Context, dir, addr, program string, args ...string) (*process, error) {
	p, err := startProcess(ctx, dir, addr, b.env, program, args...)
	if err == nil {
		b.onClose(p.stop)
	}
	return p, err
}
