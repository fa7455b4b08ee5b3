//go:build unix

package localpg

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

const ownerVariable = "LOCALPG_TEST_OWNER"

// TestMain lets the test binary stand in for Charter: a process that owns a Server and can be killed.
func TestMain(m *testing.M) {
	mode := os.Getenv(ownerVariable)
	if mode == "" {
		os.Exit(m.Run())
	}
	interrupted := make(chan os.Signal, 1)
	signal.Notify(interrupted, os.Interrupt)
	s, err := start(context.Background(), Options{Dir: os.Args[1], Disposable: mode == "disposable"}, installedOnly())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(s.URL(), s.Pid(), s.cluster.watchdog.cmd.Process.Pid)
	go func() {
		<-interrupted
		fmt.Println("draining")
	}()
	_, _ = io.Copy(io.Discard, os.Stdin)
	s.Stop()
}

type owner struct {
	*exec.Cmd
	output               *bufio.Reader
	url                  string
	postmaster, watchdog int
}

func startOwner(t *testing.T, dir, mode string) *owner {
	t.Helper()
	self, err := os.Executable()
	check(t, err)
	o := &owner{Cmd: exec.Command(self, dir)}
	o.Env = append(os.Environ(), ownerVariable+"="+mode)
	o.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	o.Stderr = os.Stderr
	input, err := o.StdinPipe()
	check(t, err)
	output, err := o.StdoutPipe()
	check(t, err)
	check(t, o.Start())
	t.Cleanup(func() {
		input.Close()
		_ = o.Wait()
	})
	o.output = bufio.NewReader(output)
	_, err = fmt.Fscanln(o.output, &o.url, &o.postmaster, &o.watchdog)
	check(t, err)
	return o
}

func (o *owner) kill(t *testing.T) {
	t.Helper()
	check(t, o.Process.Kill())
	_ = o.Wait()
}

func TestCrashesLoseNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	pidFile := filepath.Join(dir, homeName, dataName, "postmaster.pid")

	t.Log("Ctrl-C reaches Charter alone")
	o := startOwner(t, dir, "durable")
	check(t, syscall.Kill(-o.Process.Pid, syscall.SIGINT))
	_, err := o.output.ReadString('\n')
	check(t, err)
	writeRow(t, o.url)
	if pid, _ := readNumber(pidFile); pid != o.postmaster {
		t.Errorf("the postmaster changed from %d to %d", o.postmaster, pid)
	}

	t.Log("Postgres shuts down when Charter is killed")
	o.kill(t)
	eventually(t, "Postgres shuts down", func() bool { return !exists(pidFile) })
	if _, ok := Running(dir); ok {
		t.Error("Running believes a stale file")
	}

	t.Log("an orphan that lost its watchdog is replaced")
	o = startOwner(t, dir, "durable")
	check(t, syscall.Kill(o.watchdog, syscall.SIGKILL))
	o.kill(t)
	wantRow(t, o.url)
	o = startOwner(t, dir, "durable")
	wantRow(t, o.url)

	t.Log("after a power cut, the pid in the lock files belongs to another process")
	check(t, syscall.Kill(o.watchdog, syscall.SIGKILL))
	o.kill(t)
	check(t, syscall.Kill(o.postmaster, syscall.SIGKILL))
	as, err := accountFor(filepath.Join(dir, homeName))
	check(t, err)
	bystander := as.command("sleep", "600")
	check(t, bystander.Start())
	defer func() {
		_ = bystander.Process.Kill()
		_ = bystander.Wait()
		if status := bystander.ProcessState.Sys().(syscall.WaitStatus); status.Signal() != syscall.SIGKILL {
			t.Errorf("the bystander was ended by %v", status.Signal())
		}
	}()
	home, err := newCluster(Options{Dir: dir, Logger: slog.Default()}).claimHome(t.Context()) // until the backends have gone too
	check(t, err)
	unlock(home)
	for _, path := range []string{pidFile, filepath.Join(dir, "postgres.pid"), filepath.Join(socketDirOf(t, o.url), socketName+".lock")} {
		text, err := os.ReadFile(path)
		check(t, err)
		_, rest, _ := strings.Cut(string(text), "\n")
		check(t, os.WriteFile(path, fmt.Appendf(nil, "%d\n%s", bystander.Process.Pid, rest), 0o600))
	}
	s := mustStart(t, Options{Dir: dir})
	wantRow(t, s.URL())

	t.Log("Postgres is restarted when it is killed")
	query(t, s.URL(), `CREATE TABLE recent ()`)
	killed := s.Pid()
	check(t, syscall.Kill(killed, syscall.SIGKILL))
	eventually(t, "Postgres restarts", func() bool { return s.Pid() != killed && s.Pid() != 0 })
	wantRow(t, s.URL())
	query(t, s.URL(), `TABLE recent`)
}

func TestDisposableFolderGoesWithItsOwner(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "disposable")
	startOwner(t, dir, "disposable").kill(t)
	eventually(t, "the folder is removed", func() bool { return !exists(dir) })
}
