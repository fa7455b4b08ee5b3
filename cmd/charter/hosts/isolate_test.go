//go:build linux

package hosts_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

const (
	isolatedVariable = "CHARTER_TEST_ISOLATED"
	// scratch is memory that only one test sees. It is not /tmp, which Codex's sandbox lets an agent write.
	scratch = "/var/tmp"
)

func isolated() bool { return os.Getenv(isolatedVariable) != "" }

// isolate runs the test again in a process with its own network, mounts and process ids, and calls
// body there. Nothing that a host or a scripted command does can then reach a real network, change a
// real file or outlive the test, whether or not Charter stops it.
func isolate(t *testing.T, body func()) {
	t.Helper()
	if isolated() {
		raiseLoopback(t)
		replaceFiles(t)
		body()
		return
	}
	if packages == "" {
		t.Skip("CHARTER_TEST_HOSTS names no installed hosts")
	}
	require.Zero(t, os.Geteuid(), "the namespaces need root: run go test with -exec 'sudo -E'")
	t.Parallel()
	only := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	cmd := exec.CommandContext(t.Context(), must(os.Executable())(t), "-test.v", "-test.run", only)
	cmd.Env = []string{isolatedVariable + "=1", "CHARTER_TEST_HOSTS=" + packages, "PATH=" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC, Pdeathsig: syscall.SIGKILL}
	output, err := cmd.CombinedOutput()
	t.Log(string(output))
	require.NoError(t, err)
	require.True(t, strings.Contains(string(output), "--- PASS: "+t.Name()+" "), "the test did not run to its end")
}

func raiseLoopback(t *testing.T) {
	socket := must(unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0))(t)
	defer unix.Close(socket)
	loopback := must(unix.NewIfreq("lo"))(t)
	loopback.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	require.NoError(t, unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback))
}

// replaceFiles makes every real file read-only. What is written to /etc, where managed settings go, and to /tmp stays in memory.
func replaceFiles(t *testing.T) {
	require.Equal(t, 1, os.Getpid(), "%s is for the harness alone to set", isolatedVariable)
	require.NoError(t, unix.MountSetattr(unix.AT_FDCWD, "/", unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY, Propagation: unix.MS_PRIVATE}))
	require.NoError(t, unix.Mount("proc", "/proc", "proc", 0, ""))
	require.NoError(t, unix.Mount("tmpfs", "/dev/shm", "tmpfs", 0, ""))
	require.NoError(t, unix.Mount("tmpfs", scratch, "tmpfs", 0, "mode=755"))
	for _, dir := range []string{"/etc", "/tmp"} {
		upper, work := filepath.Join(scratch, ".upper", dir), filepath.Join(scratch, ".work", dir)
		require.NoError(t, os.MkdirAll(upper, 0o755))
		require.NoError(t, os.MkdirAll(work, 0o755))
		require.NoError(t, os.Chmod(upper, must(os.Stat(dir))(t).Mode()))
		require.NoError(t, unix.Mount("overlay", dir, "overlay", 0, fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s", dir, upper, work)))
	}
}
