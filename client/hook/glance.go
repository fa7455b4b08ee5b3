package hook

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Glimpse is what an installed hook must know of an event to tell whether it is its own to judge.
type Glimpse struct {
	// Event is the event's name, and Session the host's id for the conversation. Both may be empty if the event is broken.
	Event, Session string
	// Key is the same for each hook that the host runs for one event.
	Key string
	// Cwd is where the agent is, and Start where it started, if the host says so.
	Cwd, Start string
	// Paths are the names in a tool's input that may be files, and Command is the shell command that the tool runs.
	Paths   []string
	Command string
	// Starts is set at the start of a session, and Probe for the event of [Host.Probe].
	Starts, Probe bool
}

// Glance reads an event, and returns it again for [Run], which reports any fault in reading it.
func (h Host) Glance(stdin io.Reader, timeout time.Duration) (Glimpse, io.Reader) {
	data, err := readWithin(stdin, timeout)
	e, _ := readEvent(bytes.NewReader(data), h)
	g := Glimpse{Event: e.Name, Session: e.SessionID, Starts: h.kindOf(e.Name) == sessionStart}
	g.Probe = strings.HasPrefix(e.SessionID, probeSession) || e.SessionID == ProbeUUID
	g.Cwd, _ = filepath.Abs(e.Cwd) // It fails only if the hook's own folder is gone.
	if start := os.Getenv(h.Settings().ProjectVariable); filepath.IsAbs(start) {
		g.Start = start
	}
	g.Paths, g.Command = h.describe().namesIn(e)

	digest := sha256.New()
	_ = json.NewEncoder(digest).Encode([]any{e.Name, e.AgentID, e.ToolUseID, e.ToolName, e.ToolInput, e.Prompt, e.Source, e.CommandName, e.LastMessage}) // All of it came from JSON.
	g.Key = hex.EncodeToString(digest.Sum(nil)[:12])
	if err != nil {
		return g, failedReader{err}
	}
	return g, bytes.NewReader(data)
}

func readWithin(stdin io.Reader, timeout time.Duration) ([]byte, error) {
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = io.ReadAll(io.LimitReader(stdin, maxEventBytes+1))
		done <- err
	}()
	select {
	case err := <-done:
		return data, err
	case <-time.After(timeout):
		return nil, fmt.Errorf("it did not end within %s", timeout)
	}
}

type failedReader struct{ err error }

func (r failedReader) Read([]byte) (int, error) { return 0, r.err }

// namesIn returns the files that a tool's input may name, and its shell command.
func (d *description) namesIn(e *event) (paths []string, command string) {
	tool := d.tools[e.ToolName]
	switch tool.kind {
	case shellTool, monitorTool:
		return []string{field[string](e.ToolInput, d.workdirKey)}, field[string](e.ToolInput, tool.input)
	case fileTool, searchTool:
		return []string{field[string](e.ToolInput, tool.input)}, ""
	}
	for _, text := range textsIn(e.ToolInput) {
		if tool.kind != patchTool {
			paths = append(paths, text)
			continue
		}
		for line := range strings.Lines(text) {
			if header, name, _ := strings.Cut(strings.TrimSpace(line), ":"); slices.Contains(patchHeaders, header) {
				paths = append(paths, strings.TrimSpace(name))
			}
		}
	}
	return paths, ""
}

// textsIn returns every string in a JSON value.
func textsIn(value any) (texts []string) {
	switch value := value.(type) {
	case string:
		return []string{value}
	case []any:
		for _, item := range value {
			texts = append(texts, textsIn(item)...)
		}
	case map[string]any:
		for _, item := range value {
			texts = append(texts, textsIn(item)...)
		}
	}
	return texts
}

// RealPath returns the file that a name leads to from a folder, through ~ and links. The file need not exist.
func RealPath(dir, name string) string {
	target, _ := Locate(dir, name)
	return target
}
