package docs_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"cel.dev/cel-go/cel"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
	"go.yaml.in/yaml/v3"

	"github.com/charter-governance/charter/store/storetest"
)

type workflow struct {
	Env  map[string]string
	Jobs struct {
		Check struct {
			Steps []struct {
				ID, If, Run string
				Env         map[string]string
			}
		}
	}
}

// evaluate reads one of the workflow's expressions as CEL, which spells them alike.
func evaluate(t *testing.T, expression string, contexts object) string {
	t.Helper()
	env, err := cel.NewEnv()
	require.NoError(t, err)
	parsed, issues := env.Parse(expression)
	require.NoError(t, issues.Err())
	program, err := env.Program(parsed)
	require.NoError(t, err)
	value, _, err := program.Eval(contexts)
	require.NoError(t, err, expression)
	return fmt.Sprint(value.Value())
}

// run stands in for GitHub's runner. It returns the log, and whether the job passed.
func (w workflow) run(t *testing.T, checkout string, settings map[string]string, contexts object) (log string, passed bool) {
	t.Helper()
	temp, path := t.TempDir(), os.Getenv("PATH")
	steps := object{}
	contexts["steps"] = steps
	for _, step := range w.Jobs.Check.Steps {
		steps[step.ID] = object{"outcome": "skipped"}
		if step.Run == "" || step.If != "" && evaluate(t, step.If, contexts) != "true" {
			continue
		}
		require.NotContains(t, step.Run, "${{", "a value reaches the shell only as a variable")
		files := t.TempDir()
		env := maps.Clone(w.Env)
		maps.Copy(env, settings)
		maps.Copy(env, map[string]string{"HOME": temp, "RUNNER_TEMP": temp, "PATH": path, "GITHUB_PATH": files + "/path", "GITHUB_OUTPUT": files + "/output"})
		for name, value := range step.Env {
			env[name] = evaluate(t, strings.Trim(value, "${} "), contexts)
		}
		cmd := exec.CommandContext(t.Context(), "bash", "-eo", "pipefail", "-c", step.Run)
		cmd.Dir = checkout
		for name, value := range env {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
		out, err := cmd.CombinedOutput()
		if log += string(out); err != nil {
			return log, false
		}
		if added, err := os.ReadFile(env["GITHUB_PATH"]); err == nil {
			path = strings.TrimSpace(string(added)) + ":" + path
		}
		output, _ := os.ReadFile(env["GITHUB_OUTPUT"]) // Most steps have none.
		name, value, _ := strings.Cut(strings.TrimSpace(string(output)), "=")
		steps[step.ID] = object{"outcome": "success", "outputs": object{name: value}}
	}
	return log, true
}

// pullRequest stands in for GitHub's API. Its first comment is a person's, who copied the workflow's marker.
type pullRequest struct {
	mu       sync.Mutex
	comments []object
}

func (p *pullRequest) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var comment struct{ Body string }
	body, _ := io.ReadAll(r.Body) // A part is no JSON.
	fits := json.Unmarshal(body, &comment) == nil && utf8.RuneCountInString(comment.Body) <= 65536
	switch call := r.Method + " " + strings.TrimPrefix(r.URL.Path, "/repos/team/rules/issues/"); {
	case r.Header.Get("Authorization") != "Bearer job-token":
		w.WriteHeader(http.StatusUnauthorized)
	case call == "GET 7/comments":
		_ = json.NewEncoder(w).Encode(p.comments)
	case call == "POST 7/comments" && fits:
		p.comments = append(p.comments, object{"id": len(p.comments) + 1, "user": object{"login": "github-actions[bot]"}, "body": comment.Body})
	case call == "PATCH comments/2" && fits:
		p.comments[1]["body"] = comment.Body
	default:
		w.WriteHeader(http.StatusUnprocessableEntity)
	}
}

func (p *pullRequest) posted() (bodies []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, comment := range p.comments[1:] {
		bodies = append(bodies, comment["body"].(string))
	}
	return bodies
}

func TestTheWorkflowExamplePostsADryRun(t *testing.T) {
	t.Parallel()
	source, err := os.ReadFile("examples/governance-workflow.yaml")
	require.NoError(t, err)
	needProgramsOf(t, string(source))
	var w workflow
	require.NoError(t, yaml.Unmarshal(source, &w))

	bin, home := programs(t), t.TempDir()
	env := []string{"HOME=" + home, "PATH=" + bin + ":" + os.Getenv("PATH"), "CHARTER_DATABASE_URL=" + storetest.URL(t), "BIN=" + bin}
	serve(t, bin, "", env)
	follow(t, home, env, `charter init governance
printf '{"session_id":"1","cwd":"%s","hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{"command":"make deploy"}}' "$PWD" | charter hook claude
charter principal create pull-requests --role auditor --all-fleets
charter token create pull-requests > ~/token
(cd "$BIN" && tar -chf - charter) | gzip -1 > ~/archive
`)
	saved := func(name string) string {
		content, err := os.ReadFile(filepath.Join(home, name))
		require.NoError(t, err)
		return string(content)
	}
	pr := &pullRequest{comments: []object{{"id": 1, "user": object{"login": "member-1"}, "body": "<!-- charter: default -->"}}}
	mux := http.NewServeMux()
	mux.Handle("/", pr)
	mux.HandleFunc("/archive", func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, filepath.Join(home, "archive")) })
	github := httptest.NewServer(mux)
	defer github.Close()

	checkout, token := filepath.Join(home, "project"), strings.TrimSpace(saved("token"))
	settings := map[string]string{
		"CHARTER_ADDR": strings.TrimSpace(saved(".local/share/charter/addr")), "GITHUB_API_URL": github.URL, "GITHUB_REPOSITORY": "team/rules",
		"ARCHIVE_URL": github.URL + "/archive", "ARCHIVE_SHA256": fmt.Sprintf("%x", sha256.Sum256([]byte(saved("archive")))),
	}
	// With no secrets, a step that asks for one fails the test.
	open := func(from string, private bool, secrets object) (string, bool) {
		return w.run(t, checkout, settings, object{"secrets": secrets, "github": object{
			"repository": "team/rules", "actor": "member-1", "token": "job-token",
			"event": object{
				"repository":   object{"private": private},
				"pull_request": object{"number": 7, "head": object{"sha": "abc123", "repo": object{"full_name": from}}},
			},
		}})
	}
	write := func(name, content string) {
		require.NoError(t, os.WriteFile(filepath.Join(checkout, "governance", name), []byte(content), 0o600))
	}
	const marks = "```\n</code></pre><img src=x>\r@team [link](x) $(echo run) \"é\" \\\n"
	write("rules/no-deploy.md", "---\ndescription: No deploys\nenforce:\n  - command: {program: make, args: deploy}\n---\n"+marks)

	for from, private := range map[string]bool{"stranger/rules": true, "team/rules": false} {
		log, passed := open(from, private, object{})
		require.True(t, passed, log)
		assert.Regexp(t, `(?s)^::stop-commands::\w{32}\n.*no-deploy.*\n::\w{32}::\n$`, log)
		assert.Empty(t, pr.posted())
	}

	commented := func(token string, wantPassed bool) string {
		t.Helper()
		log, passed := open("team/rules", true, object{"CHARTER_TOKEN": token})
		require.Equal(t, wantPassed, passed, log)
		require.Len(t, pr.posted(), 1, "one comment is kept up to date\n%s", log)
		body := pr.posted()[0]
		assert.NotContains(t, log+body, token)
		var blocks []ast.NodeKind
		for node := goldmark.New().Parser().Parse(text.NewReader([]byte(body))).FirstChild(); node != nil; node = node.NextSibling() {
			blocks = append(blocks, node.Kind())
		}
		assert.Equal(t, []ast.NodeKind{ast.KindHTMLBlock, ast.KindParagraph, ast.KindCodeBlock}, blocks, "the output is one block of text")
		assert.NotContains(t, body, "\r")
		return body
	}
	assert.Regexp(t, `(?s)abc123 says.*`+regexp.QuoteMeta(`$(echo run) "é" \`)+`.*1 would newly be stopped.*make deploy`, commented(token, true))
	write("rules/long.md", "---\ndescription: A long rule\n---\n"+strings.Repeat(strings.Repeat("é ", 400)+"\n", 90))
	assert.Regexp(t, `(?s)\[\.\.\.\].*1 would newly be stopped`, commented(token, true))
	assert.Contains(t, commented("charter_NEVERISSUED", false), "**failed**")

	write("rules/long.md", "---\nenforce: [{no_such_key: 1}]\n---\n")
	log, passed := open("team/rules", true, object{})
	assert.False(t, passed)
	assert.Contains(t, log, "no_such_key")
	settings["ARCHIVE_SHA256"] = strings.Repeat("0", 64)
	log, passed = open("team/rules", true, object{})
	assert.False(t, passed)
	assert.NotContains(t, log, "no_such_key", "an archive with another digest is not run")
}
