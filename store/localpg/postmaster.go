package localpg

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// orphanGrace is how long leftover processes get to end unasked.
	orphanGrace = time.Second
	// orphanLimit is how long they get in all.
	orphanLimit = time.Minute
)

// launch starts the postmaster and waits until it accepts connections.
func (c *cluster) launch(ctx context.Context) (*process, error) {
	home, err := c.claimHome(ctx)
	if err != nil {
		return nil, err
	}
	defer home.Close()
	c.clearStaleLocks()

	args := []string{"-D", filepath.Join(c.account.pathTo(c.home), dataName)}
	settings := c.settings()
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		args = append(args, "-c", name+"="+settings[name])
	}
	postmaster, err := c.spawn(home, "", "postgres", args)
	if err != nil {
		return nil, err
	}

	// No deadline of its own: crash recovery takes as long as the log is.
	for !c.isReady(postmaster.pid()) {
		select {
		case <-postmaster.exited:
			return nil, postmaster.failure()
		case <-ctx.Done():
			postmaster.stop()
			return nil, ctx.Err()
		case <-time.After(pollInterval):
		}
	}
	return postmaster, nil
}

func (c *cluster) settings() map[string]string {
	socketDir := c.socketDir
	if socketDir == c.home {
		socketDir = c.account.pathTo(c.home)
	}
	settings := map[string]string{
		"listen_addresses":        "",
		"port":                    port,
		"unix_socket_directories": `"` + strings.ReplaceAll(socketDir, `"`, `""`) + `"`,
		"unix_socket_permissions": "0700",
		"fsync":                   "on",
		"synchronous_commit":      "on",
		"timezone":                "UTC",
		"log_timezone":            "UTC",
		"jit":                     "off", // compiling takes longer than any of Charter's queries
		"max_wal_size":            "2GB",
		"checkpoint_timeout":      "15min",
		"random_page_cost":        "1.1",
		"log_checkpoints":         "off",
		"log_min_error_statement": "panic", // keeps agents' commands out of the log
	}
	if c.Disposable {
		settings["fsync"] = "off"
		settings["full_page_writes"] = "off"
		settings["max_wal_size"] = "256MB"
	}
	maps.Copy(settings, c.Settings)
	return settings
}

// isReady reads the status that Postgres keeps on the eighth line of its pid file.
func (c *cluster) isReady(pid int) bool {
	text, _ := os.ReadFile(c.pidPath()) // missing at first
	lines := strings.Split(string(text), "\n")
	return len(lines) >= 8 && lines[0] == strconv.Itoa(pid) && strings.TrimSpace(lines[7]) == "ready"
}

// claimHome opens and locks the home folder. Every Postgres process inherits
// the open folder and so shares the lock, which is therefore free exactly when
// none of an earlier run's processes is left, whatever a pid file says.
func (c *cluster) claimHome(ctx context.Context) (*os.File, error) {
	home, err := os.Open(c.home)
	if err != nil {
		return nil, err
	}
	began, asked := time.Now(), false
	for err == nil {
		var locked bool
		switch locked, err = tryLock(home); {
		case locked:
			return home, nil
		case err != nil:
		case time.Since(began) > orphanLimit:
			err = errors.New("an earlier Postgres is still running there and did not stop when asked")
		case time.Since(began) > orphanGrace && !asked:
			asked = true
			c.stopOrphan()
		default:
			err = sleep(ctx, pollInterval)
		}
	}
	home.Close()
	return nil, err
}

// stopOrphan ends a postmaster that outlived both Charter and the watchdog.
func (c *cluster) stopOrphan() {
	pid, err := readPid(c.pidPath())
	if err != nil {
		return
	}
	c.Logger.Warn("stopping a Postgres left by an earlier run", "pid", pid)
	if orphan, err := os.FindProcess(pid); err == nil {
		_ = orphan.Signal(os.Interrupt) // it may have just ended
	}
}

// clearStaleLocks removes the lock files of a postmaster that claimHome has shown
// to be gone: Postgres would trust them if its pid had been reused. Those of a
// postmaster started by hand are left for Postgres to judge.
func (c *cluster) clearStaleLocks() {
	launched, _ := readNumber(c.launchedPath())
	for _, path := range []string{c.pidPath(), filepath.Join(c.socketDir, socketName+".lock")} {
		if info, err := os.Stat(path); err == nil && info.Size() == 0 {
			os.Remove(path) // cut short by a crash
		} else if pid, err := readPid(path); err == nil && pid == launched {
			os.Remove(path)
		}
	}
}

// readPid reads a lock file of Postgres, which writes its pid as a negative number in single-user mode.
func readPid(path string) (int, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	return firstNumber(path, strings.TrimPrefix(string(text), "-"))
}

func (c *cluster) pidPath() string      { return filepath.Join(c.home, dataName, "postmaster.pid") }
func (c *cluster) launchedPath() string { return filepath.Join(c.Dir, "postgres.pid") }
