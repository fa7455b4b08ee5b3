package install

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// codexConfig is what Codex's TOML files say about hooks.
type codexConfig struct {
	Features map[string]any
	Hooks    struct{ State map[string]hookState }
	Projects map[string]struct {
		TrustLevel string `toml:"trust_level"`
	}
	ManagedOnly bool `toml:"allow_managed_hooks_only"`
}

type hookState struct {
	TrustedHash string `toml:"trusted_hash"`
	Enabled     *bool
}

func (s hookState) isDisabled() bool { return s.Enabled != nil && !*s.Enabled }

func (e *edit) codexConfig(file string) (config codexConfig, text string, err error) {
	if text, err = e.text(file); err != nil {
		return config, "", err
	}
	if err := toml.Unmarshal([]byte(text), &config); err != nil {
		if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := bad.Position()
			file = fmt.Sprintf("%s:%d", file, line)
		}
		return config, "", fmt.Errorf("%s: %w", file, err)
	}
	return config, text, nil
}

// trustChange is a change to the tables under hooks.state, by their keys.
type trustChange struct {
	drop []string
	// moves has the new key for an old one, and grants the hash for a key.
	moves, grants map[string]string
}

// changeTrust edits Codex's configuration line by line, since an encoder would lose its comments and layout.
func (e *edit) changeTrust(file string, change trustChange) error {
	config, before, err := e.codexConfig(file)
	if err != nil {
		return err
	}
	// renames has "" for a table that is to go.
	renames := map[string]string{}
	for _, key := range slices.Concat(change.drop, slices.Collect(maps.Keys(change.grants)), slices.Collect(maps.Values(change.moves))) {
		renames[key] = ""
	}
	maps.Copy(renames, change.moves)
	for key, hash := range change.grants {
		if state := config.Hooks.State[key]; state.TrustedHash == hash && !state.isDisabled() && renames[key] == "" {
			delete(renames, key)
			delete(change.grants, key)
		}
	}
	without := renameTables(before, renames)
	after := appendTables(without, change.grants)
	if after == before {
		return nil
	}
	if !differOnlyInTrust(before, after) {
		return fmt.Errorf("%s was not changed: write its hooks.state as [hooks.state.\"KEY\"] tables, as Codex does, and try again", file)
	}
	if len(change.grants) == 0 {
		e.restore(file, after)
		return nil
	}
	if without == before {
		for key := range change.grants {
			renames[key] = ""
		}
		e.keepOriginal(file, renameTables(after, renames))
	}
	e.write(file, after)
	return nil
}

func trustHeader(key string) string {
	quoted, _ := json.Marshal(key) // A JSON string is a TOML string too.
	return "hooks.state." + string(quoted)
}

// renameTables gives tables of trust new keys. One whose new key is "" goes, with the blank line before it.
func renameTables(text string, renames map[string]string) string {
	var kept []string
	dropping := false
	for line := range strings.Lines(text) {
		switch trimmed := strings.TrimSpace(line); {
		case strings.HasPrefix(trimmed, "["):
			key, renamed := renames[trustKeyOf(line)]
			if dropping = renamed && key == ""; dropping {
				if n := len(kept); n > 0 && strings.TrimSpace(kept[n-1]) == "" {
					kept = kept[:n-1]
				}
				continue
			}
			if renamed {
				line = strings.Replace(line, trimmed, "["+trustHeader(key)+"]", 1)
			}
		case dropping && trimmed != "" && trimmed[0] != '#':
			continue
		}
		kept = append(kept, line)
	}
	return strings.Join(kept, "")
}

// trustKeyOf returns the key of a line that heads a table of trust, however it is quoted.
func trustKeyOf(line string) string {
	var config codexConfig
	_ = toml.Unmarshal([]byte(line), &config) // Any other line has no key.
	for key := range config.Hooks.State {
		return key
	}
	return ""
}

func appendTables(text string, hashes map[string]string) string {
	newline := layoutOf(text).newline
	for _, key := range slices.Sorted(maps.Keys(hashes)) {
		if text != "" && !strings.HasSuffix(text, "\n") {
			text += newline
		}
		text += fmt.Sprintf("%s[%s]%[1]strusted_hash = %[3]q%[1]s", newline, trustHeader(key), hashes[key])
	}
	return text
}

// differOnlyInTrust guards the edit by lines against a file laid out in a way that it does not expect.
func differOnlyInTrust(before, after string) bool {
	var rest [2]map[string]any
	for i, text := range []string{before, after} {
		rest[i] = map[string]any{}
		if toml.Unmarshal([]byte(text), &rest[i]) != nil {
			return false
		}
		hooks, _ := rest[i]["hooks"].(map[string]any)
		if delete(hooks, "state"); len(hooks) == 0 {
			delete(rest[i], "hooks")
		}
	}
	return reflect.DeepEqual(rest[0], rest[1])
}
