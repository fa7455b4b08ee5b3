//go:build !unix

package localpg

import (
	"errors"
	"os"
	"syscall"
)

var errUnsupported = errors.New("the private Postgres runs only on Linux and macOS: give Charter a database URL, or use WSL")

type account struct{}

func accountFor(string) (account, error)       { return account{}, errUnsupported }
func (account) pathTo(home string) string      { return home }
func (account) own(string) error               { return errUnsupported }
func (account) ownFile(*os.File) error         { return errUnsupported }
func (account) detached() *syscall.SysProcAttr { return nil }

func tryLock(*os.File) (bool, error) { return false, errUnsupported }
func unlock(file *os.File)           { file.Close() }
