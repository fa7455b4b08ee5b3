// Package datadir finds the local server's data folder, and reads and writes the small files through
// which that server tells the other commands where it listens and what its tokens are.
package datadir

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2/maybe"

	"github.com/charter-governance/charter/cmd/charter/internal/disk"
)

// The files that the server writes in its data folder.
const (
	AddrFile              = "addr"
	HTTPAddrFile          = "http-addr"
	AdminTokenFile        = "admin.token"
	OrchestratorTokenFile = "orchestrator.token"
)

// Find returns the data folder, given the value of --data-dir.
func Find(flag string) (string, error) {
	if dir := cmp.Or(flag, os.Getenv("CHARTER_DATA_DIR")); dir != "" {
		return filepath.Abs(dir)
	}
	if xdg := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(xdg) {
		return filepath.Join(xdg, "charter"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("no data folder: give --data-dir (%w)", err)
	}
	return filepath.Join(home, ".local", "share", "charter"), nil
}

// ReadValue returns the text of a small file without the space around it. An empty file is an error.
func ReadValue(path string) (string, error) {
	text, err := disk.ReadText(path)
	if err != nil {
		return "", err
	}
	if text = strings.TrimSpace(text); text == "" {
		return "", fmt.Errorf("%s is empty", path)
	}
	return text, nil
}

// SaveValue atomically writes a file of one line that only its owner can read.
func SaveValue(path, value string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return maybe.WriteFile(path, []byte(value+"\n"), 0o600)
}

// CreateValue is SaveValue for a file that must not be replaced: it returns fs.ErrExist if there is one.
// It links a finished file into place, so that nobody reads half of it.
func CreateValue(path, value string) error {
	if _, err := os.Lstat(path); err == nil {
		return fs.ErrExist
	}
	draft := path + "." + rand.Text()
	if err := SaveValue(draft, value); err != nil {
		return err
	}
	defer os.Remove(draft)
	return os.Link(draft, path)
}

// SaveToken is SaveValue, and keeps the file that it replaces, which may be the only way into another database.
func SaveToken(path, secret string) error {
	if err := os.Rename(path, path+".previous"); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return SaveValue(path, secret)
}
