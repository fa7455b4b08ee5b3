package install

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/charter-governance/charter/client/hook"
)

// Codex runs a user's or project's hook only if its config.toml holds the hook's hash, under a key
// made of the hook's file and position. `codex exec` skips any other without a word.

func codexConfigFile() string {
	return filepath.Join(filepath.Dir(hook.Codex.Settings().UserFile()), "config.toml")
}

func snakeCase(event string) string {
	return strings.ToLower(regexp.MustCompile(`(.)([A-Z])`).ReplaceAllString(event, "${1}_$2"))
}

func codexKey(file, event string, group, index int) string {
	return fmt.Sprintf("%s:%s:%d:%d", codexPath(file), snakeCase(event), group, index)
}

// codexHash is the hash that Codex 0.177 gives an entry of Charter's.
func codexHash(event string, entry hook.SettingsEntry) string {
	action := entry.Hooks[0]
	identity := map[string]any{
		"event_name": snakeCase(event),
		"hooks":      []any{map[string]any{"type": action.Type, "command": action.Command, "timeout": action.Timeout, "async": false}},
	}
	if entry.Matcher != "" {
		identity["matcher"] = entry.Matcher
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(identity) // It holds only text and numbers.
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(strings.TrimSpace(text.String()))))
}

// setCodexTrust trusts those hooks in a file that are just as Charter writes them for a command
// line, and none if that is empty. before is the file's text before this edit: other hooks that
// have moved since keep the trust that they had.
func (e *edit) setCodexTrust(ctx context.Context, file, before, line string) error {
	after, _ := e.text(file) // The caller has read it.
	oursBefore, othersBefore := codexKeys(file, before)
	_, othersAfter := codexKeys(file, after)
	change := trustChange{drop: oursBefore, moves: map[string]string{}, grants: map[string]string{}}
	for event, keys := range othersBefore {
		for i, key := range keys {
			if i < len(othersAfter[event]) && othersAfter[event][i] != key {
				change.moves[key] = othersAfter[event][i]
			}
		}
	}
	if line != "" {
		installed, _ := e.hooks(file, hook.Codex)
		hashes := codexHashes(ctx, line)
		for event, h := range installed {
			if h.Intact && h.Text == hook.Codex.Settings().Entry(event, line).Hooks[0].Command && hashes[event] != "" {
				change.grants[codexKey(file, event, h.group, h.index)] = hashes[event]
			}
		}
		if before == after { // What the person has said of hooks that are not this line's stands.
			change.drop = nil
		}
	} else if strings.TrimSpace(before) == "" {
		// The file may have been cleaned away, and its trust left behind.
		for _, event := range hook.Codex.Events() {
			change.drop = append(change.drop, codexKey(file, event, 0, 0))
		}
	}
	return e.changeTrust(codexConfigFile(), change)
}

// codexKeys returns the keys of Charter's hooks in a file, and those of the others in order, by event.
func codexKeys(file, text string) (ours []string, others map[string][]string) {
	others = map[string][]string{}
	all := entriesOf([]byte(text))
	for _, event := range slices.Sorted(maps.Keys(all)) {
		for group, raw := range all[event] {
			var entry struct{ Hooks []struct{ Command string } }
			_ = json.Unmarshal(raw, &entry) // An entry of another shape has no hooks.
			for index, action := range entry.Hooks {
				key := codexKey(file, event, group, index)
				if _, _, isOurs := parseCommand(action.Command, hook.Codex); isOurs {
					ours = append(ours, key)
				} else {
					others[event] = append(others[event], key)
				}
			}
		}
	}
	return ours, others
}

// codexHashes returns the hash of each event's entry. Codex itself has the last word, if it is on PATH.
func codexHashes(ctx context.Context, line string) map[string]string {
	hashes, entries := map[string]string{}, map[string][]hook.SettingsEntry{}
	for _, event := range hook.Codex.Events() {
		entry := hook.Codex.Settings().Entry(event, line)
		hashes[event], entries[event] = codexHash(event, entry), []hook.SettingsEntry{entry}
	}
	for _, listed := range askCodexAbout(ctx, entries) {
		for event := range hashes {
			if listed.Source == "user" && strings.EqualFold(listed.EventName, event) {
				hashes[event] = listed.CurrentHash
			}
		}
	}
	return hashes
}

// codexPath spells a file as Codex does, which resolves the links in CODEX_HOME and no others.
func codexPath(file string) string {
	if home := os.Getenv("CODEX_HOME"); home != "" && file == hook.Codex.Settings().UserFile() {
		home, _ = filepath.Abs(home)
		return filepath.Join(hook.RealPath("", home), filepath.Base(file))
	}
	return file
}
