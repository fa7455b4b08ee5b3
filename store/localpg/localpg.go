// Package localpg runs a private PostgreSQL in Charter's data folder, on a
// Unix socket that only the folder's owner can reach. Every role needs a password.
// It keeps these there:
//
//	postgres.lock          held while a Server runs
//	postgres.url           the address, while a Server runs
//	postgres.pgpass        the superuser's password
//	postgres.pid           the last process that a Server launched
//	postgres.log           Postgres's own messages
//	postgres/data/         the cluster
package localpg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"
)

// ErrInUse reports a data folder in which another Server is running.
var ErrInUse = errors.New("another Charter is already running in this data folder")

// Options configures Start. Only Dir is required.
type Options struct {
	// Dir is Charter's data folder. It is created if it is missing.
	Dir string
	// Disposable is for tests: it turns fsync off, and removes Dir when the
	// Server stops or the calling process dies.
	Disposable bool
	// Settings are Postgres parameters that override the defaults.
	Settings map[string]string
	// Logger hears of downloads and restarts. The default is slog.Default().
	Logger *slog.Logger
}

// Server is a running Postgres that is restarted whenever it dies, until Stop.
type Server struct {
	cluster *cluster
	from    sources
	lock    *os.File
	log     *slog.Logger
	pid     atomic.Int64
	stop    context.CancelFunc
	stopped chan struct{}
}

// Start creates the cluster if there is none, and returns once it accepts
// connections. The context bounds only the start: call Stop to end the server.
func Start(ctx context.Context, opts Options) (*Server, error) {
	return start(ctx, opts, defaultSources())
}

func start(ctx context.Context, opts Options, from sources) (_ *Server, err error) {
	if opts.Dir == "" {
		return nil, errors.New("the private Postgres needs a data folder")
	}
	if opts.Dir, err = filepath.Abs(opts.Dir); err != nil {
		return nil, err
	}
	if opts.Logger == nil {
		opts.Logger = slog.Default()
	}
	lock, err := lockFolder(opts.Dir)
	if err != nil {
		return nil, err
	}
	s := &Server{cluster: newCluster(opts), from: from, lock: lock, log: opts.Logger, stopped: make(chan struct{})}
	postmaster, err := s.cluster.open(ctx, from)
	if err != nil {
		s.release()
		return nil, fmt.Errorf("start Postgres in %s: %w", opts.Dir, err)
	}
	s.pid.Store(int64(postmaster.pid()))

	ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	go s.supervise(ctx, postmaster)
	return s, nil
}

// URL returns the address of the database "charter", in a form that both pgx
// and psql accept. It stays the same until Stop. It holds the superuser's
// password, so keep it out of logs and command lines.
func (s *Server) URL() string { return s.cluster.url(databaseName) }

// Pid returns the process id of the postmaster, or 0 while there is none.
func (s *Server) Pid() int { return int(s.pid.Load()) }

// Stop shuts Postgres down and frees the folder. It may be called again.
func (s *Server) Stop() {
	s.stop()
	<-s.stopped
}

func (s *Server) supervise(ctx context.Context, postmaster *process) {
	defer close(s.stopped)
	defer s.release()
	for postmaster != nil {
		s.pid.Store(int64(postmaster.pid()))
		select {
		case <-ctx.Done():
			postmaster.stop()
			s.pid.Store(0)
			return
		case <-postmaster.exited:
			s.pid.Store(0)
			s.log.Error("Postgres stopped unexpectedly; restarting it", "cause", postmaster.err, "log", s.cluster.logPath())
			postmaster = s.restart(ctx)
		}
	}
}

// restart tries until Postgres is back, and returns nil if ctx ends first.
func (s *Server) restart(ctx context.Context) *process {
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, 10*time.Second) {
		postmaster, err := s.cluster.launch(ctx)
		if err == nil {
			return postmaster
		}
		err = cmp.Or(s.cluster.renewPrograms(ctx, s.from), err)
		if ctx.Err() == nil {
			s.log.Error("Postgres did not restart", "error", err, "retry_in", pause)
		}
		if sleep(ctx, pause) != nil {
			return nil
		}
	}
}

func (s *Server) release() {
	s.cluster.close()
	unlock(s.lock)
}

func lockFolder(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("create the data folder: %w", err)
	}
	lock, err := os.OpenFile(filepath.Join(dir, "postgres.lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, fmt.Errorf("lock the data folder: %w", err)
	}
	locked, err := tryLock(lock)
	if locked {
		return lock, nil
	}
	lock.Close()
	if err != nil {
		return nil, err
	}
	return nil, fmt.Errorf("%s: %w: stop it, or choose another folder", dir, ErrInUse)
}

const pollInterval = 10 * time.Millisecond

func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pause):
		return nil
	}
}
