package attention

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/charter-governance/charter/server/glob"
	"github.com/charter-governance/charter/server/model"
)

func scopedRules() *model.Constitution {
	return constitutionOf(
		model.Rule{ID: "r1", Paths: []string{"api/**"}, Body: "Version it."},
		model.Rule{ID: "r2", Paths: []string{"**/*.{js,py}"}, Body: "Format it."},
		model.Rule{ID: "r3", Paths: []string{"ios/**/*.swift"}, Body: "Mind the keychain."},
		model.Rule{ID: "r4", Paths: []string{"**/Dockerfile"}, Body: "Pin it."},
	)
}

// Every task holds r3's word, so r3 is there exactly when no path rules it out.
func TestPathsOfATask(t *testing.T) {
	t.Parallel()
	ix := NewIndex(scopedRules())
	for _, c := range []struct{ task, given, want string }{
		{want: "r3"},
		{given: "api/new.py", want: "r1 r2"},
		{given: "/repo/api/x.go", want: "r1"},
		{given: `.\api\x.go`, want: "r1"},
		{given: "api", want: "r1"},
		{given: "ios/App", want: "r3"},
		{given: "README.md", want: ""},
		{given: "/repository/api/x.go", want: "r3"},
		{given: "../api/x.go", want: "r3"},
		{task: "edit `api/users.py:12`.", want: "r1 r2"},
		{task: "see [this](api/x.go#L3), **api/y.go**", want: "r1"},
		{task: "(@/repo/api/x.go)", want: "r1"},
		{task: "everything in api/", want: "r1"},
		{task: "look at api/users", want: "r1 r3"},
		{task: "edit main.py", want: "r2"},
		{task: "edit Login.swift", want: "r3"},
		{task: "edit the Dockerfile.", want: "r4"},
		{task: "edit src/next.js", want: "r2"},
		{task: "use Node.js, vue.js or React/Next.js", want: "r3"},
		{task: "see https://example.com/api/a.py and example.com/b.py", want: "r3"},
		{task: "v1.2.3, e.g. os.path and/or CI/CD, 3/4, me@example.sh", want: "r3"},
		{task: "read /etc/api/x.py, ~/y.py and GET /api/users", want: "r3"},
	} {
		r := Request{Task: "keychain " + c.task, Paths: strings.Fields(c.given), WorkspaceRoot: "/repo/"}
		require.ElementsMatch(t, strings.Fields(c.want), ids(ix.Route(r)), c)
	}
}

func TestAbsolutePathWithNoWorkspace(t *testing.T) {
	t.Parallel()
	ix := NewIndex(scopedRules())
	for given, want := range map[string]string{"/srv/shop/api/new.py": "r1 r2", `C:\shop\api\x.go`: "r1", "/srv/shop/x.go": "", "../api/x.go": ""} {
		require.ElementsMatch(t, strings.Fields(want), ids(ix.Route(Request{Paths: []string{given}})), given)
	}
}

func TestGlobsAsPeopleWriteThem(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ globs, covered, other string }{
		{"*.go", "main.go", "cmd/main.go"},
		{"/src/**/*.c", "src/a/b.c", "lib/src/b.c"},
		{"**.cs", "src/App/a.cs", "src/a.css"},
		{"src/**.ts", "src/a/b.ts", "lib/b.ts"},
		{"**/*.{ts, tsx}", "a/b.tsx", "a/b.js"},
		{`src\**\*.cs`, "src/a/b.cs", "lib/b.cs"},
		{"app/[slug]/**", "app/[slug]/page.tsx", "app/about/page.tsx"},
		{"app/[[...path]]/*.{ts,tsx}", "app/[[...path]]/page.tsx", "app/page.tsx"},
		{"src/[Mm]ain.go", "src/Main.go", "src/rain.go"},
		{"**/*.ts|!**/*.d.ts", "a/b.ts", "a/b.d.ts"},
		{"!vendor/**", "a/b.go", "vendor/b.go"},
	} {
		ix := NewIndex(constitutionOf(model.Rule{ID: "r", Paths: strings.Split(c.globs, "|"), Body: "Mind the keychain."}))
		require.Len(t, ix.Route(Request{Paths: []string{c.covered}}).Rules, 1, c)
		require.Empty(t, ix.Route(Request{Task: "keychain", Paths: []string{c.other}}).Rules, c)
	}
}

func TestRulesOverEveryFileDoNotPushOutBetterOnes(t *testing.T) {
	t.Parallel()
	rules := generatedRules(40, 10)
	for i := range rules {
		rules[i].Paths = []string{"**/*"}
	}
	got := NewIndex(constitutionOf(append(rules, dozenRules()...)...)).Route(Request{Task: "write a migration", Paths: []string{"a.txt"}})
	require.Len(t, got.Rules, defaultMaxRules)
	require.Equal(t, "migrations", got.Rules[1].Rule.ID)
}

func TestTouched(t *testing.T) {
	t.Parallel()
	scopes := NewScopes(scopedRules())
	for _, c := range []struct {
		target model.Target
		want   string
	}{
		{model.Target{Path: "api/a.py"}, "r1 r2"},
		{model.Target{Path: "web/*.js", Certainty: model.Pattern}, "r2"},
		{model.Target{Path: "ios", Recursive: true}, "r3"},
		{model.Target{Path: "ios/App", Certainty: model.WholeTree}, "r3"},
		{model.Target{Path: ".", Recursive: true}, ""},
		{model.Target{Path: "/tmp/a.py"}, ""},
		{model.Target{Path: "~/a.py"}, ""},
		{model.Target{Certainty: model.Unknown}, ""},
	} {
		var got []string
		for _, rule := range scopes.Touched(&model.Effects{Reads: []model.Target{c.target}, Writes: []model.Target{c.target}}) {
			got = append(got, rule.ID)
		}
		require.Equal(t, c.want, strings.Join(got, " "), c.target)
	}
}

func TestIndexedGlobsAgreeWithPlainMatching(t *testing.T) {
	t.Parallel()
	joined := func(segments ...string) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(segments), 1, 3), func(s []string) string { return strings.Join(s, "/") })
	}
	globs := joined("a", "b", "**", "*", "*.go", "*_test.go", "{a,b}", "*.{go,py}", "[ab]", "x.*", "{a/b,x.go}").
		Filter(func(pattern string) bool { return strings.ContainsAny(pattern, "*[") })
	rapid.Check(t, func(t *rapid.T) {
		pattern, name := globs.Draw(t, "pattern"), joined("a", "b", "x.go", "x_test.go", "x.py").Draw(t, "name")
		scopes := NewScopes(constitutionOf(model.Rule{ID: "r", Paths: []string{pattern}}))
		got := scopes.Touched(&model.Effects{Writes: []model.Target{{Path: name}}})
		require.Equal(t, glob.Match(pattern, name), len(got) == 1)
	})
}
