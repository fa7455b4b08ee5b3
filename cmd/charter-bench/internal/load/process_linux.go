package load

import "syscall"

// endWithParent stops a server even when the benchmark itself is killed.
func endWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM} }
