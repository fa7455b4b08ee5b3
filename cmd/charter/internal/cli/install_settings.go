package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/charter-governance/charter/client/hook"
	"github.com/charter-governance/charter/server/shell"
)

// hookGroup is an entry in the list of an event's hooks, in the form that both hosts read.
type hookGroup struct {
	Matcher string        `json:"matcher,omitempty"`
	Hooks   []hookHandler `json:"hooks"`
}

type hookHandler struct {
	Type      string  `json:"type"`
	Command   string  `json:"command"`
	Timeout   float64 `json:"timeout"`
	OnFailure string  `json:"onFailure,omitempty"`
}

// groupFor returns Charter's entry for an event. Should the program be missing or crash, status 2
// denies a tool call; anywhere else it would drop the prompt or hold the turn.
func groupFor(host hook.Host, event, command string) hookGroup {
	handler := hookHandler{Type: "command", Command: command + " || exit 1", Timeout: hostTimeout.Seconds()}
	if event == "PreToolUse" {
		handler.Command, handler.OnFailure = command+" || exit 2", ifSet(host == hook.Claude, "block")
	}
	return hookGroup{Matcher: ifSet(strings.Contains(event, "ToolUse"), "*"), Hooks: []hookHandler{handler}}
}

// hookArguments returns what follows `charter hook HOST` in a shell command, if that is what it runs.
func hookArguments(command string, host hook.Host) (args []string, ours bool) {
	script, _, err := shell.Parse(context.Background(), command, shell.MaxWork)
	if err != nil || len(script.Stmts) != 1 {
		return nil, false
	}
	first := script.Stmts[0].Cmd
	if guarded, ok := first.(*syntax.BinaryCmd); ok && guarded.Op == syntax.OrStmt {
		first = guarded.X.Cmd
	}
	call, ok := first.(*syntax.CallExpr)
	if !ok {
		return nil, false
	}
	words, err := expand.Fields(&expand.Config{Env: expand.ListEnviron(os.Environ()...)}, call.Args...)
	if err != nil || len(words) < 3 || !isCharterProgram(words[0]) || words[1] != "hook" || words[2] != string(host) {
		return nil, false
	}
	return words[3:], true
}

func isCharterProgram(path string) bool { return strings.Contains(filepath.Base(path), "charter") }

func isOurHandler(raw string, host hook.Host) bool {
	var handler struct{ Command string }
	_ = json.Unmarshal([]byte(raw), &handler) // one of another shape is not ours
	_, ours := hookArguments(handler.Command, host)
	return ours
}

// readSettings returns a settings file as JSON text; one that is missing or blank is an empty object.
func readSettings(file string) (string, error) {
	data, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(data))
	if err != nil {
		return "", fmt.Errorf("%s: %w", file, err)
	}
	if strings.TrimSpace(text) == "" {
		return "{}\n", nil
	}
	if bad, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage))); ok {
		return "", fmt.Errorf("%s:%d: not valid JSON, which has no comments or trailing commas: %w", file, 1+strings.Count(text[:bad.Offset], "\n"), bad)
	}
	return text, nil
}

// installedHooks returns Charter's entries in a settings file by event, each with only its handler.
func installedHooks(file string, host hook.Host) (map[string]hookGroup, error) {
	text, err := readSettings(file)
	if err != nil {
		return nil, err
	}
	var settings struct{ Hooks map[string][]hookGroup }
	_ = json.Unmarshal([]byte(text), &settings) // it skips values of another shape, which are not ours
	installed := map[string]hookGroup{}
	for event, groups := range settings.Hooks {
		for _, group := range groups {
			for _, handler := range group.Hooks {
				if _, ours := hookArguments(handler.Command, host); ours {
					installed[event] = hookGroup{Matcher: group.Matcher, Hooks: []hookHandler{handler}}
				}
			}
		}
	}
	return installed, nil
}

// setHooks makes Charter's hooks in a settings file run command, or removes them if that is empty.
func setHooks(file string, host hook.Host, command string) (changed bool, err error) {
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

func mergeHooks(text string, host hook.Host, command string) (string, error) {
	settings, err := parseJSONContainer(text, '{', layoutOf(text))
	if err != nil {
		return "", fmt.Errorf("the top level %w", err)
	}
	err = settings.edit("hooks", '{', func(events *jsonContainer) error {
		for _, event := range slices.Concat(events.keys(), host.Events()) {
			var wanted *hookGroup
			if command != "" && slices.Contains(host.Events(), event) {
				wanted = new(groupFor(host, event, command))
			}
			err := events.edit(event, '[', func(groups *jsonContainer) error { return mergeGroup(groups, host, wanted) })
			if err != nil && wanted != nil {
				return err
			}
		}
		return nil
	})
	return settings.String(), err
}

// mergeGroup takes Charter's handlers out of an event's groups, and adds the wanted group unless it is there.
func mergeGroup(groups *jsonContainer, host hook.Host, wanted *hookGroup) error {
	var kept []jsonItem
	for _, item := range groups.items {
		if wanted != nil && sameJSON(item.value, wanted) {
			kept, wanted = append(kept, item), nil
			continue
		}
		if group, err := parseJSONContainer(item.value, '{', groups.layout); err == nil {
			emptied := false
			_ = group.edit("hooks", '[', func(handlers *jsonContainer) error { // one of another shape is left alone
				had := len(handlers.items)
				handlers.items = slices.DeleteFunc(handlers.items, func(h jsonItem) bool { return isOurHandler(h.value, host) })
				emptied = had > 0 && len(handlers.items) == 0
				return nil
			})
			if item.value = group.String(); emptied {
				continue
			}
		}
		kept = append(kept, item)
	}
	if groups.items = kept; wanted != nil {
		groups.add("", groups.format(wanted))
	}
	return nil
}

// writeSettings replaces a file in one step, through any link to it, and keeps its permissions.
func writeSettings(file, text string) error {
	mode := fs.FileMode(0o644)
	if target, err := filepath.EvalSymlinks(file); err == nil {
		info, err := os.Stat(target)
		if err != nil {
			return err
		}
		file, mode = target, info.Mode().Perm()
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(file), ".charter-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.WriteString(text)
	if err = errors.Join(err, draft.Chmod(mode), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), file)
}
