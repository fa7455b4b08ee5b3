package install

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/charter-governance/charter/client/hook"
)

// journalLife is how long a session may rest and still be resumed under the same project.
const journalLife = 30 * 24 * time.Hour

// journal is a file in which the hooks of one session note each event that they are run for. A
// note that is lost can have an event judged twice, but never leave it unjudged.
type journal string

// note is a line of a journal.
type note struct {
	key string
	// from is the scope of the hook's file, and rank that of the install for which it judges.
	from, rank hook.Scope
	at         time.Time
	// project is the name of the record that governs the session, or "-".
	project string
}

func journalsFolder() string { return inHome(".local", "state", "charter", "sessions") }

func journalOf(host hook.Host, session string) journal {
	if session == "" || !filepath.IsAbs(journalsFolder()) {
		return ""
	}
	return journal(filepath.Join(journalsFolder(), string(host)+"-"+shortHash(session)))
}

// add reports whether the note was written. Appends are atomic, so all hooks see the notes in one order.
func (j journal) add(n note) bool {
	if j == "" || os.MkdirAll(journalsFolder(), 0o700) != nil {
		return false
	}
	file, err := os.OpenFile(string(j), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return false
	}
	_, err = fmt.Fprintln(file, n.key, int(n.from), int(n.rank), n.at.UnixNano(), n.project)
	return file.Close() == nil && err == nil
}

// last returns the notes at the end of the journal, oldest first.
func (j journal) last() []note {
	const tailBytes = 32 << 10
	return parseNotes(j.read(tailBytes), "")
}

// of returns all the notes with a key, oldest first. Hooks that count them must all count from the start.
func (j journal) of(key string) []note { return parseNotes(j.read(1<<62), key) }

func (j journal) read(limit int64) string {
	file, err := os.Open(string(j))
	if err != nil {
		return ""
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return ""
	}
	data := make([]byte, min(limit, info.Size()))
	n, _ := file.ReadAt(data, info.Size()-int64(len(data)))
	return string(data[:n])
}

func parseNotes(text, key string) (notes []note) {
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, key) || !strings.HasSuffix(line, "\n") {
			continue
		}
		if fields := strings.Fields(line); len(fields) == 5 {
			from, _ := strconv.Atoi(fields[1])
			rank, _ := strconv.Atoi(fields[2])
			at, _ := strconv.ParseInt(fields[3], 10, 64)
			notes = append(notes, note{fields[0], hook.Scope(from), hook.Scope(rank), time.Unix(0, at), fields[4]})
		}
	}
	return notes
}

// pruneJournals deletes those of sessions that have long been at rest. It looks once a day.
func pruneJournals() {
	stamp := filepath.Join(journalsFolder(), "pruned")
	if info, err := os.Stat(stamp); err == nil && time.Since(info.ModTime()) < 24*time.Hour || os.WriteFile(stamp, []byte("\n"), 0o600) != nil {
		return
	}
	entries, _ := os.ReadDir(journalsFolder())
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > journalLife {
			_ = os.Remove(filepath.Join(journalsFolder(), entry.Name())) // It is tried again tomorrow.
		}
	}
}
