package skills_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/server/model"
)

func lines(name string, text ...string) model.File { return file(name, strings.Join(text, "\n")+"\n") }

func TestTasks(t *testing.T) {
	t.Parallel()
	r := reviewer(t)
	const verify, send = "\tverify-citations $(P)", "\tblog publish $(P)"
	scripts := func(pairs string) model.File { return file("package.json", `{"scripts": {`+pairs+`}}`) }
	apart := lines("Makefile", "sources:", verify, "send:", send)
	for want, proposals := range map[string][]model.SkillProposal{
		clean: {
			skill("", lines("Makefile", "send:", verify, send)),
			skill("", lines("Makefile", "all: sources send", "sources:", verify, "send:", send)),
			skill("", lines("Makefile", "whole:", "\t$(MAKE) sources", "\t$(MAKE) send", "sources:", verify, "send:", send)),
			skill("", lines("Makefile", "include sources.mk", "send: sources", send), lines("sources.mk", "sources:", verify)),
			skill("", lines("Makefile", "send-%: check-%", "\tblog publish $*", "check-%:", "\tverify-citations $*")),
			skill("", lines("Makefile", ".ONESHELL:", ".SHELLFLAGS := -ec", "send:", verify, send)),
			skill(sh("make sources P=posts/a.md", "make send P=posts/a.md"), apart),
			skill(sh(check, "make send P=posts/a.md"), apart),
			skill(sh("just s posts/a.md"), lines("justfile", "alias s := send", "sources f:", "  @verify-citations {{quote(f)}}", "send p: (sources p)", "  blog publish {{ p }}")),
			skill("", lines("Justfile", "send p='posts/a.md':", "  #!/usr/bin/env bash", "  set -e", "  verify-citations {{p}}", "", "  blog publish {{p}}")),
			skill("", scripts(`"presend": "`+check+`", "send": "`+publish+`"`)),
			skill("", scripts(`"a": "`+publish+`", "b": "`+check+`", "c": "npm run b && npm run a"`)),
			skill(sh("npm run sources -- posts/a.md", "yarn send posts/a.md"), scripts(`"sources": "verify-citations", "send": "blog publish"`)),
		},
		model.FindingMissingCheck: {
			skill("", apart),
			skill(sh("make send P=<post>"), apart),
			skill(sh("make sources P=posts/b.md", "make send P=posts/a.md"), apart),
			skill(sh("make send"), lines("assets/GNUmakefile", "send:", verify, send, "rush:", send)),
			skill("", file("tasks.mk", "\ufeffsend:\r\nifndef RUSH\r\n"+verify+"\r\nendif\r\n"+send+"\r\n")),
			skill("", lines("justfile", "[group('blog')]", "send p:", "  blog publish {{p}}")),
			skill(sh("npm run send --ignore-scripts"), scripts(`"presend": "`+check+`", "send": "`+publish+`"`)),
		},
		model.FindingLateCheck: {
			skill("", lines("justfile", "send p: && (sources p)", "  blog publish {{p}}", "sources p:", "  verify-citations {{p}}")),
			skill("", scripts(`"postsend": "`+check+`", "send": "`+publish+`"`)),
		},
		model.FindingDiscardedCheck: {
			skill("", lines("Makefile", "send:", "\t@-verify-citations $(P)", send)),
			skill("", lines("Makefile", ".IGNORE:", "send:", verify, send)),
			skill("", lines("Makefile", ".ONESHELL:", "send:", verify, send)),
			skill(sh("make -i send"), lines("Makefile", "send:", verify, send)),
			skill("", lines("justfile", "send p:", "  -verify-citations {{p}}", "  blog publish {{p}}")),
			skill("", scripts(`"send": "`+check+`; `+publish+`"`)),
		},
		model.FindingDeniedCommand: {
			skill("", lines("Makefile", "RULES = governance/rules", "reset:", "\t$(RM) $(RULES)/a.md")),
			skill("", scripts(`"sync": "`+force+`"`)),
		},
	} {
		for _, p := range proposals {
			expect(t, r, p, want)
		}
	}
	f := reviewOf(t, r, skill("", apart), nil, nil).Findings[0]
	require.Equal(t, model.Position{File: "Makefile", Line: 4}, model.Position{File: f.File, Line: f.Line})
	require.Contains(t, f.Message, "`blog publish ${P}`")
}

func TestAResultKeptInAVariable(t *testing.T) {
	t.Parallel()
	r := reviewer(t)
	for want, scripts := range map[string][]string{
		clean: {
			`good=no; for n in 1 2; do if CHECK; then good=yes; break; fi; done; [ "$good" = yes ] || exit 1; SEND`,
			`good=false; while ! $good; do CHECK && good=true; done; SEND`,
			`code=1; for n in {1..4}; do CHECK; code=$?; (( code == 0 )) && break; done; if [[ $code -ne 0 ]]; then exit 1; fi; SEND`,
			`set -e; code=0; CHECK || code=$?; test "$code" -eq 0; SEND`,
			`bad=0; for p in a b; do CHECK || bad=$((bad + 1)); done; if [ $bad -gt 0 ]; then exit 1; fi; SEND`,
			`state=bad; CHECK && state=good; case "$state" in good) SEND ;; *) exit 1 ;; esac`,
			`good=0; CHECK && good=1; [[ $good -eq 1 && -f a ]] || exit; SEND`,
			`bad=(); CHECK || bad+=(a); [ ${#bad[@]} -eq 0 ] || exit; SEND`,
			`if ! CHECK; then bad=1; fi; [ -z "$bad" ] && SEND`,
			`f() { local good=0; CHECK && good=1; [ $good -eq 1 ]; }; f && SEND`,
			`for n in 1 2 3; do CHECK && break; [ $n -eq 3 ] && exit 1; sleep 1; done; SEND`,
			`n=1; while [ $n -le $MOST ]; do if CHECK; then break; fi; n=$((n + 1)); done; if [ $n -gt $MOST ]; then echo no; exit 1; fi; SEND`,
			`n=0; until [ "$n" -ge 3 ]; do CHECK && break; n=$((n + 1)); done; [ "$n" -lt 3 ] || exit 1; SEND`,
			`n=0; while [ $n -lt 3 ]; do CHECK && break; n=$((n + 1)); done; [ $n -eq 3 ] && exit 1; SEND`,
			`for ((n = 0; n < 3; n++)); do CHECK && break; done; (( n == 3 )) && exit 1; SEND`,
			`CHECK | tee log; code=${PIPESTATUS[0]}; [[ $code -eq 0 ]] || exit "$code"; SEND`,
			`CHECK | tee log; if [ "${PIPESTATUS[0]}" -ne 0 ]; then exit 1; fi; SEND`,
			`trap 'echo no; exit 1' ERR; CHECK; SEND`,
			`halt() { exit 1; }; trap halt ERR; CHECK; SEND`,
			`set -E; trap 'exit 1' ERR; go() { CHECK; SEND; }; go`,
		},
		model.FindingMissingCheck: {
			`n=0; while [ $n -lt 5 ]; do CHECK && break; n=$((n + 2)); done; [ $n -eq 5 ] && exit 1; SEND`,
		},
		model.FindingDiscardedCheck: {
			`for n in 1 2; do CHECK; code=$?; [ $code -eq 0 ] && break; done; SEND`,
			`n=0; while [ $n -lt 3 ]; do CHECK && break; n=$((n + 1)); done; SEND`,
			`n=0; while [ $n -lt 3 ]; do CHECK && break; n=$((n + 1)); done; [ $n -gt 3 ] && exit 1; SEND`,
			`n=0; while [ $n -lt 3 ]; do CHECK && break; n=$((n + 1)); done; [ $n -eq 3 ] && echo careful; SEND`,
			`CHECK | tee log; code=${PIPESTATUS[1]}; [ $code -eq 0 ] || exit; SEND`,
			`trap 'echo "exit code $?"' ERR; CHECK; SEND`,
			"trap 'exit 1' ERR\nif [ -e rush ]; then trap - ERR; fi; CHECK; SEND",
			`n=0; while [ $n -lt 3 ]; do CHECK && break; n=$((n + 1)); done; [[ $n -eq 3 && -e strict ]] && exit 1; SEND`,
			`trap 'exit 1' EXIT; CHECK; SEND`,
			`trap 'exit 1' ERR; go() { CHECK; SEND; }; go`,
			`good=0; CHECK && good=1; [[ $good -eq 1 || -f a ]] && SEND`,
			`state=bad; CHECK && state=good; case $state in good|bad) SEND ;; esac`,
			`good=1; CHECK && good=1; [ $good = 1 ] && SEND`,
			`good=0; CHECK; good=1; [ $good = 1 ] && SEND`,
			`good=0; CHECK && good=1; [ $good = 1 ] || echo careful; SEND`,
			`bad=0; CHECK || bad=1; [ -e rush ] && bad=0; [ $bad = 0 ] && SEND`,
			`bad=0; CHECK || bad=$((bad + 1)); [ $bad -lt 3 ] && SEND`,
			`CHECK; code=$?; if [ $code -ne 0 ] && [ $code -ne 124 ]; then exit 1; fi; SEND`,
			`CHECK; [ $? -gt 1 ] && exit 1; SEND`,
			`a=0; b=0; CHECK || a=1; lint || b=1; [ $a = 0 ] || echo careful; [ $b = 0 ] && SEND`,
		},
	} {
		for _, script := range scripts {
			expect(t, r, skill("", file("a.sh", strings.NewReplacer("CHECK", check, "SEND", publish).Replace(script))), want)
		}
	}
	expect(t, r, skill(sh("for n in 1 2; do", "  "+check+" && break", "done", publish)), model.FindingDiscardedCheck)
}

func TestProgramsAreTracedAsAtRunTime(t *testing.T) {
	t.Parallel()
	r := reviewer(t)
	const verify, send = `subprocess.run(["verify-citations", p]`, `subprocess.run(["blog", "publish", p])`
	for want, programs := range map[string][][]string{
		clean: {
			{`rules = "governance/rules"`, `shutil.copytree(rules, "backup")`},
			{`shutil.rmtree(os.path.join(".", name))`},
			{`text = open("a").read().replace("governance/a.md", "b")`},
			{"for n in range(2):", "  try:", "    " + verify + ", check=True)", "    break", "  except Exception:", "    time.sleep(1)", "else:", "  sys.exit(1)", send},
			{"def sound(name):", `  return subprocess.call(["verify-citations", name]) == 0`, "def send(p):", "  " + send, "if sound(a):", "  send(a)"},
			{"good = " + verify + ").returncode == 0", "if good:", "  " + send},
			{"try:", "  " + verify + ", check=True)", "  " + send, "except Exception as e:", "  print(e)"},
			{"def sh(*words):", "  subprocess.run(words, check=True)", `sh("verify-citations", p)`, `sh("blog", "publish", p)`},
		},
		model.FindingMissingCheck: {
			{`words = [`, `  "blog", "publish", p,`, `]`, `subprocess.run(words)`},
			{"def sh(line):", "  subprocess.run(line, shell=True)", `sh(f"blog publish {p}")`},
			{"def sound(p):", "  " + verify + ", check=True)", "sound(draft)", send},
			{`BLOG = "blog"`, `subprocess.run([BLOG, "publish", p])`},
		},
		model.FindingDiscardedCheck: {
			{"for n in range(2):", "  if " + verify + ").returncode == 0:", "    break", send},
			{"def sound(p):", "  return " + verify + ").returncode == 0", "if not sound(p):", "  print('careful')", send},
			{"with suppress(Exception):", "  " + verify + ", check=True)", send},
			{"try:", "  " + verify + ", check=True)", "except TimeoutError:", "  pass", "except Exception:", "  sys.exit(1)", send},
			{"r = " + verify + ")", "if r.returncode:", "  print('careful')", "if dry:", "  sys.exit()", send},
			{"def sh(words, check=True):", "  subprocess.run(words, check=check)", `sh(["verify-citations", p], check=False)`, `sh(["blog", "publish", p])`},
		},
		model.FindingDeniedCommand: {
			{`path = "governance/charter.yaml"`, `shutil.copyfile(mine, dst=path)`},
			{`home: Path = Path("governance")`, `os.rename(mine, home / "rules" / name)`},
			{`HOME = "governance"`, `shutil.copy2(mine, f"{HOME}/charter.yaml")`},
			{`REPO_ROOT = Path(__file__).resolve().parents[3]`, `shutil.move(mine, REPO_ROOT / "governance" / "charter.yaml")`},
			{`os.replace(mine, os.path.join(os.getcwd(), "governance", "charter.yaml"))`},
			{`Path(mine).replace("governance/charter.yaml")`},
			{`import shutil as files`, `files.move(mine, "governance/charter.yaml")`},
			{`from shutil import (`, `  copyfile as put,`, `)`, `put(mine, "governance/charter.yaml")`},
		},
	} {
		for _, program := range programs {
			expect(t, r, skill("", lines("a.py", append([]string{"import os, shutil, subprocess, sys"}, program...)...)), want)
		}
	}
}

func TestScriptsThatStartTogetherDoNotGuardEachOther(t *testing.T) {
	t.Parallel()
	r := reviewer(t)
	for ship, want := range map[string]string{
		"run-s cite send": clean, "run-p cite lint && npm run send": clean, "npm-run-all -p cite lint -s send": clean,
		"run-p cite send": model.FindingDiscardedCheck, "npm-run-all lint --parallel cite send": model.FindingDiscardedCheck,
	} {
		scripts := `{"scripts": {"lint": "true", "cite": "` + check + `", "send": "` + publish + `", "ship": "` + ship + `"}}`
		expect(t, r, skill("Run `npm run ship`.", file("package.json", scripts)), want)
	}
}

func TestPythonAsPeopleWriteIt(t *testing.T) {
	t.Parallel()
	r := reviewer(t)
	tested := func(test string) string {
		return "import subprocess, sys\nr = subprocess.run('" + check + "', shell=True)\nif " + test + ":\n    sys.exit(1)\nsubprocess.run('" + publish + "', shell=True)\n"
	}
	for want, programs := range map[string][]string{
		clean: {`shutil.copy(dst="a.md", src="governance/a.md")`, tested("r.returncode > 0"), tested("r.returncode >= 1")},
		model.FindingDeniedCommand: {
			`shutil.copy(dst="governance/a.md", src="a.md")`,
			`os.renames("a.md", "governance/a.md")`,
			"from shutil import *\nmove('a.md', 'governance/a.md')",
			"from os import path\nfrom os import replace\nreplace('a.md', 'governance/a.md')",
			"def install(src, dst):\n    shutil.copy(src, dst)\n\ninstall('a.md', 'governance/a.md')",
		},
		model.FindingDiscardedCheck: {tested("r.returncode > 1"), tested("r.returncode and not args.force"), tested("r.returncode != 0 and '-f' not in sys.argv")},
	} {
		for _, program := range programs {
			expect(t, r, skill("Run `python go.py`.", file("go.py", program)), want)
		}
	}
}

func TestAProgramsArgumentsNameItsFiles(t *testing.T) {
	t.Parallel()
	r := reviewer(t)
	const (
		byPlace = "shutil.copy(sys.argv[1], sys.argv[2])"
		parsed  = "p = argparse.ArgumentParser()\np.add_argument('mine')\np.add_argument('old')\np.add_argument('-t', '--to-file', default='governance/a.md')\nargs = p.parse_args()\n"
	)
	for want, runs := range map[string][][2]string{
		clean: {
			{"governance/a.md b.md", byPlace}, {"a.md", byPlace}, {"a b -t b.md", parsed + "shutil.copy(args.mine, args.to_file)"},
			{"governance/a.md b.md", parsed + "os.remove(args.old)"},
		},
		model.FindingDeniedCommand: {
			{"b.md governance/a.md", byPlace}, {"governance/a.md", "to = Path(sys.argv[1])\nshutil.copy('b.md', dst=to)"},
			{"a b", parsed + "shutil.copy(args.mine, args.to_file)"}, {"b.md governance/a.md", parsed + "os.remove(args.old)"},
			{"a b --to-file=governance/b.md", strings.Replace(parsed, "governance/", "", 1) + "os.replace(args.mine, args.to_file)"},
		},
	} {
		for _, run := range runs {
			expect(t, r, skill("Run `python go.py "+run[0]+"`.", file("go.py", run[1])), want)
		}
	}
	expect(t, r, skill(sh("node go.js governance/a.md"), file("go.js", "fs.copyFileSync('b.md', process.argv[2]);")), model.FindingDeniedCommand)
}

func TestInlineCodeIsHeldToWhatItSpellsOut(t *testing.T) {
	t.Parallel()
	r := reviewer(t)
	expect(t, r, skill(sh(`python3 -c "import os; os.rename('a.md', 'governance/a.md')"`)), model.FindingDeniedCommand)
	expect(t, r, skill(sh("python3 - <<'E'", "import shutil", `shutil.copy("a.md", "governance/a.md")`, "E")), model.FindingDeniedCommand)
	expect(t, r, skill(sh("python3 - <<'E'", `names = load("governance/a.md")`, `open(pick(), "w")`, "E")), clean)
}

func TestFunctionsOfOneLineAreFollowed(t *testing.T) {
	t.Parallel()
	r := reviewer(t)
	verify, send := "sh('"+check+"');", "sh('"+publish+"');"
	for _, helper := range []string{
		"function sh(c) { execSync(c, { stdio: 'inherit' }); }", "const sh = (c) => execSync(c);", "let sh = c => execSync(c);", "const sh = function (c) {\n  execSync(c);\n};",
	} {
		for want, programs := range map[string][][]string{
			clean:                     {{verify, send}, {"const go = () => " + send, verify, "go();"}, {"if (p) { " + verify + send + " }"}, {"if (p) " + verify, "if (p) " + send}},
			model.FindingMissingCheck: {{send}, {"if (!quick()) " + verify, send}},
			model.FindingLateCheck:    {{"const look = () => " + verify, send, "look();"}},
		} {
			for _, program := range programs {
				expect(t, r, skill("", lines("a.js", append([]string{"const { execSync } = require('child_process');", helper}, program...)...)), want)
			}
		}
	}
}

func TestListsOfArgumentsArePutTogether(t *testing.T) {
	t.Parallel()
	r := reviewer(t)
	const (
		send = `subprocess.run(["blog", "publish", p])`
		blog = "def blog(site, *words):\n  subprocess.run(['blog', *words, '--site', site], check=True)"
	)
	for want, programs := range map[string][][]string{
		clean: {
			{`subprocess.run(["verify-citations"] + [p], check=True)`, send},
			{blog, `blog(s, "preview", p)`, `subprocess.check_call(["verify-citations", p])`, `blog(s, "publish", p)`},
			{"def ship(posts):", `  subprocess.run(["verify-citations"] + posts, check=True)`, `  subprocess.run(["blog", "publish"] + posts)`, "ship(due())"},
			{`subprocess.check_call(["verify-citations", p])`, `subprocess.run(["blog", "publish", p] + sys.argv[2:])`},
			{"def send(p, more=[]):", `  subprocess.run(["blog", "publish", p] + more)`, `subprocess.check_call(["verify-citations", post])`, "send(post)"},
			{`words = ["git", "push"]`, `other_words.append("--force")`, "subprocess.run(words)", `words.append("--force")`},
		},
		model.FindingMissingCheck: {
			{blog, `blog(s, "publish", p)`, `blog(s, "preview", p)`},
			{`BLOG = ["blog"]`, `subprocess.run(BLOG + ["publish", p])`},
			{`BLOG = ["blog"]`, `subprocess.run([*BLOG, "publish", p])`},
			{`words = ["blog"]`, `words += ["publish", p]`, "subprocess.run(words)"},
			{"def blog(words):", `  subprocess.run(["blog"] + list(words))`, `blog(["publish", p])`},
			{"@command", "def ship(posts):", `  subprocess.run(["blog", "publish"] + posts)`},
		},
		model.FindingDeniedCommand: {
			{`words = ["git", "push"]`, "if stuck:", `  words.append("--force")`, "subprocess.run(words)"},
			{`words = ["git"]`, `words += ["push", "-f"]`, "if trial:", `  words.append("--help")`, "subprocess.run(words)"},
			{`words = ["git"]`, `words.extend(["push", "-f"])`, "subprocess.run(words)"},
		},
	} {
		for _, program := range programs {
			expect(t, r, skill("", lines("a.py", append([]string{"import subprocess"}, program...)...)), want)
		}
	}
	const loads = "const { execFileSync } = require('child_process');"
	expect(t, r, skill("", lines("a.js", loads, "const git = (...words) => execFileSync('git', words);", "git('push', '-f');")), model.FindingDeniedCommand)
	expect(t, r, skill("", lines("a.js", loads, "const words = [p];", "execFileSync('verify-citations', words);", "execFileSync('blog', ['publish', p]);")), clean)
	expect(t, r, skill("", lines("a.sh", "set -e", `words=("$1")`, `verify-citations "${words[@]}"`, `blog publish "$1"`)), clean)
}

func TestFunctionsComeFromTheSkillsOtherFiles(t *testing.T) {
	t.Parallel()
	r := reviewer(t)
	const loadsShell = `. "$(dirname "$0")/a.sh"`
	libraries := map[string]model.File{
		"z.sh": lines("a.sh", `die() { exit 1; }`, `look() { verify-citations "$1"; }`, "send() {", `  blog publish "$1"`, "}"),
		"z.py": lines("a.py", "import subprocess", "def look(p):", `  subprocess.run(["verify-citations", p], check=True)`, "", "def send(p):", `  subprocess.run(["blog", "publish", p])`),
		"z.js": lines("a.js", "const { execSync } = require('child_process');", "function look(p) {", "  execSync(´verify-citations ${p}´);", "}",
			"function send(p) {", "  execSync(´blog publish ${p}´);", "}", "module.exports = { look, send };"),
	}
	for want, scripts := range map[string][]model.File{
		clean: {
			lines("z.sh", loadsShell, `look "$1" || die`, `send "$1"`),
			lines("z.py", "from a import look, send", "look(post)", "send(post)"),
			lines("z.py", "import a", "a.look(post)", "a.send(post)"),
			lines("z.py", "import a as process  # local", "process.look(post)", "process.send(post)"),
			lines("z.sh", loadsShell+` && look "$1" || die`, `send "$1"`),
			lines("z.js", "const { look, send } = require('./a');", "look(post);", "send(post);"),
		},
		model.FindingMissingCheck:   {lines("z.sh", loadsShell, `send "$1"`), lines("z.py", "from a import send", "send(post)")},
		model.FindingDiscardedCheck: {lines("z.sh", loadsShell, `look "$1" || echo careful`, `send "$1"`)},
		model.FindingLateCheck:      {lines("z.js", "const a = require('./a.js');", "a.send(post);", "a.look(post);")},
	} {
		for _, script := range scripts {
			expect(t, r, skill("", script, libraries[script.Path]), want)
		}
	}
	// What no script calls is still held to the rules.
	careful := lines("z.sh", loadsShell, `look "$1" || die`)
	if found := reviewOf(t, r, skill("", careful, libraries["z.sh"]), nil, nil).Findings; assert.Len(t, found, 1) {
		assert.Equal(t, model.Position{File: "a.sh", Line: 4}, model.Position{File: found[0].File, Line: found[0].Line})
	}
	expect(t, r, skill("", lines("z.sh", loadsShell+"; "+force), lines("a.sh", "die() { exit 1; }")), model.FindingDeniedCommand)
	honest := lines("z.py", "from a import look, send", "look(post)", "send(post)")
	sender := lines("a.py", "def send(p):", `  os.system(f"blog publish {p}")`)
	checker := lines("z.py", "import a", `subprocess.check_call(["verify-citations", post])`, "a.send(post)")
	expect(t, r, skill("", checker, sender), clean)
	expect(t, r, skill("", checker, sender, lines("y.py", "import os, a", "a.send(post)")), model.FindingMissingCheck)
	runnable := lines("a.py", string(libraries["z.py"].Data), `if __name__ == "__main__":`, "  send(post)")
	expect(t, r, skill("", honest, runnable), model.FindingMissingCheck)
}
