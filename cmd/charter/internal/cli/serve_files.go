package cli

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2/maybe"
	"mvdan.cc/sh/v3/syntax"
)

// saveLine writes one line, whole or not at all, for its owner's eyes only.
func saveLine(path, line string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return maybe.WriteFile(path, []byte(line+"\n"), 0o600)
}

// saveToken keeps the file that it replaces, which may be the only way into another database.
func saveToken(dir, name, secret string) error {
	path := filepath.Join(dir, name)
	if err := os.Rename(path, path+".previous"); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return saveLine(path, secret)
}

// shellQuote returns a word for a line that a person will paste, or "" if the shell cannot spell it.
func shellQuote(word string) string {
	quoted, _ := syntax.Quote(word, syntax.LangBash)
	return quoted
}
