//go:build !linux

package load

import "syscall"

func endWithParent() *syscall.SysProcAttr { return nil }
