package hook

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

var claudeSettings = Settings{
	Files:           claudeFiles,
	UserFile:        claudeUserFile,
	MachineFile:     claudeMachineFile,
	Entry:           claudeEntry,
	Obstacle:        claudeObstacle,
	Environment:     claudeEnvironment,
	ProjectVariable: "CLAUDE_PROJECT_DIR",
}

var claudeFiles = []string{".claude/settings.json", ".claude/settings.local.json"}

func claudeUserFile() string { return filepath.Join(claudeHome(), "settings.json") }

func claudeMachineFile() string {
	if runtime.GOOS == "darwin" {
		return "/Library/Application Support/ClaudeCode/managed-settings.json"
	}
	return "/etc/claude-code/managed-settings.json"
}

// stopsCall reports whether a failed hook must block at this kind of event. At any other, that
// would drop the prompt or hold the turn.
func (kind eventKind) stopsCall() bool { return kind == beforeTool || kind == beforeSkillShell }

// plainEntry is an entry of the form that Claude Code and Codex share.
func plainEntry(kind eventKind, command string) SettingsEntry {
	entry := SettingsEntry{Hooks: []SettingsAction{{Type: "command", Command: Guarded(command, kind.stopsCall()), Timeout: HostTimeout.Seconds()}}}
	if kind.stopsCall() || kind == afterTool || kind == afterFailedTool {
		entry.Matcher = "*"
	}
	return entry
}

func claudeEntry(event, command string) SettingsEntry {
	kind := claudeProtocol.events[event]
	entry := plainEntry(kind, command)
	if kind.stopsCall() {
		entry.Hooks[0].OnFailure = "block"
	}
	return entry
}

// claudeLayers returns the settings files in force, and those of them that are managed. A later file overrides an earlier one.
func claudeLayers(site Site) (all, managed []string) {
	dropIns, _ := filepath.Glob(filepath.Join(filepath.Dir(claudeMachineFile()), "managed-settings.d", "[^.]*.json")) // The pattern is valid.
	managed = append([]string{claudeMachineFile()}, dropIns...)
	all = []string{claudeUserFile()}
	for _, name := range claudeFiles {
		all = append(all, filepath.Join(site.Root, name))
	}
	return append(all, managed...), managed
}

// lastSet returns the value of a top-level key in the last of the files that has it.
func (s Site) lastSet(files []string, key string) (value any, file string) {
	for _, file := range slices.Backward(files) {
		if value, ok := s.Read(file)[key]; ok {
			return value, file
		}
	}
	return nil, ""
}

func claudeObstacle(site Site) error {
	all, managed := claudeLayers(site)
	var switches []string
	if site.Scope == MachineScope {
		all = managed
	} else {
		switches = []string{"CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE", "CLAUDE_CODE_RESTRICTED"}
		for _, key := range []string{"allowManagedHooksOnly", "strictPluginOnlyCustomization"} {
			value, file := site.lastSet(managed, key)
			if kinds, _ := value.([]any); value == true || slices.Contains(kinds, "hooks") {
				return fmt.Errorf("%s sets %s: an administrator must run `charter install claude --machine`", file, key)
			}
		}
	}
	if value, file := site.lastSet(all, "disableAllHooks"); value == true {
		return fmt.Errorf("%s sets disableAllHooks: remove it", file)
	}
	for _, name := range switches {
		value, where := os.Getenv(name), "the environment"
		for _, variable := range claudeEnvironment(site) {
			if set, ok := strings.CutPrefix(variable, name+"="); ok && !isOn(value) {
				value, where = set, `"env" in Claude Code's settings`
			}
		}
		if isOn(value) {
			return fmt.Errorf("%s sets %s, which turns these hooks off: unset it", where, name)
		}
	}
	return nil
}

func isOn(value string) bool {
	return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(strings.TrimSpace(value)))
}

func claudeEnvironment(site Site) []string {
	var variables []string
	all, _ := claudeLayers(site)
	for _, file := range all {
		for name, value := range field[map[string]any](site.Read(file), "env") {
			variables = append(variables, fmt.Sprint(name, "=", value))
		}
	}
	return variables
}
