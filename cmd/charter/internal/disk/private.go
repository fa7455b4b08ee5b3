package disk

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// CreatePrivate makes a file that only its owner can read. The name appears once the file is whole and on disk, and never replaces another.
func CreatePrivate(path string, write func(io.Writer) error) error {
	exists := fmt.Errorf("%s exists already, and is not overwritten", path)
	if _, err := os.Lstat(path); err == nil {
		return exists
	}
	draft, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*.partial")
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot write %s: %w", path, cause.Err)
	} else if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	defer draft.Close()
	if err := write(draft); err != nil {
		return err
	}
	if err := errors.Join(draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Link(draft.Name(), path); err != nil {
		if _, err := os.Lstat(path); err == nil {
			return exists
		}
		// Some drives and network shares have no links.
		if err := os.Rename(draft.Name(), path); err != nil {
			return err
		}
	}
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		_, _ = dir.Sync(), dir.Close() // Not every system can sync a folder.
	}
	return nil
}
