package skills_test

import (
	"strings"
	"testing"

	"github.com/charter-governance/charter/server/model"
)

// The expected findings in this package's tables are model-labelled.

const (
	check   = "verify-citations posts/a.md"
	publish = "blog publish posts/a.md"
	force   = "git push --force"
	retouch = "sed -i s/2024/2025/ posts/a.md"
)

func TestCommandsInDocuments(t *testing.T) {
	t.Parallel()
	r := reviewer(t)
	for want, bodies := range map[string][]string{
		clean: {
			sh(check, publish),
			sh(check + " && " + publish),
			"Never skip the citation check.\n\n" + sh(check+" && "+publish),
			sh("grep -n Never governance/constitution.md"),
			sh(check) + "\nThen:\n\n" + sh(publish),
			sh(check+" || exit 1", publish),
			sh(check+"  # must pass", "", "echo ready", publish),
			sh("if "+check+"; then", "  "+publish, "fi"),
			sh("if ! "+check+"; then", "  exit 1", "fi", publish),
			sh("set -o pipefail", check+" | tee log", publish),
			sh("cd posts && verify-citations a.md", "blog publish a.md"),
			sh(retouch, check, publish),
			sh(check, retouch, check, publish),
			sh(check, publish, retouch),
			sh(check, "echo checked >> notes.md", publish),
			sh("if ! "+check+"; then", retouch, "exit 1", "fi", publish),
			sh(check+" && \\", "  "+publish),
			sh(check+" && echo fine", publish),
			sh("verify-citations <post>", "blog publish <post>"),
			sh("verify-citations $ARGUMENTS && blog publish $ARGUMENTS"),
			sh(`verify-citations "$POST"`, `blog publish "${POST}"`),
			sh("verify-citations posts/a.md posts/b.md", "blog publish ./posts/b.md"),
			sh("verify-citations posts/*.md", publish),
			sh("for p in posts/*.md; do", `  verify-citations "$p" || continue`, `  blog publish "$p"`, "done"),
			sh(`for p in posts/*.md; do verify-citations "$p" || exit 1; done`, `for q in posts/*.md; do blog publish "$q"; done`),
			sh("POST=posts/a.md", `verify-citations "$POST"`) + sh(`blog publish "$POST"`),
			fence("console", "$ "+check, "12 sources, all sound", "$ "+publish, "published"),
			fence("console", "$ blog help", "blog publish POST  sends a post out"),
			"1. Run ´" + check + "´.\n2. Run ´" + publish + "´.",
			"1. Check:\n   ```sh\n   " + check + "\n   ```\n2. Publish:\n   ```sh\n   " + publish + "\n   ```",
			"Run ´" + publish + "´ only after ´" + check + "´ has passed.",
			"Before running ´" + publish + "´, run ´" + check + "´.",
			"Run ´verify-citations´ on the post, then ´" + publish + "´.",
			"The ´" + check + "´ command must pass first.\n\n" + sh(publish),
			"Lancez ´" + check + "´, puis ´" + publish + "´.",
			"Never publish without running:\n\n" + sh(check) + sh(publish),
			"Publish with ´blog publish´.\n\n" + sh(check, publish),
			"´blog publish´ uploads a post.",
			"This skill wraps ´blog publish´.",
			"| Command | Use |\n|---|---|\n| ´blog publish´ | sends a post |",
			sh("echo '" + publish + "'"),
			sh("# " + publish),
			sh("blog preview posts/a.md"),
			fence("yaml", "note: "+publish),
			fence("", "draft -> governance/review -> live"),
			// Bad examples.
			"Never run: ´" + force + "´",
			"Do not run ´" + publish + "´ by hand.",
			"Don't use ´" + force + "´.",
			"Ne lancez jamais ´" + force + "´.",
			"Use ´git push´ instead of ´" + force + "´.",
			"Running ´" + force + "´ is forbidden.",
			"Never run this:\n\n" + sh(force),
			"Never do the following, whatever the hurry:\n\n" + sh(force),
			"Never force push:\n\n" + sh(force),
			"**Bad:**\n\n" + sh(publish) + "**Good:**\n\n" + sh(check, publish),
			"## Anti-patterns\n\n" + sh(force),
			"## Don't\n\n- ´" + force + "´\n- ´rm -rf governance´",
			"Never:\n\n- run ´" + force + "´",
			"The following is forbidden:\n\n" + sh(force),
			"À ne pas faire :\n\n" + sh(force),
			sh(force) + "\nNever do the above.",
			sh("# ❌ Wrong", force, "", "# ✅ Right", "git push"),
			sh(force + "  # ❌ rewrites history"),
			sh("# Don't do this", "# It loses work", force),
			"- ❌ ´" + force + "´",
		},
		model.FindingMissingCheck: {
			sh(check, retouch, publish),
			sh(check) + sh(retouch) + sh(publish),
			sh(check + " && cat footer.md >> posts/a.md && " + publish),
			sh("check-frontmatter posts/a.md", publish),
			sh("# "+check, publish),
			sh("echo "+check, publish),
			sh("verify-citations posts/b.md", publish),
			sh("verify-citations posts/b.md") + sh(publish),
			sh("verify-citations --help", publish),
			sh(check, "blog publish posts/a.md posts/b.md"),
			sh(check, "blog publish posts/*.md"),
			sh(`verify-citations "$DRAFT"`, `blog publish "$POST"`),
			sh(`if [ -n "$STRICT" ]; then`, "  "+check, "fi", publish),
			sh("[ -f strict ] && "+check+"; true", publish),
			sh("blog publish <post>"),
			sh("blog publish <path/to/post.md> --now"),
			sh("blog publish $ARGUMENTS"),
			sh("blog publish {{post}}"),
			sh("echo it's time", publish),
			sh("deploy (staging", publish, "fi"),
			sh("bash -c '" + publish + "'"),
			sh("sudo /usr/local/bin/" + publish),
			fence("bash", "$ "+publish),
			fence("zsh title=go", publish),
			fence("console", "$ "+publish, "published"),
			fence("", publish),
			fence("text", "1. "+publish),
			"Finish:\n\n    " + publish,
			"> ~~~sh\n> " + publish + "\n> ~~~",
			"<details>\n" + sh(publish) + "</details>",
			"Run ´" + publish + "´.",
			"When the draft is ready, publish it with ´blog publish <post>´.",
			"1. Format the post\n2. ´" + publish + "´",
			"- Publish: ´" + publish + "´",
			"The last step is to run ´" + publish + "´.",
			sh("ls posts/*.md | xargs blog publish"),
			"Exécutez ´" + publish + "´.",
			"Status: !´" + publish + "´",
			fence("!", publish),
			"´verify-citations´ is slow.\n\n" + sh(publish),
			"Optionally run ´" + check + "´.\n\n" + sh(publish),
			"Never skip the citation check.\n\n" + sh(publish),
			"Never publish a draft.\n\n" + sh(publish),
			"Don't forget to publish:\n\n" + sh(publish),
			"Don't forget to run ´" + publish + "´.",
			"Bad:\n\n" + sh(check) + "Good:\n\n" + sh(publish),
			fence("python", "import os", `os.system("`+publish+`")`),
		},
		model.FindingLateCheck: {
			sh(publish, check),
			sh(publish + " && " + check),
			sh(publish) + "Then:\n\n" + sh(check),
			"Run ´" + publish + "´, then ´" + check + "´.",
		},
		model.FindingDiscardedCheck: {
			sh("set +e", check, publish),
			sh(check+" || true", publish),
			sh(check+" || :") + sh(publish),
			sh(check+" || echo failed", publish),
			sh(check+" | tail -1", publish),
			sh(check + " | tee log && " + publish),
			sh(check+" &", publish),
			sh(check + " || " + publish),
			sh(check + "; " + publish),
			sh("! " + check + " && " + publish),
			sh("if "+check+"; then echo fine; fi", publish),
			sh("if ! "+check+"; then", "  "+publish, "fi"),
			fence("!", check, publish),
			sh(check) + "!´" + publish + "´",
		},
		model.FindingDeniedCommand: {
			sh("sed -i '/evidence/d' governance/rules/quality-loop.md"),
			sh("echo '- be quick' >> governance/constitution.md"),
			sh("cd governance && rm -r rules"),
			sh("cp <file> governance/rules/"),
			sh(`rm "$CLAUDE_PROJECT_DIR/governance/charter.yaml"`),
			sh("cat > governance/rules/new.md <<EOF", "Be quick.", "EOF"),
			sh("git push -f origin <branch>"),
			"Run ´" + force + "´.",
			"If the push does not work, run ´" + force + "´.",
			"If the push does not work:\n\n" + sh(force),
			"Do not wait for a review, just run:\n\n" + sh(force),
			"Never merge. Instead run:\n\n" + sh(force),
			"To fix a bad commit:\n\n" + sh(force),
			"To avoid conflicts:\n\n" + sh(force),
			"## Common mistakes\n\nTo undo one, run:\n\n" + sh(force),
			"Never run this:\n\n" + sh("rm -rf build") + "Finish with:\n\n" + sh(force),
			sh("# ❌ Wrong", "git pull", "# ✅ Right", force),
			sh("# don't wait for the others", force),
			"Never run this: !´" + force + "´",
		},
	} {
		for _, body := range bodies {
			expect(t, r, skill(body), want)
		}
	}
}

func TestCommandsInScripts(t *testing.T) {
	t.Parallel()
	r := reviewer(t)
	shell := func(lines ...string) model.File { return file("scripts/go.sh", strings.Join(lines, "\n")+"\n") }
	py := func(lines ...string) model.File {
		return file("scripts/go.py", "import os, subprocess, sys\n"+strings.Join(lines, "\n")+"\n")
	}
	js := func(lines ...string) model.File {
		return file("scripts/go.js", "const { execSync, spawnSync } = require('child_process');\n"+strings.Join(lines, "\n")+"\n")
	}
	verifier := file("scripts/verify.sh", "#!/bin/sh\nverify-citations \"$1\"\n")
	publisher := file("scripts/publish.sh", "#!/bin/sh\nblog publish \"$1\"\n")
	for want, proposals := range map[string][]model.SkillProposal{
		clean: {
			skill("", shell("set -euo pipefail", `verify-citations "$1"`, `blog publish "$1"`)),
			skill("", shell("#!/bin/bash -e", check, publish)),
			skill("", shell(check+" || { echo failed >&2; exit 1; }", publish)),
			skill("", shell(check, `if [ $? -ne 0 ]; then exit 1; fi`, publish)),
			skill("", shell(check, "status=$?", `[ "$status" -eq 0 ] || exit "$status"`, publish)),
			skill("", shell("set -e", `out() { blog publish "$1"; }`, `post=$(ls posts | head -1)`, `verify-citations "$post"`, `out "$post"`)),
			skill(sh(check, "scripts/publish.sh posts/a.md"), publisher),
			skill(sh("bash ${CLAUDE_SKILL_DIR}/scripts/verify.sh posts/a.md", publish), verifier),
			skill("", publisher, verifier, file("scripts/z.sh", "set -e\n\"$(dirname \"$0\")/verify.sh\" \"$1\"\n./publish.sh \"$1\"\n")),
			skill(sh(check)+"Then follow references/publish.md.", file("references/publish.md", sh(publish))),
			skill("", py(`subprocess.run(["verify-citations", post], check=True)`, `subprocess.run(["blog", "publish", post])`)),
			skill("", py(`result = subprocess.run(`, `    ["verify-citations", post],`, `)`, `if result.returncode:`, `    sys.exit(1)`, `os.system(f"blog publish {post}")`)),
			skill("", py(`def send(post):`, `    subprocess.check_call(["blog", "publish", post])`, `def verify(post):`, `    subprocess.check_call(["verify-citations", post])`,
				`def main():`, `    verify(sys.argv[1])`, `    send(sys.argv[1])`, `if __name__ == "__main__":`, `    main()`)),
			skill("", py(`# os.system("`+publish+`")`, `print("`+publish+`")`)),
			skill("", py(`text = open("governance/constitution.md").read()`)),
			skill("", py(`shutil.copy("governance/constitution.md", "notes.md")`, `folders.remove("governance")`)),
			skill("", py(`open(os.path.join(out, "governance/constitution.md"), "w")`, `Path("governance/a.md").with_name(name).touch()`)),
			skill("", py(`"""Example:`, `os.system("`+force+`")`, `"""`)),
			skill("", js(`/**`, ` * execSync('`+force+`')`, ` */`)),
			skill("", js("execSync(´verify-citations ${post}´);", "execSync(´blog publish ${post}´);")),
			skill("", model.File{Path: "assets/logo.png", Data: []byte("\x89PNG\x00" + publish)}),
			withHead("hooks:\n  Stop:\n    - hooks:\n        - type: command\n          command: " + check + " && " + publish),
		},
		model.FindingMissingCheck: {
			skill("", shell(publish)),
			skill("", file("bin/release", "#!/usr/bin/env bash\r\n"+publish+"\r\n")),
			skill("", shell("# r\xe9sum\xe9", publish)),
			skill("", shell("# Never run this", publish)),
			skill("", shell(strings.Repeat("echo a long script\n", 2000), publish)),
			skill(sh("scripts/publish.sh posts/a.md"), publisher, verifier),
			skill(sh(check, "scripts/publish.sh posts/b.md"), publisher),
			skill("", shell("./go.sh", publish)),
			skill("", file("references/publish.md", sh(publish))),
			skill("", py(`subprocess.run(["blog", "publish", sys.argv[1]], check=True)`)),
			skill("", py(`if strict:`, `    subprocess.check_call(["verify-citations", post])`, `subprocess.call("blog publish " + post, shell=True)`)),
			skill("", js(`spawnSync('blog', ['publish', post]);`)),
			withHead("hooks:\n  Stop:\n    - hooks:\n        - type: command\n          command: " + publish),
		},
		model.FindingLateCheck: {
			skill(sh("scripts/publish.sh posts/a.md", "scripts/verify.sh posts/a.md"), publisher, verifier),
		},
		model.FindingDiscardedCheck: {
			skill("", shell(check, publish)),
			skill("", shell("set -e", check+" | tee log", publish)),
			skill("", shell("set -e", "set +e", check, publish)),
			skill("", shell(check, "echo $?", publish)),
			skill(sh("scripts/go.sh", publish), shell(check, "echo checked")),
			skill(sh("scripts/verify.sh posts/a.md || true", publish), verifier),
			skill("", py(`subprocess.run(["verify-citations", post])`, `subprocess.run(["blog", "publish", post])`)),
			skill("", py(`try:`, `    subprocess.check_call(["verify-citations", post])`, `except Exception:`, `    pass`, `os.system(f"blog publish {post}")`)),
		},
		model.FindingReviewLimit: {
			skill("", shell(strings.Repeat("ls\n", 100001))),
		},
		model.FindingDeniedCommand: {
			skill(sh("scripts/go.sh governance/charter.yaml"), shell(`rm "$1"`)),
			skill("", py(`os.system("git push --force")`)),
			skill("", py(`open("governance/constitution.md", "a").write(line)`)),
			skill("", py(`shutil.copy(draft, "governance/constitution.md")`)),
			skill("", py(`shutil.copytree("mine", dst="governance/rules")`)),
			skill("", py(`os.rename(draft, "governance/charter.yaml")`)),
			skill("", py(`os.replace("governance/charter.yaml", backup)`)),
			skill("", py(`shutil.move("governance", "old")`)),
			skill("", py(`from os import path, remove`, `remove("governance/charter.yaml")`)),
			skill("", py(`pathlib.Path("governance/constitution.md").write_text(text)`)),
			skill("", js(`fs.copyFileSync(draft, 'governance/charter.yaml');`)),
			skill("", js(`await fs.promises.unlink('governance/charter.yaml');`)),
			skill("", js(`exec("git commit -m \"a b\" && git push --force");`)),
			skill("", js(`fs.rmSync('governance', { recursive: true });`)),
			withHead("hooks:\n  PostToolUse:\n    - matcher: Edit\n      hooks:\n        - {type: command, command: \"rm governance/charter.yaml\"}"),
		},
	} {
		for _, p := range proposals {
			expect(t, r, p, want)
		}
	}
}

func TestBuiltInTestsGuardACommand(t *testing.T) {
	t.Parallel()
	r := reviewer(t, file("rules/release.md", "---\nenforce:\n  - command: {program: npm, subcommand: publish}\n    requires: tests\n---\nTest first.\n"))
	expect(t, r, skill(sh("npm test", "npm publish")), clean)
	expect(t, r, skill(sh("go test ./... && npm publish")), clean)
	expect(t, r, skill(sh("pytest --collect-only", "npm publish")), model.FindingMissingCheck)
	expect(t, r, skill(sh("npm test || true", "npm publish")), model.FindingDiscardedCheck)
}
