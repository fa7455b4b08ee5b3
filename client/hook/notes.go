package hook

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// noteLife is how long a note that no event came for is kept.
const noteLife = 24 * time.Hour

// note is a private file by which an event tells a later one what the host will not repeat. No note
// permits anything, so one that cannot be written or read is passed over.
type note string

// noteOn names the note on a subject.
func (c *call) noteOn(subject ...string) note {
	if c.NotesDir == "" {
		return ""
	}
	name := sha256.Sum256([]byte(string(c.Host) + "\x00" + strings.Join(subject, "\x00")))
	return note(filepath.Join(c.NotesDir, fmt.Sprintf("%x", name[:16])))
}

func (n note) put(text string) {
	dir := filepath.Dir(string(n))
	if n == "" || os.MkdirAll(dir, 0o700) != nil {
		return
	}
	for _, other := range notesIn(dir, "") {
		if other.age() > noteLife {
			other.remove()
		}
	}
	_ = os.WriteFile(string(n), []byte(text), 0o600)
}

func (n note) get() (text string, found bool) {
	text, err := readTail(string(n), maxTaskBytes)
	return text, err == nil
}

func (n note) remove() { _ = os.Remove(string(n)) }

func (n note) age() time.Duration {
	info, err := os.Stat(string(n))
	if err != nil {
		return 0
	}
	return time.Since(info.ModTime())
}

// item names one of several notes on a subject.
func (n note) item(id string) note {
	if n == "" {
		return ""
	}
	name := sha256.Sum256([]byte(id))
	return note(fmt.Sprintf("%s-%x", n, name[:8]))
}

// items returns the notes that were named by [note.item].
func (n note) items() []note {
	if n == "" {
		return nil
	}
	return notesIn(filepath.Dir(string(n)), filepath.Base(string(n))+"-")
}

func notesIn(dir, prefix string) (notes []note) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			notes = append(notes, note(filepath.Join(dir, entry.Name())))
		}
	}
	return notes
}
