package load

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

const (
	startTimeout = 2 * time.Minute
	stopTimeout  = 30 * time.Second
)

// process is a server that the benchmark started.
type process struct {
	pid     int
	logPath string
	exited  chan struct{}
	cancel  context.CancelFunc
}

// startProcess runs a program in dir, and returns once it listens at addr.
func startProcess(ctx context.Context, dir, addr string, env []string, program string, args ...string) (*process, error) {
	log, err := os.CreateTemp(dir, "*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	running, cancel := context.WithCancel(context.Background())
	cmd := exec.CommandContext(running, program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = dir, log, log, endWithParent()
	// The caller's settings could name a real database, or a collector to send telemetry to, or tune one engine's heap.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		prefix := variable[:max(0, strings.IndexAny(variable, "_="))]
		return slices.Contains([]string{"CHARTER", "OPA", "CERBOS", "OTEL", "PGPASSWORD", "GOGC", "GOMEMLIMIT"}, prefix)
	})
	cmd.Env = append(cmd.Env, env...)
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, stopTimeout
	if err := cmd.Start(); err != nil {
		cancel()
		return nil, err
	}
	p := &process{pid: cmd.Process.Pid, logPath: log.Name(), exited: make(chan struct{}), cancel: cancel}
	go func() {
		defer close(p.exited)
		_ = cmd.Wait() // An early end shows as a failed start or a failed call.
	}()
	if err := p.awaitListening(ctx, addr); err != nil {
		p.stop()
		return nil, fmt.Errorf("start %s: %w", filepath.Base(program), err)
	}
	return p, nil
}

func (p *process) awaitListening(ctx context.Context, addr string) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		if conn, err := net.Dial("tcp", addr); err == nil {
			return conn.Close()
		}
		select {
		case <-p.exited:
			output, _ := os.ReadFile(p.logPath)
			return fmt.Errorf("it ended, saying: %s", output[max(0, len(output)-2000):])
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func (p *process) stop() {
	p.cancel()
	<-p.exited
}

func freeAddr() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// cpuSeconds sums the CPU time of the given processes.
func cpuSeconds(pids ...int) (total float64, _ error) {
	for _, pid := range pids {
		proc, err := procfs.NewProc(pid)
		if err != nil {
			return 0, err
		}
		stat, err := proc.Stat()
		if err != nil {
			return 0, err
		}
		total += stat.CPUTime()
	}
	return total, nil
}

// familyCPUSeconds sums the CPU time of a process and of its children, living or ended.
func familyCPUSeconds(parent int) (total float64, _ error) {
	all, err := procfs.AllProcs()
	if err != nil {
		return 0, err
	}
	for _, proc := range all {
		// A process may end between the listing and this read.
		if stat, err := proc.Stat(); err == nil && (stat.PID == parent || stat.PPID == parent) {
			stat.UTime, stat.STime = stat.UTime+uint(stat.CUTime), stat.STime+uint(stat.CSTime)
			total += stat.CPUTime()
		}
	}
	return total, nil
}

// peakMegabytes is the most memory that any of the processes has held since it started.
func peakMegabytes(pids ...int) (peak float64, _ error) {
	for _, pid := range pids {
		proc, err := procfs.NewProc(pid)
		if err != nil {
			return 0, err
		}
		status, err := proc.NewStatus()
		if err != nil {
			return 0, err
		}
		peak = max(peak, float64(status.VmHWM)/1e6)
	}
	return peak, nil
}
