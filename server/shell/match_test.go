package shell_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/charter-governance/charter/server/glob"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

func pattern(program, subcommand string, flags ...string) model.CommandPattern {
	return model.CommandPattern{Programs: []string{program}, Subcommands: []string{subcommand}, Flags: flags}
}

var guarded = []model.CommandPattern{
	pattern("git", "push", "--force", "-f", "--force-with-lease"),
	pattern("git", "commit", "--no-verify", "-n", "-c=core.hooksPath=*"),
	pattern("blog", "publish"),
	pattern("deploy", "app start", "--env=prod*", "-y"),
	{Programs: []string{"git"}, Subcommands: []string{"commit"}, Env: []string{"HUSKY=0"}},
	{Programs: []string{"kube*"}, Subcommands: []string{"delete"}, Args: []string{"ns"}, WithoutFlags: []string{"--dry-run"}},
}

func verdict(e model.Effects) string {
	best := shell.NoMatch
	for i := range e.Invocations {
		for p := range guarded {
			best = max(best, shell.MatchCommand(&guarded[p], &e.Invocations[i]))
		}
	}
	return [...]string{"no", "may", "yes"}[best]
}

func TestStarCrossesSlashes(t *testing.T) {
	t.Parallel()
	for pattern, want := range map[string]bool{"*main": true, "*{main,trunk}": true, "[r]*n": true, "refs/**/heads/main": true, "*{dev,trunk}": false} {
		if got := glob.MatchWord(pattern, "refs/heads/main"); got != want {
			t.Errorf("%s: got %t, want %t", pattern, got, want)
		}
	}
}

func TestMatchCommand(t *testing.T) {
	t.Parallel()
	eachCase(t, `
/usr/bin/git -C x --no-pager push origin main -uf => yes
git push origin +x => yes
hub push -f => yes
hub -C x push origin main => no
/usr/lib/git-core/git-push --force => yes
git-commit -nm wip => yes
git-push origin main => no
git push origin "+$BRANCH" => yes
git push --force-with-lease=main:abc => yes
git push --force-w => yes
git push --follow-tags -o -f origin "$BRANCH" c++ => no
git commit --no-verif => yes
git commit -anm x => yes
git commit -mn -uno -m -n -m "$MSG" -- -n => no
git commit -m "$(cat <<EOF⏎Refuse --no-verify⏎EOF⏎)" => no
git -c core.hookspath=/dev/null commit => yes
git -c alias.p='push -f' p => yes
git config alias.p 'push -f' => no
F=--no-verify; git commit $F => yes
git commit ${F:---no-verify} => may
git commit -m "${M:---no-verify}" => no
[ -n "$CI" ] && F=-n; git commit $F => may
$GIT push --force => may
${GIT:-git} push -f => may
$(which git) push -f => yes
git $VERB --force => may
$CMD; git $VERB => no
HUSKY=0 git commit => yes
env HUSKY=0 sh -c 'git commit' => yes
export HUSKY=0; git commit => yes
HUSKY=${H:-0} git commit => may
HUSKY=0; git commit => no
HUSKY=0 npm ci && git commit => no
(export HUSKY=0); git commit => no
export HUSKY=0; unset HUSKY; git commit => no
blog --verbose publish x => yes
blog --site s publish => yes
blog -- publish => yes
blog preview publish => no
deploy app start --env production => yes
deploy app --env=prod start => yes
deploy app start -vy => yes
deploy app start --env=test -- -y => no
kubectl -n x delete ns a => yes
kubectl delete ns a --dry-run=client => no
python -c "import subprocess; subprocess.run(['git', 'push', '-f'])" => yes
`, verdict)
}

func TestSubjects(t *testing.T) {
	t.Parallel()
	publish := pattern("blog", "publish")
	eachCase(t, `
blog publish ./posts/a.md /repo/posts/a.md => posts/a.md
cd posts && blog publish a.md b.md => posts/a.md posts/b.md
blog --site s publish --tag t --draft posts/a.md => posts/a.md
blog publish --draft intro => intro
blog publish "$POST" => unknown
blog publish posts/*.md => unknown
cd "$D" && blog publish a.md => unknown
blog publish => unknown
`, func(e model.Effects) string {
		subjects, known := shell.Subjects(&publish, &e.Invocations[indexOf(e, "blog")], "/repo")
		if !known {
			return "unknown"
		}
		return strings.Join(subjects, " ")
	})
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

func TestWrappingKeepsEffectsAndEchoDropsThem(t *testing.T) {
	t.Parallel()
	forms := []string{
		"true && { %; }", "{ %; } | cat", "( % )", "if x; then %; fi", "for i in 1; do %; done", "x=$( % )", "{ %; } & wait",
		"bash -c @", "sudo -E timeout 9 sh -ec @", "eval @", "echo @ | sh", "bash <<< @", "find . -exec sh -c @ \\;",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		command := `g'it' push "-f"; r\m g/a`
		for range 1 + random.IntN(4) {
			command = strings.NewReplacer("%", command, "@", quote(command)).Replace(forms[random.IntN(len(forms))])
		}
		if e := bash(command); verdict(e) != "yes" || writes(e) != "g/a-" {
			t.Fatalf("%s: match %s, writes %q %s", command, verdict(e), writes(e), e.Unparsed)
		}
		if e := bash("echo " + quote(command)); verdict(e) != "no" || writes(e) != "" {
			t.Fatalf("echo of %s: match %s, writes %q", command, verdict(e), writes(e))
		}
	}
}
