package hook

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/charter-governance/charter/server/servertest"
)

func TestGitIsAskedWhereItsRemotesAre(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.git("remote", "add", "origin", "https://bot:hunter2@A.test/r.git")
	p.allows("git fetch origin")
	const stored = "SELECT to_jsonb(e)::text FROM charter.ledger e"
	assert.NotContains(t, strings.Join(servertest.Column[string](t, p.server, stored), ""), "remotes", "no rule is about hosts")

	p.server.Apply(t, map[string]string{
		"rules/egress.md": "---\ndescription: Listed hosts\nenforce: [{host: \"*\", except: [{host: [a.test, \"remote:backup\"]}]}]\n---\nAsk first.\n",
	})
	p.allows("git fetch", "git pull origin main", "git checkout -b topic && ./build && git push origin topic", "cd src && git fetch --all")
	p.stops("`origin`, whose host is not known", "git remote rename fork origin; git fetch origin", "echo x >> .git/config; git fetch origin", "git --git-dir=/a fetch origin")
	p.stops("contacts `b.test`", "git remote set-url origin b.test:r; git fetch origin")
	all := strings.Join(servertest.Column[string](t, p.server, stored), "")
	assert.Contains(t, all, "remotes")
	assert.NotContains(t, all, "hunter2")

	p.git("remote", "add", "backup", "git@b.test:r.git")
	p.allows("git fetch origin", "git fetch backup")
	p.stops("contacts `b.test`", "git fetch")
	p.git("config", "url.https://b.test/.pushInsteadOf", "https://bot:hunter2@A.test/")
	p.stops("contacts `b.test`", "git push origin topic")
}

func TestHostOfRemote(t *testing.T) {
	t.Parallel()
	for address, want := range map[string]string{
		"https://u:p@a.test:8443/r": "a.test:8443", "git@a.test:r": "a.test", "ssh://git@[::1]/r": "[::1]", "../r": "", `C:\r`: "", "file:///r": "",
		"ext::ssh a.test": "", "ssh://a.test#@b.test/r": "", "https://secret/x@a.test/r": "", "secret:x@a.test:r": "",
	} {
		assert.Equal(t, want, hostOfRemote(address), address)
	}
}
