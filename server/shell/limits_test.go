package shell_test

import (
	"context"
	"strings"
	"testing"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

func TestLimits(t *testing.T) {
	t.Parallel()
	repeat := strings.Repeat
	for name, command := range map[string]string{
		"size":          repeat("x", shell.MaxCommandBytes+1),
		"substitutions": repeat("$(", 100) + "x" + repeat(")", 100),
		"parentheses":   repeat("( ", 500_000),
		"wrappers":      repeat("env ", 100) + "x",
		"eval":          `x='eval "$x"'; eval "$x"`,
		"statements":    repeat("x;", shell.MaxStatements+1),
		"long sum":      "echo $((1" + repeat("+1", 650_000) + "))",
		"deep sum":      "echo $((1" + repeat("+1", shell.MaxTreeDepth) + "))",
		"deep and":      "a" + repeat(" && a", shell.MaxTreeDepth/2),
		"deep elif":     "if a; then b; " + repeat("elif a; then b; ", shell.MaxTreeDepth) + "fi",
		"deep test":     "[[ a" + repeat(" || a", shell.MaxTreeDepth) + " ]]",
		"deep unparsed": "echo $((1" + repeat("+1", shell.MaxTreeDepth) + "))\n'",
		"deep folders":  repeat("cd a; touch b;", 2000),
		"braces":        "touch" + repeat(" f{1..256}", 5000),
		"doubling":      "x=ab;" + repeat("x=$x$x;", 60),
		"arrays":        "x=(a);" + repeat(`x=("${x[@]}" "${x[@]}");`, 60),
	} {
		if e := bash(command); !e.TooLarge || e.Unparsed == "" {
			t.Errorf("%s: not refused: %q", name, e.Unparsed)
		}
	}
	for name, command := range map[string]string{
		"large heredoc": "cat > a <<EOF\n" + repeat("a (line\n", 1<<17) + "EOF",
		"nested loops":  repeat("for i in {1..200}; do ", 4) + "rm a" + repeat("; done", 4),
		"many braces":   "rm a " + repeat("{a,b}", 40),
		"long script":   "set -e\n" + repeat("rm a\n", 5000),
	} {
		if e := bash(command); e.Unparsed != "" || len(e.Writes) == 0 || e.Writes[0].Path != "a" {
			t.Errorf("%s: not followed: %q", name, e.Unparsed)
		}
	}
}

func TestStatementsBeforeASyntaxErrorCount(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"rm a\necho 'open", "rm a\nif x; then", "rm a\n)", `sh -c 'rm a
"'`} {
		if e := bash(command); e.Unparsed == "" || e.TooLarge || writes(e) != "a-" {
			t.Errorf("%q: unparsed %q, writes %q", command, e.Unparsed, writes(e))
		}
	}
}

func FuzzAnalyze(f *testing.F) {
	for _, seed := range []string{
		"git -C x push origin +a ${F:--f} && cp -rt g {a,b} $(ls) | tee -a x",
		"set -e; f() { for i in \"$@\"; do cat <<-E > ${i%.*}\n$i\nE\ndone; }; f a",
		`find . \( -name a -o -path b \) -exec sh -c 'sed -i s/a/b/w\ x {}' \; ; tar xf a -C b`,
		`python -c "p = Path('a'); open(p, 'w'); os.system('rm b')"; printf %s a | xargs -I% rm %`,
		"case $x in a) [[ $? == 0 ]];; esac; a[1]=b; export c=$((1+2)); rsync -a --delete a/ b",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, command string) {
		e := bash(command)
		verdict(e)
		end := 0
		for _, span := range e.Documents {
			if span.Start < end || span.End <= span.Start || span.End > len(command) {
				t.Fatalf("documents out of order or range: %v", e.Documents)
			}
			end = span.End
		}
		for _, target := range append(e.Writes, e.Reads...) {
			if (target.Path == "") != (target.Certainty == model.Unknown) || strings.Contains(target.Path, "\x00") || target.Invocation >= len(e.Invocations) {
				t.Fatalf("malformed target %+v", target)
			}
		}
	})
}

func BenchmarkAnalyze(b *testing.B) {
	for name, action := range map[string]model.Action{
		"push":     {Tool: model.ToolBash, Cwd: "/repo", Command: "git push origin main --force"},
		"pipeline": {Tool: model.ToolBash, Cwd: "/repo", Command: "cd api && go test ./... 2>&1 | tail -20 > /tmp/out"},
		"edit":     {Tool: model.ToolEdit, Cwd: "/repo", Path: "/repo/api/server.go"},
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				shell.Analyze(context.Background(), action, "/repo", nil)
			}
		})
	}
}
