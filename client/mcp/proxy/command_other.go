//go:build !unix

package proxy

import (
	"os"
	"syscall"
)

func ownGroup() *syscall.SysProcAttr { return nil }

func signalGroup(leader *os.Process, _ syscall.Signal) {
	_ = leader.Kill() // It fails if the process has ended.
}
