package hook

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

// prepare runs a script in a folder, away from the user's own git settings.
func prepare(t *testing.T, dir, script string) {
	t.Helper()
	cmd := exec.Command("sh", "-ec", `git() { command git -c user.name=tester -c user.email=tester@example.com -c protocol.file.allow=always "$@"; }; `+script)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func TestLocate(t *testing.T) {
	t.Parallel()
	root := realPath(t.TempDir())
	prepare(t, root, `mkdir -p safe/deep other; ln -s safe in; ln -s ../other safe/out; ln -s safe/new dangling; ln -s safe/deep down; ln -s loop loop`)
	for name, want := range map[string][]string{ // the target, then the aliases
		"plain/new": {"plain/new"},
		"in/a/b":    {"safe/a/b", "in/a/b"},
		"safe/out":  {"other", "safe/out"},
		"in/out/x":  {"other/x", "in/out/x", "safe/out/x"},
		"dangling":  {"safe/new", "dangling"},
		"down/../x": {"safe/x", "x"},
		"loop":      {"loop"},
	} {
		for i := range want {
			want[i] = filepath.Join(root, want[i])
		}
		if target, aliases := Locate(root, name); !slices.Equal(append([]string{target}, aliases...), want) {
			t.Errorf("Locate(%s) = %s, %v; want %v", name, target, aliases, want)
		}
	}
}

func TestRepository(t *testing.T) {
	t.Parallel()
	root := realPath(t.TempDir())
	prepare(t, root, `for r in lib main; do git init -q $r; git -C $r commit -q --allow-empty -m first; done
		cd main; mkdir -p a/b; git submodule -q add ../lib vendor/lib; git worktree add -q trees/side`)
	for dir, want := range map[string]string{"main/a/b": "main", "main/vendor/lib": "main", "main/trees/side/new": "main/trees/side"} {
		if got, linked := repository(filepath.Join(root, dir)); got != filepath.Join(root, want) || linked != (want != "main") {
			t.Errorf("repository(%s) = %s, %t", dir, got, linked)
		}
	}
}

func TestDigestFollowsFilesAlone(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	prepare(t, root, `git init -q; echo a > a; echo 'build/' > .gitignore`)
	last := ""
	for _, step := range []struct {
		script  string
		changes bool
	}{
		{`true`, true},
		{`git add -A`, false},
		{`git commit -qm first`, false},
		{`mkdir build; echo x > build/x; touch a`, false},
		{`echo b > a`, true},
		{`git commit -qam second; git checkout -qb side`, false},
		{`echo n > "$(printf 'odd\n name')"`, true},
		{`chmod +x a`, true},
		{`ln -s nowhere link`, true},
		{`rm a; mkdir a; echo c > a/c`, true},
		{`git add -A; git commit -qm third`, false},
		{`rm a/c`, true},
		{`git commit -qam fourth`, false},
		{`echo d > a/d; git add a`, true},
		{`rm -r a; echo e > a`, true},
		{`git init -q inner; echo i > inner/i`, true},
		{`git -C inner add i; git -C inner commit -qm first; git add inner`, false},
		{`echo j > inner/i`, true},
	} {
		prepare(t, root, step.script)
		digest, err := digestTree(t.Context(), root)
		if err != nil || (digest != last) != step.changes {
			t.Fatalf("after %s: changed is %t, error %v", step.script, digest != last, err)
		}
		last = digest
	}
}

func TestDigestLeavesTheRepositoryAlone(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	prepare(t, root, `git init -q r; cd r; echo a > a; git add a; echo b > a; echo c > c; cp -R .git ../before`)
	if _, err := digestTree(t.Context(), filepath.Join(root, "r")); err != nil {
		t.Fatal(err)
	}
	prepare(t, root, `diff -r before r/.git`)
}

func TestNoDigestRatherThanAWrongOne(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	prepare(t, root, `git init -q; echo a > a; git add a`)
	late, cancel := context.WithCancel(t.Context())
	cancel()
	if digest, err := digestTree(late, root); err == nil || digest != "" {
		t.Errorf("out of time: %q, %v", digest, err)
	}
	prepare(t, root, `git update-index --assume-unchanged a`)
	if digest, err := digestTree(t.Context(), root); err == nil || digest != "" {
		t.Errorf("with a file that git overlooks: %q, %v", digest, err)
	}
}

func TestRecentPrompts(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "transcript.jsonl")
	if err := os.WriteFile(file, []byte(`{"type":"user","message":{"content":"too old"}}
{"type":"user","message":{"content":"one"}}
{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"t","content":"a file"}]}}
{"type":"event_msg","payload":{"type":"user_message","message":"two"}}
{"type":"user","message":{"content":[{"type":"text","text":"three"}]}}
{"type":"user","isCompactSummary":true,"message":{"content":"summary"}}
{"type":"user","mess`), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := recentPrompts(file); got != "three\ntwo\none" {
		t.Errorf("got %q", got)
	}
}
