package hook

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

var copilotSettings = Settings{
	Files:           []string{".github/hooks/charter.json"},
	UserFile:        func() string { return filepath.Join(copilotHome(), "hooks", "charter.json") },
	MachineFile:     func() string { return copilotMachineFolder + "/policy.d/charter.json" },
	FindsRoot:       true,
	Whole:           copilotFile,
	Obstacle:        copilotObstacle,
	ProjectVariable: "COPILOT_PROJECT_DIR",
}

const copilotMachineFolder = "/etc/github-copilot"

// copilotFile returns a file of hooks. Among the machine's files, the version is required and the keys have no other spelling.
func copilotFile(command string) string {
	hooks := map[string][]any{}
	for _, event := range copilotEvents {
		hooks[event] = []any{map[string]any{
			"type": "command", "bash": Guarded(command, claudeProtocol.events[event].stopsCall()), "timeoutSec": HostTimeout.Seconds(),
		}}
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(map[string]any{"version": 1, "hooks": hooks}) // Text and numbers always encode.
	return text.String()
}

func copilotObstacle(site Site) error {
	if site.Scope == MachineScope {
		return nil
	}
	if managed := copilotMachineFolder + "/managed-settings.json"; site.Read(managed)["allowManagedHooksOnly"] == true {
		return fmt.Errorf("%s sets allowManagedHooksOnly: an administrator must run `charter install copilot --machine`", managed)
	}
	config, user := filepath.Join(copilotHome(), "config.json"), filepath.Join(copilotHome(), "settings.json")
	layers := []string{config, user}
	for _, name := range []string{".claude/settings.json", ".claude/settings.local.json", ".github/copilot/settings.json", ".github/copilot/settings.local.json"} {
		layers = append(layers, filepath.Join(site.Root, name))
	}
	for _, files := range [][]string{layers, {site.File}} {
		if value, file := site.lastSet(files, "disableAllHooks"); value == true {
			return fmt.Errorf("%s sets disableAllHooks: remove it", file)
		}
	}
	// Its items are digests whose making is not documented, so any of them may be Charter's.
	if len(field[[]any](site.Read(user), "disabledHooks")) > 0 {
		return fmt.Errorf("%s lists disabledHooks, and Charter's may be among them: empty the list", user)
	}
	trusted := slices.ContainsFunc(field[[]any](site.Read(config), "trustedFolders"), func(folder any) bool {
		name, _ := folder.(string)
		return filepath.IsAbs(name) && slices.Contains(ancestors(realPath(site.Dir)), realPath(name))
	})
	if site.Scope == ProjectScope && !trusted {
		return errors.New("the project is not trusted, so `copilot -p` skips its hooks: start `copilot` there, and have it remember the folder")
	}
	return nil
}
