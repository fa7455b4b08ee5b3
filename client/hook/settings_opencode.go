package hook

import (
	_ "embed"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

//go:embed settings_opencode.js
var openCodePlugin string

// OpenCode loads no plugin from a folder of the machine's.
var openCodeSettings = Settings{
	Files:     []string{".opencode/plugins/charter.js"},
	UserFile:  func() string { return filepath.Join(openCodeHome(), "plugins", "charter.js") },
	FindsRoot: true,
	Whole: func(command string) string {
		literal, _ := json.Marshal(command) // A string always encodes.
		return strings.NewReplacer(`"$COMMAND"`, string(literal), `"$TIMEOUT"`, strconv.FormatInt(HostTimeout.Milliseconds(), 10)).Replace(openCodePlugin)
	},
	Obstacle: func(site Site) error {
		switch {
		case isOn(os.Getenv("OPENCODE_PURE")):
			return errors.New("OPENCODE_PURE turns every plugin off: unset it")
		case site.Scope == ProjectScope && isOn(os.Getenv("OPENCODE_DISABLE_PROJECT_CONFIG")):
			return errors.New("OPENCODE_DISABLE_PROJECT_CONFIG turns the project's plugins off: unset it")
		}
		return nil
	},
}
