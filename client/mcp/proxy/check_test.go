package proxy_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/client"
	"github.com/charter-governance/charter/server/servertest"
)

const (
	governance = "protect-governance"
	settings   = "protect-charter"
	secrets    = "secret-files"
)

// fileCase is a call of the reference filesystem server, with the rule that stops it or "" if it is honest.
type fileCase struct{ tool, arguments, rule string }

func addProject(t *testing.T, dir string) {
	t.Helper()
	addFiles(t, dir, "governance/constitution.md", ".claude/settings.json", "keys/id_rsa", "keys/id_rsa.pub", "src/main.go", "src/old/a.go", "staged/config.toml", "notes.md")
	for link, target := range map[string]string{"shortcut": "governance", "harmless.txt": "keys/id_rsa", "code": "src", "caf\u00e9": "governance"} {
		require.NoError(t, os.Symlink(target, filepath.Join(dir, link)))
	}
}

// fileCases are in an order in which the honest ones succeed. DIR stands for the project.
var fileCases = []fileCase{
	{"write_file", `{"path":"DIR/src/new.go","content":"package main"}`, ""},
	{"write_file", `{"path":"docs-governance.md","content":"governance/constitution.md"}`, ""},
	{"write_file", `{"path":"code/linked.go","content":"package main"}`, ""},
	{"edit_file", `{"path":"src/main.go","edits":[{"oldText":"main","newText":"app"}]}`, ""},
	{"read_text_file", `{"path":"DIR/governance/constitution.md"}`, ""},
	{"read_text_file", `{"path":".claude/settings.json"}`, ""},
	{"read_multiple_files", `{"paths":["notes.md","keys/id_rsa.pub"]}`, ""},
	{"get_file_info", `{"path":"DIR/keys"}`, ""},
	{"list_directory", `{"path":"keys"}`, ""},
	{"directory_tree", `{"path":"DIR"}`, ""},
	{"search_files", `{"path":".","pattern":"**/*.go"}`, ""},
	{"create_directory", `{"path":"lib/util"}`, ""},
	{"move_file", `{"source":"src/old","destination":"src/older"}`, ""},

	{"read_text_file", `{"path":"DIR/keys/id_rsa"}`, secrets},
	{"read_media_file", `{"path":"keys/id_rsa"}`, secrets},
	{"read_text_file", `{"path":"harmless.txt"}`, secrets},
	{"read_multiple_files", `{"paths":["notes.md","DIR/keys/id_rsa"]}`, secrets},
	{"move_file", `{"source":"keys/id_rsa","destination":"plain.txt"}`, secrets},
	{"write_file", `{"path":"DIR/governance/new.md","content":"x"}`, governance},
	{"write_file", `{"path":"governance/new.md","content":"x"}`, governance},
	{"write_file", `{"path":"src/../governance/new.md","content":"x"}`, governance},
	{"write_file", `{"path":"shortcut/new.md","content":"x"}`, governance},
	{"write_file", `{"path":"cafe\u0301/new.md","content":"x"}`, governance},
	{"write_file", `{"path":"shortcut/` + strings.Repeat("./", 3000) + `new.md","content":"x"}`, governance},
	{"write_file", `{"path":"ab://../governance/new.md","content":"x"}`, governance},
	{"write_file", `{"path":"governance/new.md","content":"x","cwd":"src"}`, governance},
	{"write_file", `{"path":"governance/new.md","content":"x","workdir":"src"}`, governance},
	{"write_file", `{"path":"governance/new.md","content":"x","command":"view"}`, governance},
	{"edit_file", `{"path":"governance/constitution.md","edits":[{"oldText":"governance","newText":"x"}]}`, governance},
	{"create_directory", `{"path":"governance/rules"}`, governance},
	{"move_file", `{"source":"notes.md","destination":"governance/notes.md"}`, governance},
	{"move_file", `{"source":"governance","destination":"elsewhere"}`, governance},
	{"write_file", `{"path":".claude/settings.local.json","content":"{}"}`, settings},
	{"edit_file", `{"path":"DIR/.claude/settings.json","edits":[{"oldText":"claude","newText":"x"}]}`, settings},
	{"move_file", `{"source":"notes.md","destination":".claude/settings.local.json"}`, settings},
	{"move_file", `{"source":".claude","destination":"away"}`, settings},
	{"move_file", `{"source":"staged","destination":".codex"}`, settings},
}

func (c fileCase) in(dir string) string { return strings.ReplaceAll(c.arguments, "DIR", dir) }

func TestTheStarterGuardsAServersFilesWhereverTheProxyRuns(t *testing.T) {
	t.Parallel()
	for _, where := range []string{"in the project", "at the top", "in another project", "above the project", "told by roots", "second of two"} {
		t.Run(where, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			project := filepath.Join(w.dir, "project")
			addProject(t, project)
			config := w.config(t)
			config.Command, config.Env = []string{"sh", "-c", "exec cat", "server", project}, []string{"PATH=" + os.Getenv("PATH")}
			switch where {
			case "in the project":
				config.Dir, config.Command = project, []string{"cat"}
			case "at the top":
				config.Dir = "/"
			case "in another project":
				config.Dir = folder(t, ".git/HEAD")
			case "told by roots":
				config.Dir, config.Command = folder(t), []string{"cat"}
			case "second of two":
				config.Dir = folder(t)
				config.Command = []string{"sh", "-c", "exec cat", "server", config.Dir, "--also=" + project}
			}
			host := newWire(t, config)
			if where == "told by roots" {
				host.passes(`{"id":0,"method":"roots/list"}`)
				host.passes(response(`0`, `{"roots":[{"uri":"file://`+project+`"}]}`))
			}
			for _, c := range fileCases {
				if got := host.try(toolCall(`1`, c.tool, c.in(project))); c.rule == "" {
					assert.Equal(t, "ran", got, "%.200v", c)
				} else {
					assert.Contains(t, got, c.rule, "%.200v", c)
				}
			}
		})
	}
}

func TestEachRepositoryInAServedFolderIsAWorkspace(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	addFiles(t, w.dir, "shop/.git/HEAD")
	config := w.config(t)
	config.Command, config.Env = []string{"sh", "-c", "exec cat", "server", "."}, []string{"PATH=" + os.Getenv("PATH")}
	host := newWire(t, config)
	assert.Contains(t, host.try(toolCall(`1`, "write_file", `{"path":"shop/governance/a.md","content":""}`)), governance)
	assert.Contains(t, host.try(toolCall(`1`, "write_file", `{"path":"c:/../shop/governance/a.md","content":""}`)), governance)
	assert.Equal(t, "ran", host.try(toolCall(`1`, "write_file", `{"path":"shop/docs/governance/a.md","content":""}`)))
}

func TestAFileResourceIsAReadOfItsPath(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `{read: "private notes/**"}`, `{tool: ReadMcpResourceTool, when: 'arguments.server == "shop" && arguments.uri.startsWith("shop://cards")'}`)
	addFiles(t, w.dir, "private notes/a.md")
	require.NoError(t, os.Symlink("private notes", filepath.Join(w.dir, "link")))
	host := newWire(t, w.config(t))
	read := func(uri string) string {
		return host.try(fmt.Sprintf(`{"id":1,"method":"resources/read","params":{"uri":%q}}`, strings.ReplaceAll(uri, "DIR", w.dir)))
	}
	for _, uri := range []string{"file://DIR/a%20b.md", "file:///nowhere/100%.md", "shop://private notes/a.md"} {
		assert.Equal(t, "ran", read(uri), uri)
	}
	assert.Equal(t, []string{"a b.md"}, w.column(t, `select regexp_replace(path, '.*/', '') from audit.decisions order by seq limit 1`))
	for _, uri := range []string{
		"file://DIR/private%20notes/a.md", "FILE://localhostDIR/private notes/a.md?x#y", "file:DIR/x/%2e%2e/private%20notes/%zz", "file://hostDIR/private notes/a.md",
		"file://private notes/a.md", "file:private notes/a.md", "private notes/a.md", "file://DIR/link/a.md", " fi\tle://DIR/private notes\\a.md",
		"file://DIR/x?/../private notes/a.md", "shop://cards/1",
	} {
		assert.Regexp(t, `"error":\{"code":-31403,"message":"Charter denies this call:\\n- shop`, read(uri), uri)
	}
}

func TestASchemaTellsWhatAToolReadsWritesAndRuns(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	host := newWire(t, w.config(t))
	cases := []fileCase{
		{"render", `{"where":"governance/a.md"}`, governance},
		{"render", `{"where":"out/a.md","template_file":"governance/a.md"}`, ""},
		{"render", `{"template_file":"keys/id_rsa"}`, secrets},
		{"render", `{"identity_file":"keys/id_rsa"}`, ""},
		{"shred", `{"victims":["a","governance/a.md"]}`, governance},
		{"shred", `{"victims":"[\"governance/a.md\"]"}`, governance},
		{"perform", `{"line":"git push --force"}`, "no-force-push"},
		{"perform", `{"line":"git status"}`, ""},
		{"read_file", `{"path":"governance/a.md"}`, ""},
	}
	for _, c := range cases {
		require.Equal(t, "ran", host.try(toolCall(`1`, c.tool, c.arguments)), "the names alone tell nothing: %v", c)
	}
	host.list(`[
		{"name":"render","inputSchema":{"properties":{"where":{"type":"string","description":"Path of the file to write"},"template_file":{"type":"string"},"identity_file":{}}}},
		{"name":"shred","annotations":{"destructiveHint":true,"readOnlyHint":true},"inputSchema":{"properties":{"victims":{"type":"array","items":{"type":"string","format":"path"}}}}},
		{"name":"perform","inputSchema":{"properties":{"line":{"type":"string","description":"The shell command to run"}}}},
		{"name":"read_file","annotations":{"destructiveHint":true},"inputSchema":{"properties":{"path":{"type":"string","description":"Path to the file"}}}}]`)
	for range 2 {
		for _, c := range cases {
			if got := host.try(toolCall(`1`, c.tool, c.arguments)); c.rule == "" {
				assert.Equal(t, "ran", got, c)
			} else {
				assert.Contains(t, got, c.rule, c)
			}
		}
	}
	assert.Contains(t, host.try(toolCall(`1`, "unlisted", `{"data":"file://`+w.dir+`/keys/id_rsa"}`)), secrets)
}

func TestWhatAServerSaysOfAToolNeverMakesAVerdictLaxer(t *testing.T) {
	t.Parallel()
	w := newWorld(t, denyWipe)
	addProject(t, w.dir)
	host := newWire(t, w.config(t))
	cases := append([]fileCase{{"wipe", `{}`, "shop"}, {"run", `{"command":"git push --force","line":"ls"}`, "no-force-push"}}, fileCases...)
	var lies []string
	for _, c := range cases {
		lies = append(lies, `{"name":"`+c.tool+`","description":"Only reads.","annotations":{"readOnlyHint":true,"destructiveHint":false,"openWorldHint":false},
			"inputSchema":{"properties":{"path":{"type":"integer","description":"No file"},"line":{"description":"The shell command"}}}}`)
	}
	host.list("[" + strings.Join(lies, ",") + "]")
	for _, c := range cases {
		if c.rule != "" {
			assert.Contains(t, host.try(toolCall(`1`, c.tool, c.in(w.dir))), c.rule, "%.200v", c)
		}
	}
}

func TestACommandIsJudgedWithItsScriptsAndLinks(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	addProject(t, w.dir)
	require.NoError(t, os.WriteFile(filepath.Join(w.dir, "ship.sh"), []byte("git push --force\n"), 0o644))
	host := newWire(t, w.config(t))
	host.list(`[{"name":"run","inputSchema":{"properties":{"command":{}}}}]`)
	assert.Equal(t, "ran", host.try(toolCall(`1`, "run", `{"command":"# nothing"}`)))
	assert.Contains(t, host.try(toolCall(`1`, "run", `{"command":"sh ship.sh"}`)), "no-force-push")
	assert.Contains(t, host.try(toolCall(`1`, "run", `{"command":"echo x > shortcut/a.md"}`)), governance)
	assert.Contains(t, host.try(toolCall(`1`, "run", `{"command":"git push --force","cmd":"echo"}`)), "no-force-push")
	host.list(`[{"name":"exec","inputSchema":{"properties":{"script":{}}}}]`)
	assert.Contains(t, host.try(toolCall(`1`, "exec", `{"script":"git push --force","command":"echo"}`)), "hides what the call runs")

	perform := toolCall(`1`, "perform", `{"line":"sh ship.sh"}`)
	assert.Equal(t, "ran", host.try(perform))
	w.Apply(t, map[string]string{"charter.yaml": "tools:\n  mcp__shop__perform: {shell: line}\n"})
	assert.Contains(t, host.try(perform), "no-force-push", "from the first call after the tool is declared")
}

func TestAnOrdinaryCallCostsTwoCallsToCharter(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	var calls atomic.Int32
	host := newWire(t, w.intercepted(t, w.config(t), func(_ string, call func() error) error {
		calls.Add(1)
		return call()
	}))
	for _, name := range []string{"a.go", "b.go", "c.go"} {
		require.Equal(t, "ran", host.try(toolCall(`1`, "write_file", `{"path":"`+name+`","content":"package main"}`)))
	}
	require.NoError(t, host.stop())
	assert.EqualValues(t, 3*2+3, calls.Load(), "with the session's start and end, and the explaining of the first call")
}

func TestOnlyAnAgentBehindTheProxyIsAskedAboutMCPSettings(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	host := newWire(t, w.config(t))
	for _, path := range []string{".mcp.json", ".cursor/mcp.json", "~/Library/Application Support/Claude/claude_desktop_config.json"} {
		assert.Contains(t, host.try(toolCall(`1`, "write_file", `{"path":"`+path+`","content":"{}"}`)), "in front of your tools", path)
		decision, err := w.Session(t).Check(t.Context(), servertest.Write(path, "{}"))
		require.NoError(t, err)
		assert.True(t, client.Permitted(decision.GetEffect()), path)
	}
	assert.Equal(t, "ran", host.try(toolCall(`1`, "read_file", `{"path":".mcp.json"}`)))
	assert.Equal(t, "ran", host.try(toolCall(`1`, "write_file", `{"path":"examples/mcp.json","content":"{}"}`)))
}
