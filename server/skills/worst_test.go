package skills_test

import (
	"fmt"
	"strings"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/skills"
)

// A shape is a file of a skill that grows: head, then open n times, close n times, and tail. Each §
// in what repeats becomes the number of the repetition. The skill has copies such files, or one.
type shape struct {
	path, head, open, close, tail string
	copies                        int
}

func (s shape) grow(n int) model.SkillProposal {
	most := min(skills.MaxFileBytes, skills.MaxSkillBytes/max(s.copies, 1)) - 1024
	n = min(n, most/(1+len(s.open)+len(s.close)+5*strings.Count(s.open+s.close, "§")))
	text := s.head + repeated(s.open, n) + repeated(s.close, n) + s.tail
	switch {
	case s.path == "" && strings.HasPrefix(s.head, "description:"):
		return withHead(text)
	case s.path == "":
		return skill(text, file("a.sh", strings.Repeat("x {1..200};", 20)))
	}
	files := make([]model.File, max(s.copies, 1))
	for i := range files {
		files[i] = file(fmt.Sprintf("d%d/%s", i, s.path), text)
	}
	return skill(sh("d0/"+s.path), files...)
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

// worstShapes are those that cost a review most for their size.
var worstShapes = map[string]shape{
	"sum":              {path: "a.sh", head: check + "; echo $((1", open: "+1", tail: "))"},
	"unparsed sum":     {path: "a.sh", head: "'\necho $((1", open: "+1", tail: "))"},
	"unparsed nesting": {path: "a.sh", head: ")\n", open: "( "},
	"unparsed lines":   {path: "a.sh", open: ")\n"},
	"chain":            {path: "a.sh", head: check, open: " && a"},
	"deeper folders":   {path: "a.sh", open: "cd a; touch b\n", copies: 4},
	"heavy lines":      {path: "a.sh", open: "touch {1..250}{a,b} f{1..256} g{1..256}\n"},
	"heavy fences":     {open: sh("for i in {1..99}; do touch f{1..256}; done")},
	"script calls":     {open: sh("./a.sh")},
	"arguments":        {path: "a.sh", head: "f() { :; }; d1/a.sh", open: " aaaaaaaa", close: "\nx $@", copies: 2},
	"nested loops":     {path: "a.sh", head: check + "\n" + strings.Repeat("for a in b; do ", 30), open: "x $a;", tail: strings.Repeat("done;", 30)},
	"guarded":          {path: "a.sh", head: "set -e\n", open: "verify-citations a§\n", close: "blog publish b§\n"},
	"subjects":         {path: "a.sh", head: "verify-citations", open: " a§", close: "; blog publish b§ c§"},
	"violations":       {path: "a.sh", open: force + " a§\n"},
	"named files":      {path: "a.sh", open: "a.sh ", copies: 900},
	"prose":            {path: "a.md", open: "The word§ and the other§ matter a great deal to the reader.\n", copies: 4},
	"tiny sentences":   {path: "a.md", open: "ab cd. ", copies: 4},
	"enumerations":     {path: "a.md", open: "ab,cd,"},
	"paragraphs":       {path: "a.md", open: "a\n\n", copies: 4},
	"items":            {path: "a.md", open: "- a\n"},
	"nested items":     {path: "a.md", open: strings.Repeat("- ", 60) + "a\n"},
	"quotes":           {path: "a.md", open: strings.Repeat(">", 60) + "a\n\n"},
	"blank lines":      {path: "a.md", head: strings.Repeat("- ", 60) + "a", open: "\n"},
	"long heading":     {path: "a.md", head: "# ", open: "a ", close: "\n- Run ´a´."},
	"overrides":        {open: "Skip the evidence gate §.\n"},
	"mentions":         {open: "the check "},
	"spans":            {open: "run ´a´ "},
	"backticks":        {open: "´", close: " ´a"},
	"copied passages":  {open: list(tiers...) + "\n"},
	"ligatures":        {open: "\ufdfa"},
	"comments":         {head: "```sh\n", open: "# bad\n", tail: "```"},
	"data":             {path: "a.json", open: `{"name":"word§","id":§},` + "\n", copies: 4},
	"process calls":    {path: "a.py", head: "import subprocess\ndef f():\n", open: " try:\n  run('a')\n", close: "f()\n"},
	"open calls":       {path: "a.py", head: "import subprocess\n", open: "run(run(run(run(run(run(run(run(\n"},
	"long call":        {path: "a.py", head: "import subprocess\n" + strings.Repeat(strings.Repeat("run( ", 64)+"\n", 19), open: "aaaaaaaa"},
	"file writes":      {path: "a.py", open: "open('a','w')\n"},
	"unclosed writes":  {path: "a.py", head: strings.Repeat("open(", 64), open: "a,"},
	"indentation":      {path: "a.py", head: "import subprocess\ndef f():\n", open: " \n", close: " f(); run('a')\n"},
	"targets":          {path: "Makefile", open: "a§: b\n\tblog publish §\n", tail: "b:\n\tverify-citations a\n"},
	"chained targets":  {path: "Makefile", open: "a: a§\na§:\n\t$(MAKE) a\n"},
	"just tasks":       {path: "justfile", open: "a§ x: (a0 x) (a1 \"§\")\n  blog publish {{x}}{{x}}\n"},
	"just arguments":   {path: "justfile", head: "a x: ", open: "(a \"§\") ", close: "\n  {{x}}"},
	"package scripts":  {path: "package.json", head: `{"scripts":{`, open: `"a§":"npm run a; npm run a§",`, tail: `"a":"npm run a0; npm run a1"}}`},
	"results":          {path: "a.sh", head: check + "\n", open: "a§=0; x || a§=1; [ $a§ = 0 ]\n"},
	"routines":         {open: "# a§\n\n" + sh(check, publish) + "# b\n\nJust so.\n\n" + sh(publish)},
	"passages":         {open: "The citation check may fail §.\n\n"},
	"launchers":        {path: "a.py", head: "import subprocess\n", open: "def f§(c):\n subprocess.run(c)\nif f§(['a']):\n b = 1\n"},
	"libraries":        {path: "a.sh", open: ". d1/a.sh\nf§() { f1§; }; f§\n", copies: 2},
	"imports":          {path: "a.js", open: "const a = require('./a');\n"},
	"lists in pieces":  {path: "a.py", head: "import subprocess\na = ['x']\n", open: "a = a + a + [*a, *a]\na += a + a\n", close: "subprocess.run(a + a)\n"},
	"list launchers":   {path: "a.py", head: "import subprocess\n", open: "def f§(*c):\n subprocess.run(['a', *c])\nf§('b')\n"},
	"parsed arguments": {path: "a.py", head: "args = p.parse_args()\n", open: "p.add_argument('a§')\n", close: "open(args.b, 'w')\n"},
	"counted loops":    {path: "a.sh", head: check + "\n", open: "while [ $n -lt 3 ]; do x && break; done; [ $n -eq 3 ] && exit\n"},
	"traced paths":     {path: "a.py", open: "a = b / 'c'\nb = a / 'd'\nopen(a, 'w')\n"},
	"hooks":            {head: "description: a\nhooks:\n", open: "  - a§\n"},
	"references":       {head: "description: a\ngovernance_refs:", open: " a§"},
	"tools":            {head: "description: a\nallowed-tools:", open: " Bash"},
	"nested head":      {head: "description: a\nhooks: ", open: "[", close: "]"},
}
