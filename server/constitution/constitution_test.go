package constitution_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"

	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/model"
)

const incidentDir = "../../client/examples/incident/governance"

func TestShippedFoldersAreClean(t *testing.T) {
	t.Parallel()
	for name, files := range map[string][]model.File{"starter": constitution.Starter(), "incident": readDir(t, incidentDir)} {
		_, problems := constitution.Lint(nil, files)
		for _, p := range problems {
			if p.Severity != model.SeverityNote {
				t.Errorf("%s: %s", name, p)
			}
		}
	}
}

func TestIncident(t *testing.T) {
	t.Parallel()
	c := lint(t, nil, readDir(t, incidentDir))
	for ref, want := range map[string]string{"citation-verifier": "citation-authority", "quality-loop": "quality-gate", "schema-templates": "schema-templates"} {
		if got := c.Resolve(ref); len(got) != 1 || got[0].ID != want || got[0].Text == "" || strings.HasPrefix(got[0].Text, "---") {
			t.Errorf("Resolve(%q) = %+v, want %s", ref, got, want)
		}
	}
	if len(c.CanonicalSkills) != 2 || len(c.Imports) != 1 {
		t.Fatalf("%d canonical skills and %d imports, want 2 and 1", len(c.CanonicalSkills), len(c.Imports))
	}
	if imp := c.Imports[0]; imp.Name != "blog-publish" || imp.Version != "2.1.0" || !imp.Approved || imp.Source != model.SkillGenerated || imp.Files != nil {
		t.Errorf("import = %+v", imp)
	}
}

// Every block of the manual that is tagged with a file name goes into one folder.
func TestManualExamples(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/reference/governance-folder.md")
	must(t, err)
	f := folder{}
	for _, m := range regexp.MustCompile("(?s)```\\w+ title=\"([^\"]+)\"\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		f[m[1]] = m[2]
	}
	revision, problems := constitution.Lint(nil, f.files())
	if revision == nil || len(f) < 6 || strings.Contains(lines(problems), "warning") {
		t.Errorf("%d files in the manual:\n%s", len(f), lines(problems))
	}
}

func TestEveryKey(t *testing.T) {
	t.Parallel()
	c := lint(t, nil, minimal.with(folder{
		"constraints-registry.json": `{"constraints": {"history": {"canonical_source": "./docs/git.md", "type": "policy"}}}`,
		"docs/git.md":               "History is kept.\n",
		"rules/git/push.md": ruleFile(`description: Pushing: the rules
always:` + "\u00a0" + `yes
paths: [**/*.go, ./api/]
task_types: fix, release
refs: git
enforce:
  - command: {program: ./bin/git, subcommand: [push, stash  drop], flags: "--force, -f", without_flags: -n, args: main, env: CI}
    effect: Ask
    message: Ask first
  - {write: "*.{key,pem}", tool: Write, when: "true", requires: lint}
examples:
  allow: [git status, {tool: pay, arguments: {sum: 5}}]`),
		"charter.yaml": `
strict: true
checks:
  lint: {command: [{program: make}], tool: linter, proves: git, inputs: src/**, subject: operands, pass_pattern: ok, fail_pattern: bad}
tools:
  "mcp__*": {shell: cmd, cwd: dir, writes: to, reads: [from], content: text}
gate:
  max_rejections: 2
  idle_timeout: 30m
  criteria: {ticket: {description: The ticket, pattern: 'T-\d+'}}
  profiles:
    - {name: docs, paths: docs/, checks: []}
    - {name: release, task_types: release, criteria: [ticket]}
approval: {quorum: 2, ttl: 10m}
routing: {redeliver_after: 50}
`,
	}).files())
	want := &model.Constitution{
		Text: "# Be careful\n",
		Rules: []model.Rule{{
			ID: "git/push", Source: "rules/git/push.md", Description: "Pushing: the rules", Body: "Do as it says.", Always: true,
			Paths: []string{"**/*.go", "api/**"}, TaskTypes: []string{"fix", "release"}, Refs: []string{"history"},
			Enforce: []model.Enforcement{
				{Effect: model.Ask, Message: "Ask first", Command: &model.CommandPattern{
					Programs: []string{"git"}, Subcommands: []string{"push", "stash drop"}, Flags: []string{"--force", "-f"},
					WithoutFlags: []string{"-n"}, Args: []string{"main"}, Env: []string{"CI"},
				}},
				{Effect: model.Deny, Write: []string{"*.{key,pem}"}, Tool: []string{"Write"}, When: "true", Requires: "lint"},
			},
			Examples: []model.RuleExample{
				{Want: model.Allow, Action: model.Action{Tool: model.ToolBash, Command: "git status"}},
				{Want: model.Allow, Action: model.Action{Tool: "pay", Arguments: map[string]any{"sum": 5.0}}},
			},
		}},
		Constraints: []model.Constraint{{
			ID: "history", Type: "policy", Source: "docs/git.md", SourceName: "git", Text: "History is kept.", Digest: model.Digest([]byte("History is kept.\n")),
		}},
		Checks: []model.Check{{
			Name: "lint", Commands: []model.CommandPattern{{Programs: []string{"make"}}}, Tools: []string{"linter"}, Proves: "history",
			Inputs: []string{"src/**"}, Subject: "operands", PassPattern: "ok", FailPattern: "bad",
		}},
		Toolset:  model.Toolset{Tools: []model.ToolDeclaration{{Name: "mcp__*", Shell: "cmd", Cwd: "dir", Writes: []string{"to"}, Reads: []string{"from"}, Content: "text"}}},
		Criteria: []model.Criterion{{Name: "ticket", Description: "The ticket", Pattern: `T-\d+`}},
		Profiles: []model.GateProfile{
			{Name: "docs", Paths: []string{"docs/**"}, Criteria: model.BuiltinCriteria()},
			{Name: "release", TaskTypes: []string{"release"}, Criteria: []string{"ticket"}, Checks: []string{"tests"}},
		},
		Settings: model.Settings{Strict: true, Quorum: 2, MaxRejections: 2, ApprovalTTL: 10 * time.Minute, IdleTimeout: 30 * time.Minute, RedeliverAfter: 50},
	}
	if diff := cmp.Diff(want, c, cmpopts.EquateEmpty(), cmpopts.IgnoreTypes(model.Position{})); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestSavedFormsGiveTheSameRevision(t *testing.T) {
	t.Parallel()
	clean := folderOf(readDir(t, incidentDir))
	want := lint(t, nil, clean.files())
	for name, save := range map[string]func(string) string{
		"CRLF": func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"BOM":  func(s string) string { return "\ufeff" + s },
		"UTF-16": func(s string) string {
			s, _ = unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(s)
			return s
		},
	} {
		saved := folder{}
		for file, text := range clean {
			saved[file] = save(text)
		}
		if diff := cmp.Diff(want, lint(t, nil, saved.files()), cmpopts.IgnoreFields(model.Constitution{}, "CanonicalSkills")); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	const rule, config, registry, inventory = "rules/a.md", "charter.yaml", "constraints-registry.json", "capabilities.json"
	guard := ruleFile("enforce:\n  - write: a")
	bomb := "a: &a [x, x, x, x, x, x, x, x, x]\n"
	for c := 'b'; c <= 'k'; c++ {
		bomb += fmt.Sprintf("%c: &%[1]c [%s]\n", c, strings.Repeat(fmt.Sprintf("*%c, ", c-1), 9))
	}
	for _, c := range []struct{ file, text, want string }{
		{rule, ruleFile("enfroce:\n  - write: a"), `:2: error: unknown key "enfroce"; did you mean "enforce"?`},
		{rule, ruleFile("globs: a"), `:2: error: …did you mean "paths"?`},
		{rule, ruleFile("enforce:\n  - command: {program: git, flag: -f}"), `:3: error: …did you mean "flags"?`},
		{rule, ruleFile("always: true\nalways: false"), `:3: error: duplicate key "always": it is already on line 2`},
		{rule, ruleFile("always: maybe"), `:2: error: always: expected true or false`},
		{rule, ruleFile("enforce:"), `:2: error: enforce: is empty`},
		{rule, ruleFile("enforce:\n  - write: a\n  - effect: ask"), `:4: error: …matches nothing`},
		{rule, ruleFile("enforce:\n  - {write: [], tool: Write}"), `:3: error: write: is empty`},
		{rule, ruleFile("enforce:\n  - {write: a, effect: block}"), `:3: error: …warn, confirm, ask, deny, halt`},
		{rule, ruleFile("enforce:\n  - {write: a, requires: test}"), `:3: error: unknown check…did you mean "tests"?`},
		{rule, ruleFile("enforce:\n  - command: git push"), `:3: error: command: expected the parts`},
		{rule, ruleFile("enforce:\n  - command: {program: git push}"), `:3: error: …more than one word`},
		{rule, ruleFile("enforce:\n  - command: {program: git, flags: –force}"), `:3: error: …not one option`},
		{rule, ruleFile("enforce:\n  - write: secrets\\**"), `:3: error: …backslash`},
		{rule, ruleFile("enforce:\n  - write: “a/**”"), `:3: error: …curly quotes`},
		{rule, ruleFile("enforce:\n  - write: 'a/{b'"), `:3: error: …not a glob`},
		{rule, ruleFile("enforce:\n  - when: !strict x"), `:3: error: …as a tag`},
		{rule, ruleFile("enforce:\n  - when: nosuch > 1"), `:3: error: when:`},
		{rule, ruleFile("enforce:\n\t- write: a"), `:3: error: …tab`},
		{rule, ruleFile("enforce:\n  - write: a\nexamples:\n  deny: [touch b]"), `:5: error: `},
		{rule, ruleFile("examples:\n  allow:\n    - git commit -m 'fix: x'"), `:4: error: …in quotes`},
		{rule, ruleFile("refs: [nothing]"), `:2: error: unknown reference "nothing"`},
		{rule, "# Title\n" + guard, `:3: error: "enforce" is outside the frontmatter`},
		{rule, "—\nalways: true\n—\nText", `:2: error: "always" is outside the frontmatter`},
		{rule, "---\nenforce:\n  - write: a\nText", `:1: error: the frontmatter is never closed`},
		{rule, "---\nalways: true\n---\nenforce:\n  - write: a\n---\n", `:4: error: "enforce" is outside`},
		{rule, "```markdown\n" + guard + "```\n", `:1: error: …inside a code fence`},
		{rule, ruleFile("enforce:\n  - write:\n      a/**\n      b/**"), `:3: error: …not one glob`},
		{rule, "<<<<<<< HEAD\nA\n=======\nB\n", `:1: error: …merge conflict`},
		{rule, "ok\ncaf\xe9", `:2: error: …not UTF-8`},
		{rule, "a\x00", `:1: error: …NUL`},
		{rule, ruleFile(`description: "a\0"`), `:2: error: …NUL`},
		{rule, strings.Repeat("a", constitution.MaxFileBytes+1), `: error: …the limit is 4 MiB`},
		{"rules/charter/a.md", "Text", `: error: …kept for Charter's own`},
		{"rules/a.txt", guard, `: error: …must end in .md`},
		{"rule/a.md", guard, `: error: …belongs in rules/`},
		{"charter.yml", "strict: true", `: error: …must be charter.yaml`},
		{"constraints_registry.json", "{}", `: error: …must be constraints-registry.json`},
		{"constitution.md", " \n", `: error: the file is empty`},
		{"constitution.md", guard, `:2: error: enforce has no effect here`},
		{config, "gate:\n  max_rejection: 2", `:2: error: …did you mean "max_rejections"?`},
		{config, "strict: false\n---\nstrict: true", `:2: error: …second document`},
		{config, "approval: {quorum: 0}", `:1: error: quorum: expected a whole number`},
		{config, "approval: {ttl: 60}", `:1: error: ttl: expected a length of time`},
		{config, "checks:\n  lint:", `:2: error: …give it a command or a tool`},
		{config, "checks:\n  lint: {command: {subcommand: lint}}", `:2: error: …any program could pass`},
		{config, "checks:\n  lint: {command: {program: a}, subject: operand}", `:2: error: …did you mean "operands"?`},
		{config, "checks:\n  lint: {tool: a, proves: b}", `:2: error: unknown reference "b"`},
		{config, "checks:\n  lint: {tool: a, pass_pattern: '('}", `:2: error: pass_pattern: `},
		{config, "checks:\n  lint: {tool: 'a['}", `:2: error: …not a glob`},
		{config, "tools:\n  'a[': {shell: cmd}", `:2: error: …not a glob`},
		{config, "tools:\n  Bash: {shell: other}", `:2: error: …built in`},
		{config, "tools:\n  run: {shell: true}", `:2: error: …name of an argument`},
		{config, "gate:\n  profiles:\n    - {name: a, criteria: [test]}", `:3: error: unknown criterion…"tests"`},
		{config, "gate:\n  profiles:\n    - name: a\n      checks:", `:4: error: …write [] for none`},
		{config, bomb, `:…aliases repeat`},
		{config, "a: &a [*a]", `:1: error: …nest more than`},
		{registry, `{"constraints": {` + "\n" + `"a": {"canonical_source": "constitution.md"},` + "\n" + `"a": {}}}`, `:3: error: duplicate key "a"`},
		{registry, `{"constraints": {"a": {"canonical_source": "Constitution.md"}}}`, `:1: error: …does not exist; did you mean "constitution.md"?`},
		{registry, `{"constraints": {"a": {"canonical_source": "../a.md"}}}`, `:1: error: …outside the folder`},
		{registry, `{"constraints": {"a": {"canonical_source": ["a", "b"]}}}`, `:1: error: …exactly one`},
		{registry, `{"constraints": {"a": {}}}`, `:1: error: …no canonical_source`},
		{registry, "{\n\"constraints\": {},\n}", `:3: error: not valid JSON`},
		{inventory, `{"skills": [{"name": "a", "aproved": true}]}`, `:1: error: …did you mean "approved"?`},
		{inventory, `{"skills": [{"name": "a", "governance_refs": ["b"]}]}`, `:1: error: unknown reference "b"`},
		{inventory, `{"skills": [{"name": "a"}, {"name": "a"}]}`, `:1: error: …twice`},
		{inventory, `{"skills": [{"name": "Not A Name"}]}`, `:1: error: …cannot be imported`},
		{inventory, `{"skills": [{"name": "a", "path": "skills/b"}]}`, `:1: error: path: `},
	} {
		revision, problems := constitution.Lint(nil, minimal.with(folder{c.file: c.text}).files())
		wantProblem(t, problems, c.file+c.want)
		if revision != nil {
			t.Errorf("%s%s: a revision was built", c.file, c.want)
		}
	}
}

func TestAllProblemsAtOnceAndRulesStillListed(t *testing.T) {
	t.Parallel()
	files := folder{"rules/a.md": ruleFile("alway: true\nrefs: x"), "rules/b.md": "Fine.", "charter.yaml": "strct: true", "skills/s/SKILL.md": "Steps."}.files()
	if _, problems := constitution.Build(nil, files); len(problems) != 4 {
		t.Errorf("want four problems:\n%s", lines(problems))
	}
	if listing := constitution.List(nil, files); len(listing.Rules) != 2 || listing.Skills[0] != (constitution.ListedSkill{Name: "s", Source: "skills/s/SKILL.md"}) {
		t.Errorf("listing = %+v", listing)
	}
}

func TestSettingsInCodeFencesAreProse(t *testing.T) {
	t.Parallel()
	lint(t, nil, minimal.with(folder{"rules/a.md": "Write rules so:\n\n```yaml\n" + ruleFile("enforce:\n  - write: a") + "```\n"}).files())
}

func TestUntrustedPaths(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"", ".", "../a", "/a", "C:/a", "a//b", `a\b`, "a\x00", "a\xff", "a\x1b[0m", ".git/config", "constitution.md", "constitution.md/a", strings.Repeat("a/", 600)} {
		revision, problems := constitution.Build(nil, append(minimal.files(), model.File{Path: name}))
		if revision != nil || strings.ContainsAny(strings.ToValidUTF8(lines(problems), "\x00"), "\x00\x1b") {
			t.Errorf("%q: built %v, with %q", name, revision != nil, lines(problems))
		}
	}
}

func TestPathsThatADiskWouldJoin(t *testing.T) {
	t.Parallel()
	for _, other := range []string{"rules/Style.md", "rules/ſtyle.md", "rules/STYLE.md/a.md", "rules/.git./a.md"} {
		if revision, _ := constitution.Build(nil, minimal.with(folder{"rules/style.md": "Text", other: "Other text"}).files()); revision != nil {
			t.Errorf("%q is accepted beside rules/style.md", other)
		}
	}
	revision, problems := constitution.Build(nil, minimal.with(folder{"skills/straße/SKILL.md": "---\nname: straße\ndescription: Roads\n---\nSteps."}).files())
	if revision == nil || !strings.Contains(lines(problems), `known as "strasse"`) {
		t.Errorf("built %v, with %q", revision != nil, lines(problems))
	}
}

func TestASkillWithAnOddVersionGetsOneFromItsDigest(t *testing.T) {
	t.Parallel()
	skill := model.File{Path: "skills/notes/SKILL.md", Data: []byte("---\nname: notes\ndescription: Take notes\nmetadata: {version: 1.0 beta}\n---\nWrite.")}
	revision, problems := constitution.Build(nil, append(minimal.files(), skill))
	if revision == nil || !strings.HasPrefix(revision.Constitution.Imports[0].Version, "0.0.0-") || !strings.Contains(lines(problems), `"1.0 beta"`) {
		t.Errorf("built %v, with %q", revision != nil, lines(problems))
	}
}

func TestLimits(t *testing.T) {
	t.Parallel()
	many, large := minimal.files(), minimal.files()
	for i := range constitution.MaxRules + 1 {
		many = append(many, model.File{Path: fmt.Sprintf("rules/%d.md", i), Data: []byte("Text")})
	}
	_, problems := constitution.Build(nil, many)
	wantProblem(t, problems, "error: the folder has 20001 rules")
	if revision, problems := constitution.Build(nil, many[:len(many)-1]); revision == nil {
		t.Errorf("at the limit:\n%s", lines(problems))
	}
	data := make([]byte, constitution.MaxFileBytes)
	for i := range constitution.MaxRevisionBytes / len(data) {
		large = append(large, model.File{Path: fmt.Sprint(i), Data: data})
	}
	_, problems = constitution.Build(nil, large)
	wantProblem(t, problems, "error: …the limits are 40 MiB")
}

func FuzzBuild(f *testing.F) {
	for _, file := range readDir(f, incidentDir) {
		f.Add(string(file.Data))
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range []string{"rules/a.md", "charter.yaml", "constraints-registry.json", "capabilities.json", "skills/a/SKILL.md", "_included/a/CLAUDE.md", "_included/a/b.mdc"} {
			revision, problems := constitution.Build(nil, minimal.with(folder{name: text}).files())
			if (revision == nil) != model.HasErrors(problems) {
				t.Errorf("%s: built %v, with:\n%s", name, revision != nil, lines(problems))
			}
		}
	})
}

func BenchmarkBuild(b *testing.B) {
	for _, rules := range []int{1000, 10_000} {
		files := minimal.files()
		for i := range rules {
			head := fmt.Sprintf("description: Rule %d\npaths: [\"svc%[1]d/**\"]\nenforce:\n  - command: {program: tool%[1]d, flags: [--force]}", i)
			files = append(files, model.File{Path: fmt.Sprintf("rules/%d.md", i), Data: []byte(ruleFile(head) + strings.Repeat("A line of advice for the agent to read.\n", 50))})
		}
		b.Run(fmt.Sprint(rules), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if revision, problems := constitution.Build(nil, files); revision == nil {
					b.Fatal(lines(problems))
				}
			}
		})
	}
}
