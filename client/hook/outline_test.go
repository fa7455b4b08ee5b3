package hook

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
)

func TestOutlineReadsOneLevelOfARepository(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	prepare(t, root, `mkdir -p api/deep/er node_modules .cache; touch Makefile api/main.go api/deep/a.rs api/deep/er/b.rb node_modules/c.js .cache/d.py .env
		mkfifo package.json; printf 'require example.com/chi/v5 v5.0.0\n' > api/go.mod`)
	want := func(cwd string, wantFiles, wantDependencies []string) {
		t.Helper()
		if files, dependencies := Outline(root, filepath.Join(root, cwd)); !slices.Equal(files, wantFiles) || !slices.Equal(dependencies, wantDependencies) {
			t.Errorf("in %q: %v and %v", cwd, files, dependencies)
		}
	}
	want("", []string{"Makefile", "package.json"}, nil)
	prepare(t, root, `git init -q`)
	want("", []string{"Makefile", "package.json", "go.mod", "main.go"}, []string{"example.com/chi"})
	want("api/deep", []string{"a.rs", "go.mod", "main.go", "Makefile", "package.json"}, []string{"example.com/chi"})
	want("gone", []string{"Makefile", "package.json", "go.mod", "main.go"}, []string{"example.com/chi"})
}

func TestOutlineFindsTheProjectAroundASubfolder(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	prepare(t, dir, `mkdir -p plain/src/main repo/services/api/src plain/inner; touch plain/pom.xml repo/services/api/pom.xml
		git init -q repo; git init -q plain/inner`)
	for _, c := range []struct {
		root, cwd string
		found     bool
	}{{"plain/src/main", "plain/src/main", true}, {"repo", "repo/services/api/src", true}, {"plain/inner", "plain/inner", false}} {
		if files, _ := Outline(filepath.Join(dir, c.root), filepath.Join(dir, c.cwd)); slices.Contains(files, "pom.xml") != c.found {
			t.Errorf("in %s: %v", c.cwd, files)
		}
	}
}

func TestOutlineFitsARequest(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	for i := range maxOutlineNames + 50 {
		if err := os.WriteFile(filepath.Join(root, "a."+strconv.Itoa(i)), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if files, _ := Outline(root, root); len(files) != maxOutlineNames {
		t.Errorf("%d files", len(files))
	}
	if got := sendable([]string{"\xff.go", "a\x00", "", "b.go"}); !slices.Equal(got, []string{"b.go"}) {
		t.Errorf("%q", got)
	}
}

func TestOutlineNamesDependenciesAndNoAddresses(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		file, text string
		want       []string
	}{
		{"package.json", "\ufeff{\r\n" + `"dependencies": {"react": "^19"}, "devDependencies": {"@playwright/test": "https://u:secret@example.com/t.tgz"}}`, []string{"react", "@playwright/test"}},
		{"package.json", `{"dependencies": `, nil},
		{"composer.json", `{"require": {"laravel/framework": "^11"}}`, []string{"laravel/framework"}},
		{"requirements.txt", "Django>=5\r\ncelery[redis]\r\npytest\r\n# flask\r\n-i https://u:secret@example.com\r\nhttps://u:secret@example.com/a.whl\r\n", []string{"Django", "celery", "pytest"}},
		{"pyproject.toml", "[project]\nkeywords = ['web']\ndependencies = ['fastapi >=0.1', 'own @ https://u:secret@example.com']\n", []string{"fastapi", "own"}},
		{"Cargo.toml", "[package]\nname = 'a'\n[dependencies]\ntokio = {version = '1'}\n", []string{"tokio"}},
		{"go.mod", "module a\r\n\r\nrequire (\r\n\texample.com/cobra v1.0.0\r\n\texample.com/x v1.0.0 // indirect\r\n)\r\n", []string{"example.com/cobra"}},
		{"Gemfile", "source 'https://u:secret@example.com'\ngem 'rails', '~> 8'\n", []string{"rails"}},
		{"pom.xml", "<dependency><artifactId>spring-boot-starter</artifactId></dependency>", []string{"spring-boot-starter"}},
		{"build.gradle.kts", `implementation("io.ktor:ktor-server:3.0")`, []string{"ktor-server"}},
	} {
		root := t.TempDir()
		if err := os.WriteFile(filepath.Join(root, c.file), []byte(c.text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, got := Outline(root, root); !slices.Equal(got, c.want) {
			t.Errorf("%s: %q", c.file, got)
		}
	}
}

func TestOfAFailedCommandOnlyTheErrorsAreSent(t *testing.T) {
	t.Parallel()
	c := &call{Config: Config{Host: Claude}, event: &event{Name: "PostToolUseFailure", ToolName: "Bash", Error: "Exit code 1\nTOKEN=abc\nError: no luck"}}
	if got := c.failureText(c.result()); got != "Error: no luck" {
		t.Errorf("%q is sent", got)
	}
	if c.unheard = true; c.failureText(c.result()) != "" {
		t.Error("rules are asked for that the agent would not hear")
	}
}
