//go:build unix

package proxy

import (
	"os"
	"syscall"
)

// ownGroup lets the proxy end whatever the server has started.
func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func signalGroup(leader *os.Process, signal syscall.Signal) {
	_ = syscall.Kill(-leader.Pid, signal) // It fails if all have ended.
	_ = leader.Signal(signal)             // The leader may have left its group.
}
