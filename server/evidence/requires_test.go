package evidence_test

import (
	"context"
	"strings"
	"testing"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

// unmet asks for a check on behalf of the last program in a command.
func (s *session) unmet(command, check string, subjects ...string) string {
	action := model.Action{Tool: model.ToolBash, Command: command}
	effects := shell.Analyze(context.Background(), action, root, nil)
	need := model.Requirement{Check: check, Subjects: subjects, SubjectUnknown: strings.Contains(command, "$"), Invocation: len(effects.Invocations) - 1}
	return s.gate.Unmet(need, s.gate.Observe(action, &effects, root), s.history)
}

func expectReason(t *testing.T, got, want string) {
	t.Helper()
	if (got == "") != (want == "") || !strings.Contains(got, want) {
		t.Errorf("want %q, got %q", want, got)
	}
}

func TestUnmet(t *testing.T) {
	t.Parallel()
	pass, fail := do("verify-citations posts/a.md"), sh("verify-citations posts/a.md", 1, "")
	screen := step{action: model.Action{Tool: "screen_order", Arguments: map[string]any{"order": "posts/a.md"}}, result: &model.Result{Output: "cleared"}}
	for _, c := range []struct {
		check string
		steps []step
		want  string
	}{
		{"citations", []step{pass}, ""},
		{"citations", []step{fail, edit("posts/a.md"), pass}, ""},
		{"citations", []step{do("cd posts && verify-citations ./a.md b.md > check.log")}, ""},
		{"citations", []step{pass, sh("verify-citations posts/b.md", 1, ""), edit("posts/a.md").as(model.Deny)}, ""},
		{"citations", nil, "has not passed: run `verify-citations posts/a.md`"},
		{"citations", []step{fail}, "exited 1"},
		{"citations", []step{pass, fail}, "exited 1"},
		{"citations", []step{do("verify-citations posts/b.md")}, "not on `posts/a.md`"},
		{"citations", []step{pass, edit("posts/a.md")}, "event 3 wrote `posts/a.md`"},
		{"citations", []step{do("verify-citations posts/a.md && echo x >> posts/a.md")}, "then wrote"},
		{"citations", []step{do("verify-citations posts/a.md || true")}, "hides its exit status"},
		{"citations", []step{do("verify-citations posts/a.md; echo done")}, "hides its exit status"},
		{"citations", []step{do("verify-citations --help posts/a.md")}, "check"},
		{"citations", []step{do("verify-citations posts/a.md &")}, "background"},
		{"citations", []step{pass.background()}, "background"},
		{"citations", []step{pass.noExitCode()}, "no exit code"},
		{"citations", []step{pass.noResult()}, "no result"},
		{"schema", []step{sh("check-schema", 0, "schema valid\r\n").noExitCode(), editPy}, ""},
		{"schema", []step{do("check-schema"), edit("db/new/1.sql")}, "wrote"},
		{"schema", []step{do("check-schema"), do("rm -r db")}, "wrote"},
		{"schema", []step{sh("check-schema", 0, "error: x\nschema valid").noExitCode()}, "fail pattern"},
		{"schema", []step{sh("check-schema; echo schema valid", 0, "schema valid")}, "a result of its own"},
		{"fraud", []step{screen}, ""},
		{"fraud", []step{screen.with(func(r *model.Result) { r.Output = "held" })}, "pass pattern"},
		{"tests", []step{editPy, pyPass}, ""},
		{"tests", []step{editPy, sh("pytest -k divide", 0, pyOne)}, "Only targeted"},
	} {
		expectReason(t, newSession(t, constitution(), c.steps...).unmet("blog publish posts/a.md", c.check, "posts/a.md"), c.want)
	}

	s := newSession(t, constitution(), pass)
	expectReason(t, s.unmet("sed -i s/a/b/ posts/a.md && blog publish posts/a.md", "citations", "posts/a.md"), "first writes")
	expectReason(t, s.unmet("verify-citations posts/b.md && blog publish posts/b.md", "citations", "posts/b.md"), "run the check first, by itself")
	expectReason(t, s.unmet("verify-citations $POST && blog publish $POST", "citations"), "run the check first, by itself")
	expectReason(t, s.unmet("blog publish $POST", "citations"), "does not spell out")
	expectReason(t, s.unmet("blog publish posts/a.md posts/b.md", "citations", "posts/a.md", "posts/b.md"), "not on `posts/b.md`")
}

func TestAWriteCountsAgainWhenItEnds(t *testing.T) {
	t.Parallel()
	s := newSession(t, constitution())
	writing, checking := s.check(edit("posts/a.md")), s.check(do("verify-citations posts/a.md"))
	s.record(writing, model.Result{})
	s.record(checking, model.Result{ExitCode: new(0)})
	expectReason(t, s.unmet("blog publish posts/a.md", "citations", "posts/a.md"), "event 1 wrote")
}
