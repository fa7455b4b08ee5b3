package hook

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// headLines is how far into a file its first known line may stand.
const headLines = 200

// transcript is one file, as its first lines describe it.
type transcript struct {
	path   string
	size   int64
	format *historyFormat
	start  time.Time
	// id names the conversation, or the subagent. parentID is that of whoever started a subagent.
	id, parentID string
	subagent     bool
}

// Conversation is a past session with its subagents.
type Conversation struct {
	Host Host
	ID   string
	// Size is the bytes of its files.
	Size  int64
	files []*transcript
}

// SkippedFile is a file or folder of a history that is not read.
type SkippedFile struct {
	Path string
	Gap  Gap
}

// History is the transcripts that were found.
type History struct {
	// Conversations are in the order in which they began, so an original comes before its forks.
	Conversations []*Conversation
	Skipped       []SkippedFile

	files []*transcript
	seen  map[string]bool
	// onFile is told of each transcript.
	onFile func()
}

// HistoryFolders returns the folders in which the hosts keep this user's transcripts.
func HistoryFolders() []string {
	var folders []string
	for _, format := range historyFormats {
		folders = append(folders, format.folders()...)
	}
	// With no home, the usual names would be taken for folders of the current one.
	return slices.DeleteFunc(folders, func(folder string) bool { return !filepath.IsAbs(folder) && os.Getenv("HOME") == "" })
}

// FindHistory finds the transcripts among files and folders or, with none given, in [HistoryFolders].
// A file that is named must be a transcript. It calls onFile for each that it finds.
func FindHistory(paths []string, onFile func()) (*History, error) {
	h := &History{seen: map[string]bool{}, onFile: onFile}
	for _, path := range paths {
		if err := h.addNamed(path); err != nil {
			return nil, err
		}
	}
	if len(paths) == 0 {
		for _, folder := range HistoryFolders() {
			h.addFolder(folder)
		}
	}
	h.group()
	return h, nil
}

func (h *History) addNamed(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if info.IsDir() {
		h.addFolder(path)
		return nil
	}
	t, err := h.addFile(path)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if t != nil && t.format.companions != nil {
		h.addFolder(t.format.companions(path))
	}
	return nil
}

// addFolder takes a folder that does not exist for an empty one. It follows links, since a long
// history is often moved to another disk.
func (h *History) addFolder(folder string) {
	if !h.isNew(folder) {
		return
	}
	entries, err := os.ReadDir(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		h.Skipped = append(h.Skipped, SkippedFile{folder, GapFile})
	}
	for _, entry := range entries {
		path, isFolder := filepath.Join(folder, entry.Name()), entry.IsDir()
		if entry.Type()&fs.ModeSymlink != 0 {
			info, err := os.Stat(path)
			isFolder = err == nil && info.IsDir()
		}
		if isFolder {
			h.addFolder(path)
		} else if strings.HasSuffix(strings.TrimSuffix(path, ".zst"), ".jsonl") {
			if _, err := h.addFile(path); errors.Is(err, errNoTranscript) {
				h.Skipped = append(h.Skipped, SkippedFile{path, GapNoTranscript})
			} else if err != nil {
				h.Skipped = append(h.Skipped, SkippedFile{path, GapFile})
			}
		}
	}
}

func (h *History) isNew(path string) bool {
	if absolute, err := filepath.Abs(path); err == nil {
		path = realPath(absolute)
	}
	isNew := !h.seen[path]
	h.seen[path] = true
	return isNew
}

// addFile returns nil for a transcript that was added before.
func (h *History) addFile(path string) (*transcript, error) {
	t, err := identify(path)
	if err != nil || !h.isNew(path) {
		return nil, err
	}
	h.files = append(h.files, t)
	h.onFile()
	return t, nil
}

var errNoTranscript = errors.New("this is no transcript of Claude Code or Codex")

func identify(path string) (*transcript, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, errors.Unwrap(err)
	case !info.Mode().IsRegular():
		return nil, errors.New("this is not a regular file; save the transcript to one")
	case info.Size() == 0:
		return nil, fmt.Errorf("%w: it is empty", errNoTranscript)
	}
	lines, err := openLines(path, func(int) {})
	if err != nil {
		return nil, err
	}
	defer lines.close()
	t, formats := &transcript{path: path, size: info.Size()}, historyFormats
	for range headLines {
		line, err := lines.next()
		if errors.Is(err, errLongLine) {
			continue
		}
		if errors.Is(err, io.EOF) || err != nil && t.format != nil {
			break
		}
		if err != nil {
			return nil, err
		}
		for _, format := range formats {
			if known, done := format.identify(line, t); known {
				if t.format, formats = format, []*historyFormat{format}; done {
					return t, nil
				}
				break
			}
		}
	}
	if t.format == nil {
		return nil, fmt.Errorf("%w, which write one JSON entry a line", errNoTranscript)
	}
	return t, nil
}

func (t *transcript) startsAt(timestamp string) {
	if t.start.IsZero() {
		t.start, _ = time.Parse(time.RFC3339Nano, timestamp) // Not every entry has a time.
	}
}

// group puts each subagent with its parent. One whose parent is not among the files stands alone.
func (h *History) group() {
	slices.SortFunc(h.files, func(a, b *transcript) int { return cmp.Or(a.start.Compare(b.start), cmp.Compare(a.path, b.path)) })
	byID := map[string]*Conversation{}
	for _, subagents := range []bool{false, true} {
		for _, t := range h.files {
			if t.subagent != subagents {
				continue
			}
			c := byID[t.parentID]
			if c == nil || t.parentID == "" {
				c = &Conversation{Host: t.format.host, ID: cmp.Or(t.parentID, t.id)}
				h.Conversations = append(h.Conversations, c)
			}
			c.files, c.Size = append(c.files, t), c.Size+t.size
			for _, id := range []string{t.id, t.parentID} {
				byID[id] = cmp.Or(byID[id], c)
			}
		}
	}
}
