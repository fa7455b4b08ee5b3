package install

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/google/renameio/v2/maybe"

	"github.com/charter-governance/charter/client/hook"
	"github.com/charter-governance/charter/cmd/charter/internal/disk"
	"github.com/charter-governance/charter/server/glob"
)

// edit gathers the changes of one command, so that a refusal or a failed write leaves every file as it was.
type edit struct {
	changes []change
	// projects are folders that stay even if the changes leave them empty.
	projects []string
}

// change is a file's new content, or its removal.
type change struct {
	file, text string
	absent     bool
	// encoded, if set, is written in place of text: it is the same settings in their original bytes.
	encoded string
}

func (c change) bytes() string { return cmp.Or(c.encoded, c.text) }

// text returns a file's text with the changes so far. A missing file has none.
func (e *edit) text(file string) (string, error) {
	if at := e.indexOf(file); at >= 0 {
		return e.changes[at].text, nil
	}
	text, err := disk.ReadText(file)
	if isAbsent(err) {
		return "", nil
	}
	return text, err
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func (e *edit) indexOf(file string) int {
	return slices.IndexFunc(e.changes, func(c change) bool { return c.file == file })
}

func (e *edit) add(c change) {
	if at := e.indexOf(c.file); at >= 0 {
		e.changes[at] = c
	} else {
		e.changes = append(e.changes, c)
	}
}

func (e *edit) write(file, text string) { e.add(change{file: file, text: text}) }

func (e *edit) remove(file string) { e.add(change{file: file, absent: true}) }

// keepOriginal saves a file that taking Charter's part out again would not give back: one with a
// byte order mark, say, or an empty list. without is the text that taking it out gives.
func (e *edit) keepOriginal(file, without string) {
	if original, err := os.ReadFile(file); err == nil && e.indexOf(file) < 0 && (string(original) != without || without == "") {
		e.write(originalOf(file), shortHash(without)+string(original))
	}
}

// restore writes a file's text without Charter's part, in its original bytes if nothing else has changed since.
func (e *edit) restore(file, without string) {
	saved, _ := os.ReadFile(originalOf(file)) // Most files need none.
	original, unchanged := strings.CutPrefix(string(saved), shortHash(without))
	info, _ := os.Lstat(file)
	switch {
	case unchanged:
		e.add(change{file: file, text: without, encoded: original})
		e.remove(originalOf(file))
	case without != "":
		e.write(file, without)
	case info == nil || info.Mode().IsRegular():
		e.remove(file)
	case filepath.Ext(file) == ".json": // A link must keep its target.
		e.write(file, "{}\n")
	default:
		e.write(file, "")
	}
}

func originalOf(file string) string { return filepath.Join(ownFolder(), "originals", shortHash(file)) }

// ownFolder holds what the installer must remember. The starter's rules keep agents out of it.
func ownFolder() string { return inHome(".config", "charter", "installs") }

func inHome(names ...string) string {
	home, _ := os.UserHomeDir() // Add and Remove refuse to work without one.
	return filepath.Join(home, filepath.Join(names...))
}

func shortHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}

// commit makes the changes, and returns the files that now differ. If one fails, it takes back the others.
func (e *edit) commit() (changed []string, err error) {
	var undo []change
	for _, c := range e.changes {
		data, err := os.ReadFile(c.file)
		before := change{file: c.file, text: string(data), absent: isAbsent(err)}
		if before.absent == c.absent && before.text == c.bytes() {
			continue
		}
		if err == nil || before.absent {
			err = c.apply(e.projects)
		}
		if err != nil {
			for _, back := range slices.Backward(undo) {
				err = errors.Join(err, back.apply(e.projects))
			}
			return nil, fmt.Errorf("cannot change %s, so no file was changed: %w", c.file, err)
		}
		undo, changed = append(undo, before), append(changed, c.file)
	}
	return changed, nil
}

// apply replaces a file in one step, through any link to it, and keeps its permissions. With a
// file that it removes go the folders that this leaves empty, but for those in keep.
func (c change) apply(keep []string) error {
	isOwn := glob.Within(c.file, ownFolder())
	if c.absent {
		err := os.Remove(c.file)
		for dir := filepath.Dir(c.file); !slices.Contains(keep, dir) && isSpare(dir); dir = filepath.Dir(dir) {
			if os.Remove(dir) != nil {
				break
			}
		}
		return err
	}
	file, mode := hook.RealPath("", c.file), os.FileMode(0o755)
	if isOwn {
		mode = 0o700
	}
	if err := os.MkdirAll(filepath.Dir(file), mode); err != nil {
		return err
	}
	return maybe.WriteFile(file, []byte(c.bytes()), mode&0o666)
}

// isSpare reports whether a folder is empty, and no variable names it. Codex will not start if CODEX_HOME is missing.
func isSpare(dir string) bool {
	for _, variable := range os.Environ() {
		if _, value, _ := strings.Cut(variable, "="); value != "" && filepath.Clean(value) == dir {
			return false
		}
	}
	info, err := os.Lstat(dir)
	entries, _ := os.ReadDir(dir)
	return err == nil && info.IsDir() && len(entries) == 0
}
