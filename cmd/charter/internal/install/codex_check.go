package install

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/charter-governance/charter/client/hook"
	"github.com/charter-governance/charter/server/model"
)

// codexListing is Codex's own account of the hooks that it finds from a folder.
type codexListing struct {
	Hooks    []codexHook
	Warnings []string
	Errors   []struct{ Message string }
}

type codexHook struct {
	EventName, Command, Source, CurrentHash, TrustStatus string
	Enabled                                              bool
}

func askCodex(ctx context.Context, dir string, env ...string) (codexListing, error) {
	list, _ := json.Marshal(map[string]any{"id": 2, "method": "hooks/list", "params": map[string]any{"cwds": []string{dir}}})
	var answer struct {
		ID     int
		Result struct{ Data []codexListing }
		Error  struct{ Message string }
	}
	// Plugins are off, or Codex would fetch their catalogue.
	err := ask(ctx, dir, env, []string{"codex", "app-server", "-c", "features.plugins=false"},
		[]string{`{"id":1,"method":"initialize","params":{"clientInfo":{"name":"charter","version":"1"}}}`, string(list)},
		func(value json.RawMessage) bool { return json.Unmarshal(value, &answer) == nil && answer.ID == 2 })
	if err != nil {
		return codexListing{}, err
	}
	if len(answer.Result.Data) == 0 {
		return codexListing{}, fmt.Errorf("`codex` cannot list its hooks, and may be too old to run them: %s", model.ClipLine(answer.Error.Message, 200))
	}
	return answer.Result.Data[0], nil
}

// askCodexAbout has Codex list some entries in a home of its own, so that it leaves nothing in the user's.
func askCodexAbout(ctx context.Context, entries map[string][]hook.SettingsEntry) []codexHook {
	home, err := os.MkdirTemp("", "charter-codex-")
	if err != nil {
		return nil
	}
	defer os.RemoveAll(home)
	data, _ := json.Marshal(map[string]any{"hooks": entries})
	if os.WriteFile(filepath.Join(home, "hooks.json"), data, 0o600) != nil {
		return nil
	}
	listing, _ := askCodex(ctx, home, "CODEX_HOME="+home) // Doctor reports a Codex that does not answer.
	return listing.Hooks
}

// checkCodex takes Codex's word if it is on PATH, and reads its files for the reason.
func (in Installed) checkCodex(ctx context.Context) (asked bool, err error) {
	reason := in.codexObstacle()
	listing, err := askCodex(ctx, in.Dir)
	if errors.Is(err, exec.ErrNotFound) {
		return false, reason
	} else if err != nil {
		return true, cmp.Or(reason, err)
	}
	for _, event := range hook.Codex.Events() {
		if !slices.ContainsFunc(listing.Hooks, func(h codexHook) bool {
			return strings.EqualFold(h.EventName, event) && h.Command == in.Hooks[event].Text && h.Enabled && (h.TrustStatus == "trusted" || h.TrustStatus == "managed")
		}) {
			said := listing.Warnings
			for _, failure := range listing.Errors {
				said = append(said, failure.Message)
			}
			return true, cmp.Or(reason, fmt.Errorf("the %s hook of %s is not among those that Codex would run: %s", event, in.File, cmp.Or(strings.Join(said, "; "), "see /hooks there")))
		}
	}
	return true, nil
}

func (in Installed) codexObstacle() error {
	machine := filepath.Dir(hook.Codex.Settings().MachineFile())
	userFile, projectFile, requirements := codexConfigFile(), filepath.Join(in.Root, ".codex", "config.toml"), filepath.Join(machine, "requirements.toml")
	// A later file overrides an earlier one.
	files := []string{filepath.Join(machine, "config.toml"), userFile, projectFile, filepath.Join(machine, "managed_config.toml"), requirements}
	configs, trusted, turnedOffBy := map[string]codexConfig{}, false, ""
	for _, file := range files {
		if file == projectFile && !trusted {
			continue
		}
		config, _, err := new(edit).codexConfig(file)
		if err != nil {
			return err
		}
		c := enclosingCheckout(in.Root)
		if level := cmp.Or(config.Projects[in.Root].TrustLevel, config.Projects[c.root].TrustLevel, config.Projects[c.home].TrustLevel); level != "" {
			trusted = level == "trusted"
		}
		for _, name := range []string{"codex_hooks", "hooks"} {
			if on, set := config.Features[name].(bool); set && on {
				turnedOffBy = ""
			} else if set {
				turnedOffBy = file
			}
		}
		configs[file] = config
	}
	switch data, _ := os.ReadFile(in.File); {
	case turnedOffBy != "":
		return fmt.Errorf("%s turns hooks off under [features]: remove that line", turnedOffBy)
	case !json.Valid(data):
		return fmt.Errorf("%s is not plain UTF-8, so Codex skips it: %s", in.File, in.remedy())
	case in.Scope == hook.MachineScope:
		return nil
	case configs[requirements].ManagedOnly:
		return fmt.Errorf("%s sets allow_managed_hooks_only: an administrator must run `charter install codex --machine`", requirements)
	case in.Scope == hook.ProjectScope && !trusted:
		return fmt.Errorf("%s is not a project that Codex trusts, so it skips its hooks: run `charter install codex`", in.Root)
	}
	for _, event := range hook.Codex.Events() {
		h := in.Hooks[event]
		state := configs[userFile].Hooks.State[codexKey(in.File, event, h.group, h.index)]
		written := hook.SettingsEntry{Matcher: h.Matcher, Hooks: []hook.SettingsAction{{Type: "command", Command: h.Text, Timeout: cmp.Or(h.timeout, 600)}}}
		switch {
		case state.isDisabled():
			return fmt.Errorf("the %s hook is disabled in %s: %s", event, userFile, in.remedy())
		case state.TrustedHash == "":
			return fmt.Errorf("the %s hook of %s is not trusted, so Codex skips it: %s", event, in.File, in.remedy())
		case state.TrustedHash != codexHash(event, written):
			return fmt.Errorf("the %s hook of %s has changed since it was trusted, so Codex skips it: %s", event, in.File, in.remedy())
		}
	}
	return nil
}
