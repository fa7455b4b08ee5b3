// Package install adds Charter's hooks to a host's settings, finds them there, and removes them.
package install

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2/maybe"

	"github.com/charter-governance/charter/client/hook"
	"github.com/charter-governance/charter/cmd/charter/internal/disk"
)

// Hooks are Charter's hooks in one settings file, by event.
type Hooks map[string]Hook

// Hook is a shell command that a host runs for the tools that Matcher selects.
type Hook struct{ Matcher, Command string }

// Files returns a project's files that can hold the host's hooks, the shared one first.
func Files(host hook.Host, project string) []string {
	var files []string
	for _, name := range host.Settings().Files {
		files = append(files, filepath.Join(project, filepath.FromSlash(name)))
	}
	return files
}

// Find returns the hooks of the first of a project's settings files that has any.
func Find(host hook.Host, project string) (installed Hooks, file string, err error) {
	for _, file = range Files(host, project) {
		if installed, err = Read(file, host); err != nil {
			return nil, file, err
		}
		if len(installed) > 0 {
			break
		}
	}
	return installed, file, nil
}

// Check returns why the host would not run these hooks at every event and for every tool, if it would not.
func (installed Hooks) Check(host hook.Host, project string) error {
	remedy := fmt.Sprintf("run `charter install %s`", host)
	if len(installed) == 0 {
		return fmt.Errorf("%s has no hooks of Charter's: %s", project, remedy)
	}
	for _, event := range host.Events() {
		if h, found := installed[event]; !found {
			return fmt.Errorf("%s has no hook: %s", event, remedy)
		} else if !slices.Contains([]string{"", "*", ".*"}, h.Matcher) {
			return fmt.Errorf("the %s hook sees only %q: %s", event, h.Matcher, remedy)
		}
	}
	if obstacle := host.Settings().Obstacle; obstacle != nil {
		return obstacle(hook.Site{Scope: hook.ProjectScope, Dir: project, Root: project, Read: func(file string) (members map[string]any) {
			text, _ := readSettings(file)
			_ = json.Unmarshal([]byte(text), &members) // A file that cannot be read sets nothing.
			return members
		}})
	}
	return nil
}

// readSettings returns a settings file as JSON text; one that is missing or blank is an empty object.
func readSettings(file string) (string, error) {
	text, err := disk.ReadText(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if strings.TrimSpace(text) == "" {
		return "{}\n", nil
	}
	if bad, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage))); ok {
		return "", fmt.Errorf("%s:%d: not valid JSON, which has no comments or trailing commas: %w", file, 1+strings.Count(text[:bad.Offset], "\n"), bad)
	}
	return text, nil
}

// Read returns Charter's hooks in a settings file.
func Read(file string, host hook.Host) (Hooks, error) {
	text, err := readSettings(file)
	if err != nil {
		return nil, err
	}
	var settings struct {
		Hooks map[string][]hook.SettingsEntry
	}
	_ = json.Unmarshal([]byte(text), &settings) // it skips values of another shape, which are not ours
	installed := Hooks{}
	for event, entries := range settings.Hooks {
		for _, entry := range entries {
			for _, action := range entry.Hooks {
				if _, ours := HookArguments(action.Command, host); ours {
					installed[event] = Hook{Matcher: entry.Matcher, Command: action.Command}
				}
			}
		}
	}
	return installed, nil
}

// Set makes Charter's hooks in a settings file run command, or removes them if that is empty.
func Set(file string, host hook.Host, command string) (changed bool, err error) {
	before, err := readSettings(file)
	if err != nil {
		return false, err
	}
	after, err := mergeHooks(before, host, command)
	if err != nil {
		return false, fmt.Errorf("%s: %w; it was not changed", file, err)
	}
	if after == before {
		return false, nil
	}
	if info, err := os.Lstat(file); err == nil && info.Mode().IsRegular() && strings.TrimSpace(after) == "{}" {
		err = os.Remove(file)
		_ = os.Remove(filepath.Dir(file)) // goes only if it is empty
		return true, err
	}
	return true, writeSettings(file, after)
}

// writeSettings replaces a file in one step, through any link to it, and keeps its permissions.
func writeSettings(file, text string) error {
	if target, err := filepath.EvalSymlinks(file); err == nil {
		file = target
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	return maybe.WriteFile(file, []byte(text), 0o644)
}
