package hook

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
)

var geminiSettings = Settings{
	Files:           []string{geminiProjectFile},
	UserFile:        geminiUserFile,
	MachineFile:     geminiMachineFile,
	Entry:           geminiEntry,
	Comments:        true,
	Obstacle:        geminiObstacle,
	ProjectVariable: "GEMINI_PROJECT_DIR",
	InstallNote:     "Gemini CLI runs no hook in a folder that you have not trusted there.",
}

const (
	geminiProjectFile = ".gemini/settings.json"
	// geminiHookName is shown while the hook runs, in place of its command.
	geminiHookName = "charter"
)

func geminiUserFile() string { return filepath.Join(geminiHome(), "settings.json") }

func geminiMachineFile() string {
	file := "/etc/gemini-cli/settings.json"
	if runtime.GOOS == "darwin" {
		file = "/Library/Application Support/GeminiCli/settings.json"
	}
	return cmp.Or(os.Getenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH"), file)
}

func geminiEntry(event, command string) SettingsEntry {
	entry := plainEntry(geminiEvents[event], command)
	entry.Hooks[0].Name, entry.Hooks[0].Timeout = geminiHookName, float64(HostTimeout.Milliseconds())
	return entry
}

func geminiObstacle(site Site) error {
	defaults := cmp.Or(os.Getenv("GEMINI_CLI_SYSTEM_DEFAULTS_PATH"), filepath.Join(filepath.Dir(geminiMachineFile()), "system-defaults.json"))
	project := filepath.Join(site.Dir, geminiProjectFile)
	offIn, needsTrust := "", true
	for _, file := range []string{defaults, geminiUserFile(), project, geminiMachineFile()} {
		settings := site.Read(file)
		switch field[any](settings["hooksConfig"], "enabled") {
		case true:
			offIn = ""
		case false:
			offIn = file
		}
		if slices.Contains(field[[]any](settings["hooksConfig"], "disabled"), geminiHookName) {
			return fmt.Errorf("%s lists %q under hooksConfig.disabled: remove it", file, geminiHookName)
		}
		if enabled, ok := field[any](field[any](settings["security"], "folderTrust"), "enabled").(bool); ok && file != project {
			needsTrust = enabled
		}
	}
	if offIn != "" {
		return fmt.Errorf("%s sets hooksConfig.enabled to false: remove it", offIn)
	}
	switch trust := os.Getenv("GEMINI_CLI_TRUST_WORKSPACE"); {
	case trust == "false", os.Getenv("GEMINI_RESTRICTED_MODE") == "true":
		return fmt.Errorf("the environment marks %s as untrusted, where no hook runs: unset GEMINI_CLI_TRUST_WORKSPACE and GEMINI_RESTRICTED_MODE", site.Dir)
	case trust != "true" && needsTrust && !geminiTrusts(site):
		return fmt.Errorf("%s is not trusted, so no hook runs there: start `gemini` in it, and trust the folder", site.Dir)
	}
	return nil
}

// geminiTrusts follows the longest entry of the list of trusted folders that covers the site.
func geminiTrusts(site Site) (trusted bool) {
	list := cmp.Or(os.Getenv("GEMINI_CLI_TRUSTED_FOLDERS_PATH"), filepath.Join(geminiHome(), "trustedFolders.json"))
	above, longest := ancestors(realPath(site.Dir)), 0
	for name, level := range site.Read(list) {
		folder := name
		if level == "TRUST_PARENT" {
			folder = filepath.Dir(name)
		}
		if len(name) > longest && slices.Contains(above, realPath(folder)) {
			longest, trusted = len(name), level == "TRUST_FOLDER" || level == "TRUST_PARENT"
		}
	}
	return trusted
}
