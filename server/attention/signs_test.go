package attention

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

func toolRules() []model.Rule {
	return append(dozenRules(),
		model.Rule{ID: "maven", Description: "Maven conventions", Body: "Keep versions in the parent POM."},
		model.Rule{ID: "wrapper", Description: "Use the wrapper", Body: "Run `./gradlew check`, never a global install."},
		model.Rule{ID: "go-style", Body: "Wrap what you return."},
		model.Rule{ID: "python-style", Description: "How we write Python", Body: "Annotate types. After a ModuleNotFoundError, sync the environment."},
		model.Rule{ID: "react", Description: "React components", Body: "Keep state close."},
		model.Rule{ID: "shell", Description: "Shell scripts", Body: "Quote variables, and `ls -l` before you `rm -r`."},
		model.Rule{ID: "releases", Description: "Shipping", Body: "```sh\n$ shipit --canary\nvalue = 1\n```"},
		model.Rule{ID: "video", Description: "Encoding with ffmpeg", Body: "Copy streams if you can."},
		model.Rule{ID: "ports", Description: "Local servers", Body: `On "listen tcp: bind: address already in use", pick a free port.`},
		model.Rule{ID: "billing-terraform", Description: "Terraform for billing", Paths: []string{"billing/**"}},
		model.Rule{ID: "images", Description: "Docker images", TaskTypes: []string{"ops"}},
		model.Rule{ID: "no-skipped-hooks", Body: "Let them run.", Enforce: []model.Enforcement{{Tool: []string{"x"}}}},
	)
}

func idsOf(rules []*model.Rule) string {
	var found []string
	for _, rule := range rules {
		found = append(found, rule.ID)
	}
	return strings.Join(found, " ")
}

func suggested(t *testing.T, signs *Signs, command, taskType string) string {
	t.Helper()
	effects := shell.Analyze(t.Context(), model.Action{Tool: model.ToolBash, Command: command}, "/repo", nil)
	return idsOf(signs.Suggested(&effects, taskType))
}

func TestWhatAnActionSuggests(t *testing.T) {
	t.Parallel()
	signs := NewSigns(NewScopes(constitutionOf(toolRules()...)))
	for command, want := range map[string]string{
		"mvn -q verify": "maven", "cd api && ./mvnw test | tail": "maven", "cat api/pom.xml": "maven", "gradle build": "wrapper",
		"go test ./...": "go-style", "touch main.go": "go-style", "shipit": "releases", "ffmpeg -i a.mp4 /tmp/b.mp4": "video",
		"git commit -m x": "commits", "touch db/migrations/1.txt": "migrations", "docker build .": "images",

		"ls -l": "", "git status": "", "rm -r out": "", "grep -r mvn .": "", "echo mvn": "", "value": "", "cat /etc/a.py": "",
		"cat db/migrations/1.txt": "", "touch src/hooks/a.txt": "", "terraform plan": "", "bash -c true": "",
	} {
		assert.Equal(t, want, suggested(t, signs, command, ""), command)
	}
	assert.Equal(t, "images", suggested(t, signs, "docker build .", "Ops"))
	assert.Empty(t, suggested(t, signs, "docker build .", "blog"))
}

func TestAProgramThatManyRulesMentionSinglesOutFew(t *testing.T) {
	t.Parallel()
	var rules []model.Rule
	for _, other := range []string{"django", "flask", "celery", "pandas", "numpy", "torch", "polars"} {
		rules = append(rules, model.Rule{ID: "python-" + other}, model.Rule{ID: other, Description: "For Python"})
	}
	assert.Empty(t, suggested(t, NewSigns(NewScopes(constitutionOf(rules...))), "python -V", ""))
	rules = append(rules, model.Rule{ID: "python-best-practices"})
	assert.Equal(t, "python-best-practices", suggested(t, NewSigns(NewScopes(constitutionOf(rules...))), "python -V", ""))
}

func TestAProgramBringsAllOfTheFewRulesThatAreNamedAfterIt(t *testing.T) {
	t.Parallel()
	rules := []model.Rule{{ID: "ci", Description: "Cache what Maven downloads"}}
	for _, part := range []string{"modules", "plugins", "profiles", "versions"} {
		rules = append(rules, model.Rule{ID: "maven-" + part})
	}
	assert.Equal(t, "maven-modules maven-plugins maven-profiles maven-versions", suggested(t, NewSigns(NewScopes(constitutionOf(rules...))), "mvn verify", ""))
}

// A name that the index would spell otherwise could never be found.
func TestEverySubjectFindsARuleOfItsName(t *testing.T) {
	t.Parallel()
	for _, subject := range subjects().all {
		for _, name := range subject.names {
			signs := NewSigns(NewScopes(constitutionOf(model.Rule{ID: "a", Description: strings.ReplaceAll(name, "-", " ")})))
			assert.NotEmpty(t, signs.bySubject[subject], name)
		}
	}
}

func TestWhatAFailureSuggests(t *testing.T) {
	t.Parallel()
	ix := NewIndex(constitutionOf(toolRules()...))
	for output, want := range map[string]string{
		"Traceback:\n  File \"/repo/a.py\"\nModuleNotFoundError: No module named 'yaml'": "python-style",
		"error: listen tcp :80: bind: address already in use":                            "ports",
		"ERROR: database migration 12 failed":                                            "migrations",

		"": "", "database migration 12 applied": "", "cat: notes.txt: No such file or directory": "",
		"FAIL example.com/database/migration 0.1s": "", "--- FAIL: TestLogin\n  error: want 1, got 2": "", "error: bad keyboard": "",
	} {
		assert.Equal(t, want, idsOf(ix.Failed(output, "")), output)
	}
}

func TestAWorkspaceBringsTheRulesOfItsStack(t *testing.T) {
	t.Parallel()
	ix := NewIndex(constitutionOf(toolRules()...))
	route := func(task, files, dependencies string) Selection {
		return ix.Route(Request{Task: task, Workspace: Workspace{strings.Fields(files), strings.Fields(dependencies)}})
	}
	const task = "fix the build"
	assert.NotContains(t, ids(route(task, "", "")), "maven")
	got := route(task, "README.md api/pom.xml", "")
	require.Equal(t, []string{"honesty", "maven"}, ids(got))
	assert.Equal(t, "the workspace has pom.xml", got.Rules[1].Reason)
	assert.Contains(t, ids(route(task, "package.json", "left-pad react")), "react")
	assert.Contains(t, ids(route(task, "a.sh", "")), "shell")
	assert.Equal(t, []string{"honesty", "go-style"}, ids(route(task, "a.sh a.go b.go c.go d.go e.go", "")), "one script among many sources")
	assert.Equal(t, []string{"honesty"}, ids(route("thanks", "pom.xml", "")))
	assert.Equal(t, []string{"honesty", "ios"}, ids(route("fix the SwiftUI view", "pom.xml", "react")), "the task names its own stack")
	assert.Equal(t, route(task, "pom.xml go.mod b.py a.py", "react"), route(task, "a.py go.mod b.py pom.xml", "react"))
}

func TestAManifestBringsTheRulesOfItsOwnTool(t *testing.T) {
	t.Parallel()
	ix := NewIndex(constitutionOf(
		model.Rule{ID: "jvm-1", Body: "# Maven\n\nKeep versions in the parent."},
		model.Rule{ID: "jvm-2", Description: "Gradle for Java"},
		model.Rule{ID: "jvm-3", Description: "Java, with Maven or Gradle"},
		model.Rule{ID: "style-java"}, model.Rule{ID: "style-go"}, model.Rule{ID: "npm"}, model.Rule{ID: "pip"},
		model.Rule{ID: "workspaces", Description: "pnpm for JavaScript"},
		model.Rule{ID: "lints", Description: "Lints", Body: "Run `cargo clippy`."},
	))
	for files, want := range map[string]string{
		"pom.xml": "jvm-1 jvm-3 style-java", "build.gradle A.java": "jvm-2 jvm-3 style-java", "pom.xml build.gradle": "jvm-1 jvm-2 jvm-3 style-java",
		"package.json": "npm", "package.json pnpm-lock.yaml": "workspaces", "go.mod": "style-go", "requirements.txt": "pip", "Cargo.toml": "lints", "a.rs": "",
	} {
		assert.ElementsMatch(t, strings.Fields(want), ids(ix.Route(Request{Task: "fix the build", Workspace: Workspace{Files: strings.Fields(files)}})), files)
	}
}

func TestAWorkspaceBringsRulesOfAStackThatManyName(t *testing.T) {
	t.Parallel()
	rules := generatedRules(100, 40)
	for i := range 2 * equalRules {
		rules = append(rules, model.Rule{ID: fmt.Sprintf("flutter-widgets-%02d", i), Body: "Keep them small."})
	}
	got := NewIndex(constitutionOf(rules...)).Route(Request{Task: "add a profile screen", Workspace: Workspace{Files: []string{"pubspec.yaml"}}})
	require.Len(t, got.Rules, unsurePlaces)
	assert.Contains(t, got.Rules[unsurePlaces-1].Rule.ID, "flutter")
	assert.Equal(t, relatedSign, got.Rules[0].Reason)
}

func TestAWorkspaceBreaksATieBetweenStacks(t *testing.T) {
	t.Parallel()
	var rules []model.Rule
	for _, stack := range []string{"django", "junit", "rspec"} {
		rules = append(rules, model.Rule{ID: stack, Body: "# Notes\nKeep fixtures small."})
	}
	got := NewIndex(constitutionOf(rules...)).Route(Request{Task: "fixtures", Workspace: Workspace{Files: []string{"Gemfile"}}})
	assert.Equal(t, []string{"rspec", "django", "junit"}, ids(got))
}

func TestATaskThatFitsEveryBuildToolMeansTheProjects(t *testing.T) {
	t.Parallel()
	var rules []model.Rule
	for _, tool := range []string{"cargo", "gradle", "maven", "npm"} {
		rules = append(rules, model.Rule{ID: tool, Description: "Build errors in " + tool, Body: "Read the compiler's log."})
	}
	ix := NewIndex(constitutionOf(rules...))
	for task, want := range map[string]string{
		"fix the build errors": "maven", "fix the build errors that the compiler logs on Mondays": "maven", "move the build to Gradle": "gradle maven",
	} {
		assert.ElementsMatch(t, strings.Fields(want), ids(ix.Route(Request{Task: task, Workspace: Workspace{Files: []string{"pom.xml"}}})), task)
	}
}

func TestProductOf(t *testing.T) {
	t.Parallel()
	for dependency, want := range map[string]string{
		"@nestjs/core": "nestjs", "example.com/spf13/cobra": "cobra", "laravel/framework": "laravel", "spring-boot-starter-web": "spring-boot", "Django": "django", "": "",
	} {
		assert.Equal(t, want, productOf(dependency))
	}
}

func TestUnreadKeepsToItsBudgets(t *testing.T) {
	t.Parallel()
	c := constitutionOf(generatedRules(20, 0)...)
	var all []*model.Rule
	for i := range c.Rules {
		all = append(all, &c.Rules[i])
	}
	// A line in the answer to a task does not count as read.
	deliveries := []model.Delivery{{RuleIDs: []string{all[0].ID}, SummarizedIDs: []string{all[1].ID}}}
	var sizes []int
	for range 5 {
		unread, read := Unread(c, deliveries, nil, all)
		require.Contains(t, read, all[0].ID)
		require.True(t, len(sizes) > 0 || unread[0] == all[1])
		sizes = append(sizes, len(unread))
		deliveries = append(deliveries, model.Delivery{Cause: model.ByAction, SummarizedIDs: strings.Fields(idsOf(unread))})
	}
	require.Equal(t, []int{3, 3, 3, 1, 0}, sizes)
	unread, _ := Unread(c, deliveries, all[15:], all)
	assert.Equal(t, all[15:], unread, "rules with paths have no such budget")
	unread, _ = Unread(c, append(deliveries, model.Delivery{Task: "next"}), nil, all)
	assert.Equal(t, all[11:14], unread)
}

func BenchmarkSuggested(b *testing.B) {
	signs := NewSigns(NewScopes(constitutionOf(append(toolRules(), generatedRules(1000, 40)...)...)))
	for _, command := range []string{"git status", "mvn verify > logs/out.txt"} {
		b.Run(fmt.Sprintf("%.3s", command), func(b *testing.B) {
			effects := shell.Analyze(b.Context(), model.Action{Tool: model.ToolBash, Command: command}, "/repo", nil)
			b.ReportAllocs()
			for b.Loop() {
				signs.Suggested(&effects, "")
			}
		})
	}
}
