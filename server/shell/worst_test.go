//go:build !race

package shell_test

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// A shape is a command that grows: head, then open n times, middle, close n times, and tail.
// Each § in what repeats becomes the number of the repetition.
type shape struct{ head, open, middle, close, tail string }

func (s shape) grow(n int) string {
	const mostBytes = 8 << 20
	n = min(n, mostBytes/(1+len(s.open)+len(s.close)))
	return s.head + repeated(s.open, n) + s.middle + repeated(s.close, n) + s.tail
}

func repeated(fragment string, n int) string {
	if !strings.Contains(fragment, "§") {
		return strings.Repeat(fragment, n)
	}
	var text strings.Builder
	for i := range n {
		text.WriteString(strings.ReplaceAll(fragment, "§", fmt.Sprint(i)))
	}
	return text.String()
}

func command(text string) model.Action { return model.Action{Tool: model.ToolBash, Command: text} }

const (
	loop    = "for i in {1..256}; do "
	done    = "; done"
	toPatch = "patch -p1 <<'E'\n"
	toPy    = "python - <<'E'\n"
)

// worstShapes are those that cost most for their size, in the analysis or in what reads its result.
var worstShapes = map[string]shape{
	"sum":                  {head: "echo $((1", open: "+1", tail: "))"},
	"sum in a loop":        {head: loop + "((1", open: "+1", tail: "))" + done},
	"parentheses":          {head: "echo $((", open: "(", middle: "1", close: ")", tail: "))"},
	"and":                  {head: "a", open: "&&a"},
	"or":                   {head: "set -e; a", open: "||a&&b"},
	"pipe":                 {head: "a", open: "|a"},
	"test":                 {head: "[[ a", open: " && a", tail: " ]]"},
	"elif":                 {head: "if a; then b; ", open: "elif a; then b; ", tail: "fi"},
	"case":                 {head: "case x in ", open: "a) x=§;; ", tail: "esac"},
	"chained functions":    {open: "f§() { f1§" + strings.Repeat("&&:", 1500) + "; }; ", tail: "f1"},
	"subshells":            {open: "( ", middle: "a", close: " )"},
	"defaults":             {head: "rm ", open: "${a:-", middle: "a", close: "}"},
	"statements":           {open: "x;"},
	"unparsed":             {open: "x;", tail: "'"},
	"words":                {head: "x", open: " a"},
	"word parts":           {head: loop + "x ", open: "$a", tail: done},
	"clusters":             {head: "rm", open: " -" + strings.Repeat("abcdefgh", 8)},
	"options and files":    {head: "cp", open: " -a", close: " f§", tail: " d/"},
	"wrapped words":        {head: strings.Repeat("env ", 50) + "rm", open: " a"},
	"split string":         {head: "env -S '", open: "a ", tail: "'"},
	"long word":            {head: loop + "git push ", open: "aaaaaaaa", tail: done},
	"deeper folders":       {open: "cd a; touch b;"},
	"folder stack":         {open: "pushd /a;"},
	"deep folder":          {head: "cd ", open: "a/", middle: "; git add", close: " b"},
	"deep path":            {head: "rm -r ", open: ".env/"},
	"deep glob":            {head: "rm -r ", open: "**/*a*/"},
	"long glob":            {head: "cat ", open: "*e?"},
	"files":                {head: "rm -r .env .git/hooks ~/.ssh", open: " a/b/f§"},
	"outside files":        {head: "cat .env ~/.aws/credentials", open: " /home/u/f§"},
	"globs":                {head: "rm -r", open: " */*e§*"},
	"read globs":           {head: "grep -r x", open: " .*§*"},
	"removals":             {open: "rm -rf /etc/f§; git reset --hard; cat .env;"},
	"braces":               {head: "touch", open: " f{1..256}"},
	"brace products":       {head: "touch", open: " {a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}"},
	"commas":               {head: loop + "touch {", open: "a,", tail: "}" + done},
	"quoted braces":        {head: "rm /*'", open: "{,}", tail: "x'/a"},
	"braced globs":         {head: "rm", open: " *'{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}'"},
	"exceptions":           {head: "find . ", open: "-not -name 'a§.b' ", close: "-delete "},
	"braced exception":     {head: "find . -not -name '", open: "{,}", tail: "a.b' -delete"},
	"searches":             {head: "find", open: " a§", close: " -name b -o", tail: " -delete"},
	"extended glob":        {head: "rm @(", open: "a|", tail: ")"},
	"guesses":              {head: "x=$(echo ", open: "a§ ", middle: "; y); export x; ", close: "git $x;"},
	"variables":            {open: "v§=1;", close: "x $v0;"},
	"exports":              {open: "export v§=1;", close: "x;"},
	"appends":              {open: "x+=aaaaaaaa;"},
	"array":                {head: "a=(", open: "a§ ", middle: ");", close: "x ${a[$i]};"},
	"trims":                {head: "x=" + strings.Repeat("a", 500) + ";", open: ": ${x#*aaaaaaaaaaaaaaab};"},
	"blurs":                {open: "a && x=§;"},
	"statuses":             {head: "set -e;", open: "a; if b; then c; else d; fi; x=$(e);"},
	"saved statuses":       {head: "set -e; set -o pipefail;", open: "a|b; c || s=$?; [ $s = 0 ];"},
	"evals":                {head: "x='", open: "a;", tail: "';" + loop + `eval "$x"` + done},
	"small evals":          {open: "eval a;"},
	"copied output":        {head: "{ ", open: "echo a;", middle: "} | { ", close: "cat | cat;", tail: "}"},
	"format":               {head: "printf '", open: "%%", tail: "' > a"},
	"placeholders":         {head: "echo {1..200} | tr a b | xargs -Ix sh -c '", open: "x", tail: "'"},
	"heredocs":             {open: "cat <<E\na\nE\n", close: "sh <<E\na\nE\n"},
	"expanded heredoc":     {head: "cat > a <<E\n", open: "$a", tail: "\nE"},
	"shared contents":      {head: "tee", open: " f§.go", middle: " <<'E'\n", close: "// TODO § x\n", tail: "E"},
	"markers":              {head: "cat > a.go <<'E'\n", open: "// TODO §\n", tail: "E"},
	"appended script":      {open: "echo a >> s;", close: "sh s;"},
	"links":                {open: "ln -s a§ b;", close: "cat b;"},
	"diff lines":           {head: toPatch + "--- a/a\n+++ b/a\n", open: "+\n", tail: "E"},
	"diff files":           {head: toPatch, open: "--- a/§\n+++ b/§\n", tail: "E"},
	"code quotes":          {head: toPy + `"`, open: `\"'a'`, tail: "\nE"},
	"code calls":           {head: toPy, open: "open(a, 'w'); a = 'b/c';", tail: "\nE"},
	"code names":           {head: toPy + "a = a a a a a a a a\n", open: "open(a a a a a a a a)\n", tail: "E"},
	"sed script":           {head: "sed -i '", open: "s/a/TODO/;", middle: "'", close: " f§.go"},
	"sed writes":           {head: "sed '", open: "w a\n", tail: "' a"},
	"awk script":           {head: "awk '", open: "print print > ", tail: "' a"},
	"formatter":            {head: "prettier --write '{", open: "a,", tail: "}'"},
	"test runs":            {open: "go test ./a§; echo a;"},
	"test logs":            {open: "go test > l§.log; cat l§.log;"},
	"test targets":         {head: "pytest", open: " t§.py"},
	"guarded":              {open: "ship a§;"},
	"secrets printed":      {open: "echo $A_TOKEN; env | grep a | cat;"},
	"one line of removals": {open: "rm -r a/b§;"},
	"printers":             {open: "a | cat;"},
	"forced pushes":        {open: "git push -f origin a§;"},
	"statements in SQL":    {head: "psql -c '", open: "select 1;", tail: "'"},
	"nested SQL":           {head: "psql -c 'delete from a where ", open: "(", middle: "1", close: ")", tail: "'"},
	"sums in SQL":          {head: loop + "psql -c 'delete from a where 1", open: "+1", tail: "'" + done},
	"remote shells":        {open: "ssh h ", middle: "rm", close: " a"},
}

// worstActions are those, other than commands, that grow with n.
var worstActions = map[string]func(n int) model.Action{
	"patch files":   patchOf(shape{open: "*** Add File: a\n"}),
	"patch headers": patchOf(shape{open: "*** a:b\n"}),
	"patch lines":   patchOf(shape{head: "*** Update File: a.go\n", open: "-// TODO a\n", close: "+// TODO b\n"}),
	"patch path":    patchOf(shape{head: "*** Add File: ", open: "a/"}),
	"edit": func(n int) model.Action {
		return model.Action{Tool: model.ToolEdit, Path: "a.go", Content: shape{open: "//TODO\n"}.grow(n), OldContent: shape{open: "//XXX\n"}.grow(n)}
	},
	"search facts":     searchOf(shape{open: "grep -r 'a\\|b§' . d§ | grep -v c | grep d;"}),
	"search patterns":  searchOf(shape{open: "grep -r '" + strings.Repeat("a(", 1000) + "';"}),
	"search filters":   searchOf(shape{head: "grep -r a .", open: " --exclude='*{a,b}*{c,d}*§'"}),
	"search pipeline":  searchOf(shape{head: "grep -r a .", open: "|grep -r a ."}),
	"tool paths":       callOf("save", "paths"),
	"tool words":       callOf("run", "command"),
	"undeclared paths": callOf("delete_files", "paths"),
	"undeclared SQL":   callOf("db_query", "sql"),
	"undeclared keys": func(n int) model.Action {
		arguments := map[string]any{}
		for i := range min(n, mostValues) {
			arguments[fmt.Sprint("aB", i)] = "a"
		}
		return model.Action{Tool: "write_file", Arguments: arguments}
	},
}

// mostValues is about as many as the server lets a tool's arguments hold.
const mostValues = 100_000

func patchOf(s shape) func(int) model.Action {
	return func(n int) model.Action { return model.Action{Tool: model.ToolApplyPatch, Content: s.grow(n)} }
}

func callOf(tool, key string) func(int) model.Action {
	return func(n int) model.Action {
		values := slices.Repeat([]any{"a"}, min(n, mostValues))
		return model.Action{Tool: tool, Cwd: strings.Repeat("a/", 100), Arguments: map[string]any{key: values, "content": "a"}}
	}
}

// searchOf gives each search of the working directory as many files as a fact can hold.
func searchOf(s shape) func(int) model.Action {
	return func(n int) model.Action {
		action := command(s.grow(n))
		action.Facts = &model.LocalFacts{Searches: []model.SearchFact{{Dir: ".", Found: strings.Fields(repeated("a/b§/.env ", 64))}}}
		return action
	}
}
