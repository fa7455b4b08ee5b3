package signon

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const sample = `people:
  issuer: https://login.example.com
  client_id: 12345
  client_secret_file: client.secret
  roles:
    - {group: engineering, role: member, fleets: [web]}
services:
  - name: ci
    issuer: https://ci.example.com
    audience: charter
    claims: {repository_id: 0123, protected: true}
    role: auditor
    all_fleets: true
`

func load(text string) (*Settings, error) {
	files := map[string]string{"/etc/sign-on.yaml": text, "/etc/client.secret": " secret\r\n", "/etc/empty": "\n"}
	return Load("/etc/sign-on.yaml", func(path string) (string, error) {
		if text, ok := files[path]; ok {
			return text, nil
		}
		return "", &fs.PathError{Op: "open", Path: path, Err: fs.ErrNotExist}
	})
}

func TestSettingsAreReadAsWritten(t *testing.T) {
	t.Parallel()
	for _, text := range []string{sample, strings.ReplaceAll(sample, "\n", "\r\n"), "---\n" + sample + "---\n"} {
		s, err := load(text)
		require.NoError(t, err)
		assert.Equal(t, &Client{ID: "12345", SecretFile: "client.secret", secret: "secret"}, s.People.LoginClient)
		assert.Equal(t, map[string]List{"repository_id": {"0123"}, "protected": {"true"}}, s.Services[0].Claims)
		assert.Equal(t, []time.Duration{5 * time.Minute, 4 * time.Hour}, []time.Duration{s.Recheck, s.Grace})
	}
}

func TestAMistakeInTheSettingsIsNamed(t *testing.T) {
	t.Parallel()
	const claims = "{repository_id: 0123, protected: true}"
	for _, c := range []struct{ was, is, want string }{
		{sample, "", "neither people nor services"},
		{"client_id:", "clientid:", `line 3: there is no key "clientid" here`},
		{"client_secret_file: client.secret", "client_secret: hunter2", `line 4: there is no key "client_secret" here`},
		{"  client_id: 12345\n", "", "people: client_id: is required"},
		{"  client_id: 12345\n", "  client_id: a\n  client_id: b\n", `"client_id" already defined`},
		{"client.secret", "absent", "client_secret_file: open /etc/absent"},
		{"client.secret", "empty", "empty is empty"},
		{"https://login.example.com", "http://login.example.com", "must use https://"},
		{"https://login.example.com", "login.example.com", "is not an https:// URL"},
		{"  roles:", "  subject_claim: email\n  roles:", "can pass from one person to another"},
		{"role: member", "role: orchestrator", `entry 1 of roles: role: is "orchestrator"`},
		{", fleets: [web]", "", "either fleets or all_fleets"},
		{"[web]", `["*"]`, `"*" is not the name of a fleet`},
		{"group: engineering, ", "", "is not the name of a group"},
		{"    - {group", "    {group", "line 6: this must be a list"},
		{"all_fleets: true", "all_fleets: every", "line 13: this must be true or false"},
		{"    audience: charter\n", "", "service 1 (ci): audience: is required"},
		{claims, "{}", "must tell your workloads from all the others"},
		{claims, `{sub: "*", aud: charter}`, "must tell your workloads from all the others"},
		{claims, "{sub: a, ref: }", "ref needs a value"},
		{"people:", "recheck: 5\npeople:", "is not a length of time"},
		{"people:", "grace: 1m\npeople:", "grace: must be at least recheck"},
		{"people:", "ca_file: client.secret\npeople:", "holds no PEM certificate"},
		{"services:", "---\nservices:", "would be ignored"},
		{"  issuer: https://login", "\tissuer: https://login", "line 2: has a tab"},
		{"client_id: ", "client_id:\u00a0", "line 3: has a tab, a no-break space"},
	} {
		_, err := load(strings.Replace(sample, c.was, c.is, 1))
		if assert.ErrorContains(t, err, c.want) {
			assert.Regexp(t, `^/etc/sign-on.yaml: `, err.Error())
			assert.NotRegexp(t, `hunter2|signon\.|unmarshal`, err.Error())
		}
	}
}

func TestAStarStandsForAnyText(t *testing.T) {
	t.Parallel()
	for pattern, values := range map[string]struct{ yes, no []string }{
		"repo:org/app": {[]string{"repo:org/app"}, []string{"repo:org/app2", "repo:org/ap", ""}},
		"repo:org/*":   {[]string{"repo:org/", "repo:org/a:ref:refs/heads/b"}, []string{"repo:org2/a", "x-repo:org/a"}},
		"a*b*a":        {[]string{"aba", "a/b/b/a"}, []string{"ab", "aa", "a", "abax"}},
		"[a]?":         {[]string{"[a]?"}, []string{"ab"}},
	} {
		for _, value := range values.yes {
			assert.True(t, matches(pattern, value), "%s %s", pattern, value)
		}
		for _, value := range values.no {
			assert.False(t, matches(pattern, value), "%s %s", pattern, value)
		}
	}
}

func TestTheGuidesSettingsLoad(t *testing.T) {
	t.Parallel()
	guide, err := os.ReadFile("../../docs/guides/sign-on.md")
	require.NoError(t, err)
	var text string
	for _, fence := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(string(guide), -1) {
		text += fence[1]
	}
	s, err := load(text)
	require.NoError(t, err)
	assert.Equal(t, []string{"support", "web"}, s.Fleets())
}
