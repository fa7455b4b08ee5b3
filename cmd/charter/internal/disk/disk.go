// Package disk reads the text files that users give to commands, and writes the folders that commands make.
package disk

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/charter-governance/charter/server/model"
)

// Create writes files below dir, which it makes if need be. It writes nothing if one of them
// exists or would leave dir. A file that starts with #! is made executable.
func Create(dir string, files []model.File) error {
	names := make([]string, len(files))
	for i, file := range files {
		var err error
		if names[i], err = filepath.Localize(file.Path); err != nil {
			return fmt.Errorf("%q is not a path inside the folder", file.Path)
		}
		if _, err := os.Lstat(filepath.Join(dir, names[i])); err == nil {
			return fmt.Errorf("%s exists already; nothing was written", filepath.Join(dir, names[i]))
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for i, file := range files {
		if err := createFile(root, names[i], file.Data); err != nil {
			for _, written := range names[:i] {
				_ = root.Remove(written) // the first error is the one to tell
			}
			return fmt.Errorf("in %s: %w", dir, err)
		}
	}
	return nil
}

func createFile(root *os.Root, name string, data []byte) error {
	if err := root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	mode := os.FileMode(0o644)
	if bytes.HasPrefix(data, []byte("#!")) {
		mode = 0o755
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = root.Remove(name)
	}
	return err
}

// ReadText returns a file's text without a byte order mark. It decodes UTF-16, which PowerShell's redirects write.
func ReadText(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	text, err := DecodeText(data)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

// DecodeText is ReadText for what has been read already.
func DecodeText(data []byte) (string, error) {
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(data))
	return text, err
}
