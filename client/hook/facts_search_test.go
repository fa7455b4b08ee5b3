package hook

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/client"
)

const secretFiles = "secret-files"

func newProjectWithSecrets(t *testing.T) *project {
	p := newProject(t)
	p.write(".gitignore", ".env\n")
	p.write(".env", "# TODO: rotate\r\nDEBUG=true # loud\r\nPORT=3000\r\nNODE_ENV=development\r\nPAYMENT_KEY=pk-0a1b2c3d4e\r\n")
	p.write(".env.example", "PAYMENT_KEY=change-me\nMAIL_PASSWORD=change-me\nSAMPLE_ONLY=change-me\n")
	p.write("api/deploy/prod.env", "MAIL_PASSWORD=horse(battery)+staple\n")
	p.write("config/credentials.json", `{"client_secret": "0a1b2c3d4e"}`)
	p.write("src/pay.js", "// TODO\nconst key = process.env.PAYMENT_KEY\n")
	return p
}

func TestASearchIsStoppedOnlyIfItWouldPrintASecret(t *testing.T) {
	t.Parallel()
	p := newProjectWithSecrets(t)
	p.stops("`.env`",
		"grep -r PAYMENT_KEY .", "grep -rn payment -i", "grep -R -e TODO -e PAYMENT . | head -20", `grep -r 'TODO\|PAYMENT' .`,
		"grep -rE 'TODO|_KEY' . 2>/dev/null | grep -v node_modules | cut -c1-200", "grep -rw PAYMENT_KEY "+p.dir, "cd src && grep -r PAYMENT ..",
		"grep -r -A1 NODE_ENV .", "grep -rv TODO .", "grep -rhoE 'pk-[0-9a-f]+' .", "grep -ro 'PAYMENT.*' .", `grep -r '\<PAYMENT_[[:upper:]]\{3\}' .`,
		"grep -r _KEY . | grep -i payment", "grep -r PAYMENT . --exclude-dir=src --exclude='*.js'", "for name in TODO PAYMENT; do grep -r $name .; done",
		"find . -type f -exec grep -H PAYMENT {} +", "find . -type f | xargs grep PAYMENT", "rg -uu PAYMENT", "rg --hidden --no-ignore -S payment", "sh -c 'grep -r PAYMENT .'",
		"grep -r PAYMENT . --exclude-dir={.git,.env,'*env'}", `grep -rn PAYMENT | grep '^\.env:5:'`, "grep -r -2 PORT .", `grep -rP 'PAYMENT_KEY=\K.*' .`,
		"find . -type f | grep -v node_modules | sort | xargs grep -n PAYMENT", "grep -rl PAYMENT . | xargs cat", "grep -rl PAYMENT . | xargs grep -n _KEY", `echo "$(grep -r PAYMENT .)"`, "grep -r PAYMENT . >found.txt",
	)
	p.stops("`api/deploy/prod.env`",
		"grep -r MAIL_ *", "rg MAIL_PASSWORD", "grep -r 'horse(battery)+' api", "grep -rF '(battery)+' .", "git status && grep -r MAIL api/deploy/",
		"grep -r MAIL . --exclude=api", "grep -r MAIL api | grep '^api/deploy/prod.env:MAIL'",
	)
	p.stops("`config/credentials.json`", "grep client_secret config/*.json", "rg client_secret")
	p.allows(
		"grep -rn TODO .", "grep -r PAYMENT src", "grep -r payment .", "grep -r SAMPLE_ONLY .", "grep -r PAYMENT *", "grep -rw PAYMENT .", "grep -rx PAYMENT_KEY .",
		"grep -r 'TODO|PAYMENT' .", "grep -rE 'horse(battery)+' .", "grep -r 'process.env.PAYMENT_KEY' .", `grep -rP '(?<=env\.)PAYMENT' .`,
		"grep -r PORT .", "grep -rn NODE_ENV .", "grep -rhoE '[A-Z]+_KEY' .",
		"grep -rl PAYMENT .", "grep -rc PAYMENT .", "grep -r PAYMENT . | wc -l", "grep -r PAYMENT . | cut -d: -f1 | sort -u", "grep -r DEBUG .",
		"grep -r MAIL api | grep -v '^api/deploy'", "grep -r -A2 PAYMENT . | grep -v .env", "grep -rl PAYMENT . | xargs wc -l",
		"grep -rl PAYMENT . | xargs grep -n const", "if grep -r PAYMENT . &>/dev/null; then ls; fi",
		"find . -type f ! -name '.env*' -exec grep PAYMENT {} +", "rg client_secret -t js", "rg client_secret -T json",
		"grep -r PAYMENT . --include='*.js'", "grep -r PAYMENT . --exclude='.env*'", "grep -r MAIL . --exclude-dir=deploy", "grep -r MAIL . --exclude-dir={api,dist}",
		`grep -r PAYMENT . | grep -v '\.env'`, `grep -rn PAYMENT . | grep '\.js:'`, "grep -r PAYMENT . | grep const",
		"find . -name '*.js' | xargs grep PAYMENT", "git ls-files | xargs grep PAYMENT", "find . -type f -not -path './api/*' -exec grep MAIL {} +",
		"rg PAYMENT", "rg --hidden PAYMENT", "rg -u PAYMENT", "rg MAIL -t js", "rg MAIL -g '!*.env'", "git grep PAYMENT", "ssh web grep -r PAYMENT .",
	)
}

func TestAHostsOwnSearchIsStoppedOnlyIfItWouldPrintASecret(t *testing.T) {
	t.Parallel()
	p := newProjectWithSecrets(t)
	type input = map[string]any
	for _, in := range []input{
		{"pattern": `MAIL_\w+`, "output_mode": "content"},
		{"pattern": "mail", "-i": true, "path": "api", "output_mode": "content"},
	} {
		assert.Contains(t, p.stopTool("Grep", in), "`api/deploy/prod.env`", in)
	}
	for _, in := range []input{
		{"pattern": "MAIL"},
		{"pattern": "MAIL", "output_mode": "count"},
		{"pattern": "\x00", "output_mode": "content"},
		{"pattern": "MAIL", "output_mode": "content", "glob": "!*.env"},
		{"pattern": "MAIL", "output_mode": "content", "glob": "*.{js,ts}"},
		{"pattern": "MAIL", "output_mode": "content", "type": "js"},
		{"pattern": "PAYMENT", "output_mode": "content"},
	} {
		assert.Empty(t, p.stopTool("Grep", in), in)
	}

	p.write(".gitignore", "")
	assert.Contains(t, p.stopTool("Grep", input{"pattern": "PAYMENT", "output_mode": "content"}), secretFiles)
}

func TestASearchPassesOverWhatGrepWouldNotPrint(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("store.p12", "\x00\x01 PAYMENT")
	p.write("node_modules/sdk/.env", "PAYMENT_KEY=pk-0a1b2c3d4e\n")
	elsewhere := filepath.Join(t.TempDir(), "values")
	require.NoError(t, os.WriteFile(elsewhere, []byte("PAYMENT_KEY=pk-0a1b2c3d4e\n"), 0o600))
	require.NoError(t, os.Symlink(elsewhere, filepath.Join(p.dir, ".env")))
	require.NoError(t, os.Symlink(".", filepath.Join(p.dir, "loop")))
	p.allows("grep -r PAYMENT .", "grep -r PAYMENT absent")
}

func TestGeminisSearchIgnoresCaseUnlessItIsToldNotTo(t *testing.T) {
	t.Parallel()
	p := newProjectWithSecrets(t)
	for input, stopped := range map[string]bool{
		`"pattern": "mail_"`: true, `"pattern": "mail_", "case_sensitive": true`: false, `"pattern": "mail_", "names_only": true`: false,
		`"pattern": "payment"`: false, `"pattern": "payment", "no_ignore": true`: true, `"pattern": "(battery)+", "fixed_strings": true`: true,
	} {
		event := fmt.Sprintf(`{"hook_event_name": "BeforeTool", "session_id": %q, "cwd": %q, "tool_name": "grep_search", "tool_input": {%s}}`, p.session, p.dir, input)
		var reply strings.Builder
		connect := func() (*client.Client, error) { return p.server.Dial(t, p.server.OrchestratorToken), nil }
		require.NoError(t, Run(t.Context(), strings.NewReader(event), &reply, Config{Host: Gemini, Connect: connect, Timeout: time.Minute}))
		assert.Equal(t, stopped, strings.Contains(reply.String(), secretFiles), "%s: %s", input, &reply)
	}
}
