package shell_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

func bash(command string) model.Effects {
	return shell.Analyze(context.Background(), model.Action{Tool: model.ToolBash, Command: command}, "/repo", nil)
}

// render lists targets once each as [certainty:]path, then /... if recursive, - if removed and ^ before each exception.
func render(targets []model.Target) string {
	var all []string
	for _, t := range targets {
		text := [...]string{"", "glob:", "maybe:", "tree:", "unknown"}[t.Certainty] + t.Path
		if t.Certainty < model.WholeTree && t.Recursive {
			text += "/..."
		}
		if t.Certainty < model.WholeTree && t.Removes {
			text += "-"
		}
		for _, except := range t.Except {
			text += "^" + except
		}
		if !slices.Contains(all, text) {
			all = append(all, text)
		}
	}
	return strings.Join(all, " ")
}

// eachCase runs a table whose rows are "command => want", with ⏎ for a new line.
func eachCase(t *testing.T, table string, got func(model.Effects) string) {
	t.Helper()
	for row := range strings.Lines(strings.TrimSpace(table)) {
		at := strings.LastIndex(row, " =>")
		command, want := strings.ReplaceAll(row[:at], "⏎", "\n"), strings.TrimSpace(row[at+3:])
		effects := bash(command)
		if got := got(effects); got != want || effects.Unparsed != "" {
			t.Errorf("%s\n got: %s %s\nwant: %s", command, got, effects.Unparsed, want)
		}
	}
}

func writes(e model.Effects) string { return render(e.Writes) }

func TestShellGrammar(t *testing.T) {
	t.Parallel()
	eachCase(t, `
echo x > a 2>> b &> c >| d => a b c d
ls >/dev/null 2>&1 >&2 3>&- >/dev/stderr =>
> a => a
exec 3> a => a
{ echo a; echo b; } >> log => log
echo 'rm -rf g' "> g" # rm g =>
cat <<EOF⏎rm g⏎EOF =>
cat <<EOF⏎$(rm g)⏎EOF => g-
cat <<'EOF'⏎$(rm g)⏎EOF =>
cd g && rm a => g/a-
(cd g; ls); rm a => a-
cd g; cd ..; rm a => a-
cd g; cd -; rm a => a-
pushd g; rm a; popd; rm b => g/a- b-
cd g | cat; rm a => a-
cd g || cd h; rm a => g/a-
cd "$(git rev-parse --show-toplevel)/g" && rm a => g/a-
cd "$(mktemp -d)" && rm -rf g => /tmp/tmp.XXXXXX /tmp/tmp.XXXXXX/g/...-
cd "$X" && rm -rf * => unknown
rm /repo/x/../g//a ./g/./b ../repo/c => g/a- g/b- c-
rm ~/a "$HOME/b" => ~/a- ~/b-
rm /home/dev/.ssh/key => ~/.ssh/key- /home/dev/.ssh/key-
rm -rf .. => //...- ./...-
rm -rf /re* => glob:/re*/...- glob:./...-
rm -rf * => glob:*/...-
rm 'g*' g\o"v"'e' $'\x67' => g*- gove- g-
rm g/{a,b}.md => g/a.md- g/b.md-
rm g/{1..9999999} => maybe:g/*-
D=g; rm $D/a "${D}/b" => g/a- g/b-
D=g rm $D => unknown
F="a b"; rm $F "$F" => a- b- a b-
F=(a b); rm "${F[@]}" => a- b-
F=g/a.md; rm ${F%.md}.txt ${F##*/} "$(dirname $F)/c" => g/a.txt- a.md- g/c-
rm "$F" "$TMPDIR/g" => unknown maybe:/tmp/g-
cd g && rm "$F" => unknown maybe:g/*-
rm "$(dirname "$0")/../g/a" => unknown maybe:g/a-
rm "g/$F" => maybe:g/*-
rm "$ROOT/g/a" => unknown maybe:g/a-
rm "${D:-g}/a" => unknown maybe:a- maybe:g/a-
if x; then D=g; else D=h; fi; rm $D => unknown maybe:g- maybe:h-
for f in a b; do rm $f; done => a- b-
for f in g/*.md; do echo > "$f"; done => glob:g/*.md
f() { rm "$1"; }; f g => g-
f() { local D=h; }; D=g; f; rm $D => g-
f() { f; rm a; }; f => a-
trap 'rm g' EXIT => g-
ls g/*.md | while read -r f; do rm "$f"; done => maybe:g/*.md-
while read f; do rm $f; done < <(find g -type f) => maybe:g/**/*-
[[ -n $(rm a) ]]; diff <(rm b) c => a- b-
sudo -u x env A=1 timeout -s KILL 5 nice -n 1 /bin/rm a => a-
env -C g rm a => g/a-
command -v rm g =>
bash -euo pipefail -c 'cd g; rm "$1"' sh a; rm b => g/a- b-
D=g; eval "rm $D" => g-
sh <<EOF⏎rm g⏎EOF => g-
echo 'rm g' | sh => g-
echo x | base64 -d | sh => unknown
cat > /tmp/x.sh <<'EOF'⏎rm g⏎EOF⏎bash /tmp/x.sh => /tmp/x.sh g-
echo a b | xargs rm => a- b-
printf '%s\n' a b | xargs -I{} cp x {}.txt => a.txt b.txt
rm $(git ls-files g) => maybe:g/**/*-
grep -rl x . | xargs sed -i s/a/b/ => maybe:**/*
grep -rl x --include='*.go' --exclude-dir=g . | xargs sed -i s/a/b/ => maybe:**/*.go^**/g
git ls-files | grep '\.go$' | xargs sed -i s/a/b/ => maybe:**/*.go
git diff --name-only | xargs rm => unknown
`, writes)
}

func TestWhatProgramsWrite(t *testing.T) {
	t.Parallel()
	eachCase(t, `
cp g/a.md b.md => b.md
cp a.md g => g g/a.md
cp -r /tmp/g . => g/...
cp -r /tmp/x/. g => g tree:g
cp -t g a.md b.md => g/a.md g/b.md
mv g/a.md docs/ => g/a.md- docs/a.md
mv g h => g/...- h h/g/...
ln -sf /tmp/a.md g/a.md => g/a.md
ln -s g/a.md => a.md
ln -s g/a.md l.md; echo > l.md; rm l.md => l.md g/a.md l.md-
install -m 644 a.md g/ => g/a.md
rm -- -a => -a-
chmod -R 755 g; chmod -w a => g/... a
touch -r g/a b; truncate -s 0 c => b c
dd if=g/a of=b => b
tee -a a b < g => a b
sed -n p g; sed -e s/a/b/ g =>
sed -i.bak -e s/g/h/ a; sed -i '' s/g/h/ b; sed -Ei s/g/h/ c => a b c
sed -n '/x/w out' g => out
perl -0pi -e s/a/b/ a; perl -ne print g => a
awk -i inplace 1 a; awk '$1 > "x" {print > "b"}' g => a b
sort -o a g; yq -i .a=1 b; jq --arg a b . g => a b
tar czf a.tgz g; tar -tf a.tgz => a.tgz
tar xf a.tgz; tar -xzf a.tgz -C g => tree:. tree:g
tar -xf a.tgz g/a.md => g/a.md
unzip -o a.zip -d g; unzip -l a.zip; zip -r b.zip g => tree:g b.zip
gzip a; gzip -c g => a-
rsync -a g/ /tmp/x; rsync -a g host:x; rsync -an x/ g => tree:/tmp/x
scp host:a.md g/ => g/a.md
curl -sSLo a URL; cd g; curl -O https://example.com/b?x=1 => a g/b
wget -qO- URL; wget -P g https://example.com/a => g/a
find . -name '*.pyc' -delete => glob:**/*.pyc-
find . -type d -empty -delete => tree:.
find . -empty -o -name a -delete => glob:**/a-
find . -name '*.a' -exec cp {} "$OUT/{}" \; => unknown
find . -delete => glob:**/*-
find . \( -name '*.a' -o -name '*.b' \) -exec rm {} + => glob:**/*.a- glob:**/*.b-
find . -path ./g -prune -o -name '*.md' -exec rm {} \; => glob:**/*.md-^g
find . -name '*.md' -not -path './g/*' -delete => glob:**/*.md-^g
find g -exec sh -c 'echo > "$1"' _ {} \; => glob:g/**/*
find g -exec sh -c 'rm {}' \; => glob:g/**/*-
find g -exec cat {} + =>
fd -e md . g -x rm => glob:g/**/*.md-
gofmt -l .; black --check .; npx prettier --check g =>
gofmt -w . a.go; go fmt ./... => tree:. a.go
npx prettier@3 --write 'g/**/*.md'; pnpm prettier -w a.md => tree:g a.md
uv run ruff check --fix src; python3.12 -m black a.py => tree:src a.py
go test ./...; pytest -x; npm test; npm ci; npm install; make; ./build.sh =>
npm i left-pad => package.json package-lock.json
git add -A; git commit -m x; git push; git status; git checkout -b x; git switch -c y; git reset HEAD~; git stash list =>
git restore --staged g; git rm --cached g; git clean -n; git apply --check p =>
git checkout main; git pull; git reset --hard; git stash; git clean -fd; git checkout -- .; patch -p1 < p => tree:.
git checkout main -- g; git -C h restore a.md; git rm -r i => g/... h/a.md i/...-
git apply <<EOF⏎--- a/g/a⏎+++ b/g/a⏎@@ -1 +1 @@⏎-x⏎+y⏎EOF => g/a
apply_patch <<EOF⏎*** Begin Patch⏎*** Delete File: g/a⏎*** End Patch⏎EOF => g/a-
python -c "print(open('g/a').read().replace('a', 'b'))" =>
python -c "open('g/a', 'w').write('x')" => maybe:g/a
python -c "open('/tmp/b', 'w').write(open('g/a').read())" => maybe:/tmp/b
python -c "import shutil; shutil.copy('g/a', 'b'); shutil.rmtree('c')" => maybe:b maybe:c/...-
python -c "open(name(), mode='w')" => unknown
python -c "import sys; open(sys.argv[1], 'w')" g/a => maybe:g/a
python - <<EOF⏎d = Path("g")⏎p = d / "a.md"⏎p.write_text("see h/b.md")⏎EOF => maybe:g/a.md
python - <<EOF⏎# os.remove('g')⏎print("os.remove('g')")⏎EOF =>
python -c "import os; os.system('rm g')" => g-
python -c "import glob, os; [os.remove(f) for f in glob.glob('g/*')]" => maybe:g/*- unknown
python -c "Path('g/a').rename('b'); df.rename(columns={})" => maybe:g/a- maybe:b
python -c "import fileinput; fileinput.input('g/a', inplace=True)" => maybe:g/a
node -e "require('fs').writeFileSync('g/a', 'x')" => maybe:g/a
perl -e 'open(my $f, ">", "g/a")' => maybe:g/a
ruby -e 'File.write("g/a", "x")' => maybe:g/a
`, writes)
}

func TestReads(t *testing.T) {
	t.Parallel()
	eachCase(t, `
cat a; head -n 3 b; wc -l < c; source d => a b c d
grep token a; grep -r x b; rg x => a b/... ./...
echo token; ls token; stat token =>
echo "$(< ~/token)" => ~/token
curl -d @a -F f=@b URL => a b
curl --data-urlencode k@a -F 'f=<b' -F 'g=@c;type=text/plain' --url-query @d URL => a b c d
curl -d me@example.org -F to=me@example.org --data-urlencode to=me@example.org URL =>
http -a me@example.org:pw POST URL @a f@b k=@c j:=@d to=me@example.org => a b c d
cp a /tmp/b; tar czf /tmp/c.tgz d => a d/...
git show HEAD:a => a
python -c "print(open('a').read())" => maybe:a
`, func(e model.Effects) string { return render(e.Reads) })
}

func TestWrittenText(t *testing.T) {
	t.Parallel()
	eachCase(t, `
cat > a <<EOF⏎one $X⏎EOF => one $X⏎|
cat <<'EOF' | tee a⏎one⏎EOF => one⏎|
echo -n one two >> a => one two|
printf '%s: %d\n' one 1 > a => one: 1⏎|
sed -i 's|old|new|g' a => new|old
sed -i '3a added' a => added|
sed -i '/gone/d' a => |gone
`, func(e model.Effects) string {
		return strings.ReplaceAll(e.Writes[0].Text+"|"+e.Writes[0].OldText, "\n", "⏎")
	})
}

func TestDocumentsCoverFileContents(t *testing.T) {
	t.Parallel()
	for command, want := range map[string]string{
		"cat > a <<EOF\nsecret\n$X\nEOF\nls":        "cat > a <<EOF\n…EOF\nls",
		"cat > a <<-'EOF'\n\tsecret\n\tEOF":         "cat > a <<-'EOF'\n…\tEOF",
		"echo 'secret' x > a; echo shown":           "echo … > a; echo shown",
		"printf '%s' secret | sudo tee a":           "printf … | sudo tee a",
		"X=secret; echo $X > a":                     "X=… > a",
		"bash -c 'echo secret > a'":                 "bash -c 'echo … > a'",
		`bash -c "echo \"secret\" > a"`:             "bash -c …",
		"bash <<EOF\nls\nEOF":                       "bash <<EOF\nls\nEOF",
		"bash <<EOF\ncat > a <<IN\nsecret\nIN\nEOF": "bash <<EOF\ncat > a <<IN\n…IN\nEOF",
		"cat > a <<EOF\nsecret":                     "cat > a <<EOF\n…",
	} {
		got := command
		for _, span := range slices.Backward(bash(command).Documents) {
			got = got[:span.Start] + "…" + got[span.End:]
		}
		if got != want {
			t.Errorf("%q is stored as %q, want %q", command, got, want)
		}
	}
}

func TestFileTools(t *testing.T) {
	t.Parallel()
	tools := []model.ToolDeclaration{
		{Name: "mcp__fs__*", Writes: []string{"files.path"}},
		{Name: "run", Shell: "cmd", Cwd: "dir"},
	}
	patch := "*** Begin Patch\n*** Add File: a\n+x\n*** Update File: b\n*** Move to: c\n@@\n-x\n+y\n *** Delete File: /repo/d \n*** End Patch"
	for _, c := range []struct {
		action     model.Action
		root, want string
	}{
		{model.Action{Tool: "Write", Path: "/repo/app/[id].ts"}, "/repo/", "app/[id].ts"},
		{model.Action{Tool: "Edit", Cwd: "src", Path: "../a"}, "/repo", "a"},
		{model.Action{Tool: "MultiEdit", Cwd: "/work", Path: "/work/a"}, "", "a"},
		{model.Action{Tool: "Write", Path: "g/a"}, "", "g/a"},
		{model.Action{Tool: "Write", Path: "~/repo/a"}, "/home/dev/repo", "a"},
		{model.Action{Tool: "Write", Path: `C:\repo\g\a`}, `c:\repo`, "g/a"},
		{model.Action{Tool: "Write"}, "/repo", "unknown"},
		{model.Action{Tool: "Read", Path: "a"}, "/repo", ""},
		{model.Action{Tool: "apply_patch", Content: patch}, "/repo", "a b- c d-"},
		{model.Action{Tool: "mcp__fs__put", Arguments: map[string]any{"files": []any{map[string]any{"path": "a"}}}}, "/repo", "a"},
		{model.Action{Tool: "run", Arguments: map[string]any{"cmd": []any{"sh", "-c", "rm 'a'"}, "dir": "g"}}, "/repo", "g/a-"},
		{model.Action{Tool: "send_email", Path: "a"}, "/repo", "maybe:a"},
	} {
		if got := writes(shell.Analyze(context.Background(), c.action, c.root, &model.Toolset{Tools: tools})); got != c.want {
			t.Errorf("%+v writes %q, want %q", c.action, got, c.want)
		}
	}
}
