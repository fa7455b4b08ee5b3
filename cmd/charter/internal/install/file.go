package install

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/charter-governance/charter/client/hook"
)

// Hooks are Charter's hooks in one settings file, by event.
type Hooks map[string]Hook

// Hook is one event's hook.
type Hook struct {
	Command
	// Text is the whole shell command that the host runs, for the tools that Matcher selects.
	Text, Matcher string
	// Intact is set if the entry is just as this version writes it.
	Intact bool
	// group and index are the hook's place in the event's list of entries, and in its entry.
	group, index int
	timeout      float64
	// limit is a key of the hook's that has the host skip it at times, or not wait for it.
	limit string
}

// Read returns Charter's hooks in a settings file.
func Read(file string, host hook.Host) (Hooks, error) {
	return new(edit).hooks(file, host)
}

func (e *edit) hooks(file string, host hook.Host) (Hooks, error) {
	text, err := e.text(file)
	if err != nil {
		return nil, err
	}
	if host.Settings().Whole != nil {
		return hooksOfWholeFile(text, host), nil
	}
	data, err := standardJSON(text, host)
	if err != nil {
		return nil, fmt.Errorf("%s:%w", file, err)
	}
	installed := Hooks{}
	for event, entries := range entriesOf(data) {
		for group, raw := range entries {
			var entry struct {
				Matcher string
				Hooks   []map[string]any
			}
			_ = json.Unmarshal(raw, &entry) // It skips values of another shape, which are not ours.
			for index, action := range entry.Hooks {
				h := Hook{Matcher: entry.Matcher, group: group, index: index}
				h.Text, _ = action["command"].(string)
				command, line, ours := parseCommand(h.Text, host)
				if !ours {
					continue
				}
				h.Command, h.Intact = command, sameJSON(raw, host.Settings().Entry(event, line))
				h.timeout, _ = action["timeout"].(float64)
				for _, key := range []string{"async", "asyncRewake", "if", "once"} {
					if value := action[key]; value != nil && value != false {
						h.limit = key
					}
				}
				installed[event] = h
			}
		}
	}
	return installed, nil
}

// entriesOf returns everyone's entries in a settings file, by event.
func entriesOf(data []byte) map[string][]json.RawMessage {
	var settings struct{ Hooks map[string][]json.RawMessage }
	_ = json.Unmarshal(data, &settings) // It skips values of another shape.
	return settings.Hooks
}

// standardJSON returns a settings file's text as JSON, or an error that starts with a line number. A blank file is an empty object.
func standardJSON(text string, host hook.Host) ([]byte, error) {
	data := []byte(text)
	if strings.TrimSpace(text) == "" {
		return []byte("{}"), nil
	}
	if host.Settings().Comments {
		if standard, err := hujson.Standardize(slices.Clone(data)); err == nil {
			return standard, nil
		}
	}
	if bad, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage))); ok {
		return nil, fmt.Errorf("%d: not valid JSON, which has no comments or trailing commas: %w", 1+strings.Count(text[:bad.Offset], "\n"), bad)
	}
	return data, nil
}

// hooksOfWholeFile finds the command among the strings of a file that Charter wrote whole.
func hooksOfWholeFile(text string, host hook.Host) Hooks {
	for _, literal := range regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"`).FindAllString(text, -1) {
		var value string
		_ = json.Unmarshal([]byte(literal), &value) // One that is not JSON is not the command.
		if command, line, ours := parseCommand(value, host); ours {
			installed := Hooks{}
			intact := strings.ReplaceAll(text, "\r\n", "\n") == host.Settings().Whole(line)
			for _, event := range host.Events() {
				installed[event] = Hook{Command: command, Text: line, Intact: intact}
			}
			return installed
		}
	}
	return nil
}

// command returns the command of the hook that judges calls, or failing that of any.
func (installed Hooks) command(host hook.Host) Command {
	for _, event := range append([]string{host.ToolEvent()}, host.Events()...) {
		if h, found := installed[event]; found {
			return h.Command
		}
	}
	return Command{}
}

// setHooks makes Charter's hooks in a settings file run a command line, or removes them if that is empty.
func (e *edit) setHooks(file string, host hook.Host, line string) error {
	installed, err := e.hooks(file, host)
	if err != nil || line == "" && len(installed) == 0 {
		return err
	}
	before, _ := e.text(file) // It has just been read.
	if whole := host.Settings().Whole; whole != nil {
		switch {
		case len(installed) == 0 && strings.TrimSpace(before) != "":
			return fmt.Errorf("%s is not Charter's, and was not changed: move it away", file)
		case line == "":
			e.remove(file)
		default:
			e.write(file, whole(line))
		}
		return nil
	}
	if strings.TrimSpace(before) == "" {
		before = "{}\n"
	}
	after, err := mergeHooks(before, host, line)
	if err != nil {
		return fmt.Errorf("%s: %w; it was not changed", file, err)
	}
	without, _ := mergeHooks(after, host, "") // Taking hooks out of what was just merged cannot fail.
	if strings.TrimSpace(without) == "{}" {
		without = ""
	}
	switch {
	case line == "":
		e.restore(file, without)
		e.remove(originalOf(file))
	case len(installed) == 0:
		e.keepOriginal(file, without)
		fallthrough
	default:
		e.write(file, after)
	}
	return nil
}
