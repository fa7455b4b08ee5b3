package localpg

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	// stopGrace is how long a process gets to obey each signal.
	stopGrace = 30 * time.Second
	// maxLogSize is the size past which the log is set aside when a process starts.
	maxLogSize = 8 << 20
)

// process is one run of initdb or of postgres.
type process struct {
	cmd      *exec.Cmd
	logPath  string
	logStart int64
	exited   chan struct{}
	err      error // set once exited is closed
}

func (c *cluster) logPath() string { return filepath.Join(c.Dir, "postgres.log") }

// spawn starts one of Postgres's programs with the claimed home folder as descriptor 3.
func (c *cluster) spawn(home *os.File, input, program string, args []string) (*process, error) {
	log, size, err := openLog(c.logPath())
	if err != nil {
		return nil, err
	}
	defer log.Close()

	cmd := c.account.command(filepath.Join(c.programs.bin, program), args...)
	cmd.Stdout, cmd.Stderr = log, log
	if input != "" {
		cmd.Stdin = strings.NewReader(input)
	}
	cmd.ExtraFiles = []*os.File{home}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	c.watchdog.guard(cmd.Process.Pid)
	// If this fails, Postgres judges its own pid file after a crash.
	_ = os.WriteFile(c.launchedPath(), fmt.Appendln(nil, cmd.Process.Pid), 0o600)
	p := &process{cmd: cmd, logPath: c.logPath(), logStart: size, exited: make(chan struct{})}
	go func() {
		p.err = cmd.Wait()
		c.watchdog.forget()
		close(p.exited)
	}()
	return p, nil
}

// run is spawn for a program that ends by itself.
func (c *cluster) run(ctx context.Context, home *os.File, input, program string, args []string) error {
	p, err := c.spawn(home, input, program, args)
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		p.stop()
		return ctx.Err()
	case <-p.exited:
	}
	if p.err != nil {
		return p.failure()
	}
	return nil
}

// command prepares a program to run as the account, out of reach of the terminal's Ctrl-C.
func (a account) command(path string, args ...string) *exec.Cmd {
	cmd := exec.Command(path, args...)
	cmd.Dir = "/"
	cmd.SysProcAttr = a.detached()
	// PGDATA, PGPORT and the like describe some other server; CHARTER_TOKEN is a secret.
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "PG") || strings.HasPrefix(variable, "CHARTER_")
	}), "LC_ALL=C")
	return cmd
}

func openLog(path string) (log *os.File, size int64, err error) {
	if info, err := os.Stat(path); err == nil {
		size = info.Size()
	}
	if size > maxLogSize && os.Rename(path, path+".old") == nil {
		size = 0
	}
	log, err = os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	return log, size, err
}

func (p *process) pid() int { return p.cmd.Process.Pid }

// stop asks for a fast shutdown, then an immediate one. Neither loses a commit.
func (p *process) stop() {
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGQUIT, os.Kill} {
		_ = p.cmd.Process.Signal(signal) // fails only if it has ended
		select {
		case <-p.exited:
			return
		case <-time.After(stopGrace):
		}
	}
}

// failure explains an early exit with the last lines that the process logged.
func (p *process) failure() error {
	const quoted = 6
	text, _ := os.ReadFile(p.logPath) // the exit status stands without it
	lines := strings.Split(strings.TrimSpace(string(text[min(p.logStart, int64(len(text))):])), "\n")
	return fmt.Errorf("%s ended (%s):\n%s", filepath.Base(p.cmd.Path), p.cmd.ProcessState,
		strings.Join(lines[max(0, len(lines)-quoted):], "\n"))
}

// watchdogScript waits for its input to close, which happens however Charter
// ends. It then stops the last process that it was told of, and removes the
// folders in its arguments.
const watchdogScript = `
trap '' HUP INT TERM
pid=
while read -r line; do pid=$line; done
if [ -n "$pid" ] && kill -INT "$pid"; then
	tries=0
	while [ $# -gt 0 ] && [ $tries -lt 50 ] && kill -0 "$pid"; do sleep 0.1; tries=$((tries + 1)); done
fi
rm -rf -- "$@"
`

// watchdog keeps Postgres from outliving a Charter that was killed.
type watchdog struct {
	cmd   *exec.Cmd
	input io.WriteCloser
}

func startWatchdog(temporary []string) (*watchdog, error) {
	cmd := account{}.command("/bin/sh", append([]string{"-c", watchdogScript, "charter-watchdog"}, temporary...)...)
	cmd.Env = append(cmd.Env, "PATH=/usr/bin:/bin:"+os.Getenv("PATH"))
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return &watchdog{cmd: cmd, input: input}, nil
}

// If the watchdog has itself been killed these writes fail, and the next Start deals with the orphan.

func (w *watchdog) guard(pid int) { fmt.Fprintln(w.input, pid) }
func (w *watchdog) forget()       { fmt.Fprintln(w.input) }

func (w *watchdog) close() {
	w.input.Close()
	_ = w.cmd.Wait() // at worst a temporary folder stays
}
