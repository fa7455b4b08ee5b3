package datadir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// outsideFile names the database that the folder's server last used, unless that was the private one.
const outsideFile = "database"

// NoteOutsideDatabase records that the folder's server uses a database that is not its own. The name must hold no password.
func NoteOutsideDatabase(dir, name string) error {
	path := filepath.Join(dir, outsideFile)
	if noted, _ := ReadValue(path); noted == name {
		return nil
	}
	return SaveValue(path, name)
}

// ForgetOutsideDatabase records that the folder's server uses the private database from now on.
func ForgetOutsideDatabase(dir string) error {
	if err := os.Remove(filepath.Join(dir, outsideFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// RefuseIfOutside returns an error if the folder's server last used an outside database, so that a
// URL that has gone missing does not lead to another.
func RefuseIfOutside(dir string) error {
	holds := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool {
			_, err := os.Lstat(filepath.Join(dir, name))
			return err == nil
		})
	}
	database := "an outside database, or runs under another account"
	if name, err := ReadValue(filepath.Join(dir, outsideFile)); err == nil {
		database = name
	}
	// Version 1 left no note. Every server writes its address, and every private Postgres its lock.
	// A person whose server has its own account keeps a copy of that address, which a new server would replace.
	if holds(outsideFile) || holds(AddrFile) && !holds("postgres", "postgres.lock") {
		return fmt.Errorf("no database URL is given, but the server of %s used %s: set CHARTER_DATABASE_URL", dir, database)
	}
	return nil
}
