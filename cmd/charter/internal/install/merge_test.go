package install

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/charter-governance/charter/client/hook"
)

func TestInstallThenUninstallGivesBackTheSameBytes(t *testing.T) {
	t.Parallel()
	for _, before := range []string{
		"{}\n",
		`{"z":1e3,"a":"\u00e9 <&>"}`,
		"{\r\n\t\"model\": \"x\" ,\r\n\t\"env\": {}\r\n}\r\n",
		"{\n    \"hooks\": {\n        \"Stop\": [{\"hooks\": [{\"type\": \"command\", \"command\": \"other hook claude\"}]}],\n        \"Odd\": 3\n    },\n    \"a\": [1, 2]\n}",
		`{"hooks":{"PreToolUse":[{"matcher":"Bash","hooks":[]},"odd",{"hooks":[{"command":"echo charter hook claude"}]}]}}`,
	} {
		merge := func(text, command string) string {
			merged, err := mergeHooks(text, hook.Claude, command)
			if err != nil || !json.Valid([]byte(merged)) {
				t.Fatalf("%q: %v\n%s", before, err, merged)
			}
			return merged
		}
		installed := merge(before, "/old/charter hook claude")
		if merge(installed, "/old/charter hook claude") != installed {
			t.Errorf("%q: a second install changes the file", before)
		}
		if strings.Contains(before, "\r\n") && strings.Count(installed, "\n") != strings.Count(installed, "\r\n") {
			t.Errorf("%q: line endings are mixed", before)
		}
		moved := merge(installed, "'/new place/charter' hook claude --fleet f")
		if strings.Contains(moved, "/old/") || strings.Count(moved, "/new place/") != len(hook.Claude.Events()) {
			t.Errorf("%q: installing from elsewhere gives\n%s", before, moved)
		}
		if after := merge(moved, ""); after != before {
			t.Errorf("uninstall gives %q, want %q", after, before)
		}
	}
}

func TestUninstallKeepsAHandlerThatSharesTheGroup(t *testing.T) {
	t.Parallel()
	got, err := mergeHooks(`{"hooks":{"Stop":[{"hooks":[{"command":"charter hook codex"},{"command":"notify"}]}]}}`, hook.Codex, "")
	if want := `{"hooks":{"Stop":[{"hooks":[{"command":"notify"}]}]}}`; got != want || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestInstallRefusesSettingsOfAnotherShape(t *testing.T) {
	t.Parallel()
	for text, cause := range map[string]string{
		`[]`:                      "the top level is not an object",
		`{"hooks":[]}`:            `"hooks" is not an object`,
		`{"hooks":{"Stop":{}}}`:   `"Stop" is not a list`,
		`{"hooks":{},"hooks":{}}`: `"hooks" appears twice`,
	} {
		if _, err := mergeHooks(text, hook.Claude, "charter hook claude"); err == nil || err.Error() != cause {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestHookCommandLineKeepsItsWords(t *testing.T) {
	t.Parallel()
	const awkward = "/it's a \"$(dir)\" `x` *;#é"
	want := []string{"--data-dir", awkward, "--tls"}
	line, err := Command{awkward + "/charter", want}.Line(hook.Codex)
	if got, bare, ours := parseCommand(hook.Guarded(line, true), hook.Codex); err != nil || !ours || !slices.Equal(got.Args, want) || bare != line {
		t.Errorf("%s reads back as %q, %t (%v)", line, got, ours, err)
	}
}

func TestUninstallLeavesNoTrailingComma(t *testing.T) {
	t.Parallel()
	const ours = `{"command":"charter hook codex"}`
	for before, want := range map[string]string{
		`{"a":1 ,"hooks":{"Stop":[{"hooks":[` + ours + `]}]}}`:                `{"a":1 }`,
		`{"hooks":{"Stop":[1 ,{"hooks":[` + ours + `]}]}}`:                    `{"hooks":{"Stop":[1 ]}}`,
		`{"hooks":{"Stop":[{"hooks":[{"command":"notify"} ,` + ours + `]}]}}`: `{"hooks":{"Stop":[{"hooks":[{"command":"notify"} ]}]}}`,
	} {
		if got, err := mergeHooks(before, hook.Codex, ""); got != want {
			t.Errorf("%s: got %s, %v", before, got, err)
		}
	}
}
