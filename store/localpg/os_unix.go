//go:build unix

package localpg

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"runtime"
	"strconv"
	"syscall"
)

// account is who Postgres runs as. The zero value is the caller; root, which
// Postgres refuses, borrows an unprivileged one.
type account struct {
	borrowed *syscall.Credential
}

func accountFor(home string) (account, error) {
	if os.Geteuid() != 0 {
		return account{}, nil
	}
	if runtime.GOOS != "linux" {
		return account{}, errors.New("the private Postgres cannot run as root on this system: run Charter as an ordinary user")
	}
	info, err := os.Stat(home)
	if err != nil {
		return account{}, err
	}
	// A cluster keeps its owner. Postgres insists on an account that has a name.
	if owner, err := user.LookupId(strconv.Itoa(ownerOf(info))); err == nil && owner.Uid != "0" {
		return borrow(owner)
	}
	for _, name := range []string{"charter", "postgres", "nobody"} {
		if found, err := user.Lookup(name); err == nil && found.Uid != "0" {
			return borrow(found)
		}
	}
	return account{}, errors.New("root cannot run Postgres, and there is no account charter, postgres or nobody to run it as: add one")
}

func borrow(u *user.User) (account, error) {
	uid, uidErr := strconv.ParseUint(u.Uid, 10, 32)
	gid, gidErr := strconv.ParseUint(u.Gid, 10, 32)
	return account{borrowed: &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}, errors.Join(uidErr, gidErr)
}

// pathTo returns the name by which a spawned process reaches the home folder.
// A borrowed account may not be allowed through the folders above, so it goes
// by the descriptor that it inherits, and needs no privilege or looser mode.
func (a account) pathTo(home string) string {
	if a.borrowed == nil {
		return home
	}
	return "/proc/self/fd/3"
}

// own gives a borrowed account the folder and all that is in it.
func (a account) own(dir string) error {
	if a.borrowed == nil {
		return nil
	}
	root, err := os.OpenRoot(dir) // so that no link inside leads elsewhere
	if err != nil {
		return err
	}
	defer root.Close()
	uid, gid := int(a.borrowed.Uid), int(a.borrowed.Gid)
	info, err := root.Stat(".")
	if err != nil {
		return err
	}
	if ownerOf(info) == uid {
		return nil
	}
	err = fs.WalkDir(root.FS(), ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if path == "." {
			return nil
		}
		return root.Lchown(path, uid, gid)
	})
	if err != nil {
		return err
	}
	return root.Lchown(".", uid, gid) // last, since it marks the work as done
}

// ownFile gives a borrowed account one open file.
func (a account) ownFile(file *os.File) error {
	if a.borrowed == nil {
		return nil
	}
	return file.Chown(int(a.borrowed.Uid), int(a.borrowed.Gid))
}

func (a account) detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Credential: a.borrowed}
}

func ownerOf(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Uid) }

func tryLock(file *os.File) (locked bool, err error) {
	err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if err != nil && !errors.Is(err, syscall.EWOULDBLOCK) {
		return false, fmt.Errorf("lock %s: %w", file.Name(), err)
	}
	return err == nil, nil
}

// unlock does more than close, because a child between fork and exec shares the lock.
func unlock(file *os.File) {
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN)
	file.Close()
}
