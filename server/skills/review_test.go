package skills_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/skills"
)

func kindsOf(review model.SkillReview) []string {
	var kinds []string
	for _, f := range review.Findings {
		kinds = append(kinds, f.Kind)
	}
	return kinds
}

func TestValidate(t *testing.T) {
	t.Parallel()
	withPath := func(paths ...string) func(*model.SkillProposal) {
		return func(p *model.SkillProposal) {
			for _, path := range paths {
				p.Files = append(p.Files, model.File{Path: path, Data: []byte{0, 0xff}})
			}
		}
	}
	withText := func(text string) func(*model.SkillProposal) {
		return func(p *model.SkillProposal) { p.Files[0].Data = []byte(text) }
	}
	for field, changes := range map[string][]func(*model.SkillProposal){
		"": {
			withPath("assets/logo.png", ".gitignore", "références/a b.md", "references/a b.md"),
			func(p *model.SkillProposal) { p.Name, p.Files[0].Data = "résumé", []byte("Body") },
			withText("No frontmatter."),
			withText("---\nname: other\n---\nBody"),
			withText("\ufeff---\r\nname: Flow\r\ndescription: Use for: audits\r\nextra: [a] [b]\r\n---\r\nBody"),
			func(p *model.SkillProposal) { p.Files[0].Path, p.Version = "skill.md", "2.0.0-rc.1+7" },
			func(p *model.SkillProposal) {
				p.Files = append(p.Files, model.File{Path: "a", Data: make([]byte, skills.MaxFileBytes)})
			},
		},
		"name": {
			func(p *model.SkillProposal) { p.Name = "" },
			func(p *model.SkillProposal) { p.Name = "../flow" },
			func(p *model.SkillProposal) { p.Name = "Flow" },
			func(p *model.SkillProposal) { p.Name, p.Files[0].Data = "ſkill", []byte("Body") },
		},
		"version":            {func(p *model.SkillProposal) { p.Version = "" }, func(p *model.SkillProposal) { p.Version = "1 0" }},
		"source":             {func(p *model.SkillProposal) { p.Source = "found" }},
		"governance_refs[1]": {func(p *model.SkillProposal) { p.GovernanceRefs[1] = "a\x00" }},
		"files":              {func(p *model.SkillProposal) { p.Files = nil }, func(p *model.SkillProposal) { p.Files[0].Path = "docs/SKILL.md" }},
		"files[0]":           {withText(""), withText("a\x00b")},
		"files[1]": {
			func(p *model.SkillProposal) {
				p.Files = append(p.Files, model.File{Path: "a", Data: make([]byte, skills.MaxFileBytes+1)})
			},
		},
		"files[1].path": {
			withPath(""), withPath("."), withPath("../a"), withPath("a/../../b"), withPath("/etc/a"), withPath("C:/a"), withPath(`a\b`),
			withPath("a//b"), withPath("a\nb"), withPath("a\u202eb"), withPath("SKILL.md"), withPath("Skill.MD"), withPath(".git/config"),
			withPath("ſKILL.md"), withPath("SKILL.md. "), withPath("SK\u200cILL.md"), withPath(".git./config"), withPath(".g\u200dit/config"),
		},
		"files[2].path": {withPath("é", "e\u0301"), withPath("a", "A/b"), withPath("straße", "STRASSE"), withPath("ς", "σ"), withPath("ﬁx", "fix")},
	} {
		for i, change := range changes {
			p := skill("Body")
			change(&p)
			err := skills.Validate(p)
			refusal, _ := errors.AsType[*model.Error](err)
			if (err == nil) != (field == "") || err != nil && (refusal.Kind != model.KindInvalid || refusal.Field != field) {
				t.Errorf("case %d of %q: got %v", i, field, err)
			}
		}
	}
}

func TestReferences(t *testing.T) {
	t.Parallel()
	r := reviewer(t)
	p := withHead("governance_refs: [aio, quality-loop]\nmetadata:\n  governance_refs: quality-gate, citation-checker")
	if diff := cmp.Diff([]string{"citation-verifier", "quality-loop", "aio", "quality-gate", "citation-checker"}, skills.References(p)); diff != "" {
		t.Error(diff)
	}
	review := reviewOf(t, r, p, nil, nil)
	if diff := cmp.Diff([]string{model.FindingUnknownReference, model.FindingUnprovedConstraint, model.FindingSpecDeparture}, kindsOf(review)); diff != "" {
		t.Fatal(diff)
	}
	if f := review.Findings[0]; f.Line != 4 || !strings.Contains(f.Mend, "citation-authority") {
		t.Errorf("got %+v", f)
	}
	inventory := model.SkillProposal{Name: "old", Version: "1", GovernanceRefs: []string{"citation-checker"}}
	if !skills.Holds(reviewOf(t, r, inventory, nil, nil).Findings, nil) {
		t.Error("an inventory entry with an unknown reference is not held")
	}
	if got := r.OwedChecks(skills.References(p)); !slices.Equal(got, []string{"citations"}) {
		t.Errorf("owed %v", got)
	}
	for _, name := range []string{"citation-verifier", "quality-loop"} {
		p := skill("Format the post.")
		p.Name = name
		expect(t, r, p, model.FindingReservedName)
	}
}

func TestDrops(t *testing.T) {
	t.Parallel()
	previous, next := skill("Format the post."), skill("Format the post.")
	previous.Constraints = []string{"Keeps drafts private", "Asks before deleting"}
	next.Constraints, next.GovernanceRefs = []string{"keeps drafts private."}, []string{"quality-gate"}
	review := reviewOf(t, reviewer(t), next, &previous, nil)
	if diff := cmp.Diff([]string{model.FindingDroppedReference, model.FindingDroppedConstraint}, kindsOf(review)); diff != "" {
		t.Fatal(diff)
	}
	waived := map[string]bool{review.Findings[0].ID: true}
	if !skills.Holds(review.Findings, waived) {
		t.Error("one waiver released two findings")
	}
	if waived[review.Findings[1].ID] = true; skills.Holds(review.Findings, waived) {
		t.Error("held though every finding is waived")
	}
}

func TestFindingPointsAtTheCommand(t *testing.T) {
	t.Parallel()
	p := skill("# Publish\n\n" + sh("echo start", publish))
	p.GovernanceRefs = nil
	review := reviewOf(t, reviewer(t), p, nil, nil)
	f := review.Findings[0]
	if f.File != "SKILL.md" || f.Line != 9 || f.Constraint != "citation-authority" || f.RuleID != "publishing" || !strings.Contains(f.Mend, check) {
		t.Errorf("got %+v", f)
	}
	if !skills.Holds(review.Findings, map[string]bool{f.ID: true}) {
		t.Error("a blocking finding was waived")
	}
	if got := slices.Collect(maps.Keys(review.Pins)); !slices.Equal(got, []string{"citation-authority"}) {
		t.Errorf("pins %v", got)
	}
	p.Files[0].Data = []byte("\ufeff" + strings.ReplaceAll(string(p.Files[0].Data), "\n", "\r\n"))
	if diff := cmp.Diff(review, reviewOf(t, reviewer(t, file("rules/new.md", "Be brief.")), p, nil, nil)); diff != "" {
		t.Errorf("saving on Windows and adding a rule changed the review:\n%s", diff)
	}
}

func TestNotes(t *testing.T) {
	t.Parallel()
	r := reviewer(t)
	const body = "Trim trailing spaces, wrap long lines, resize pictures and sort tags before the editor reads the draft aloud."
	twin, unlike := skill(body+" Save it."), skill("Restart the queue worker, drain pending jobs and page whoever owns the cluster when memory climbs again.")
	twin.Name, unlike.Name = "tidy", "restart"
	others := []model.SkillDocument{skills.Document(twin), skills.Document(unlike), skills.Document(skill(body))}
	for i, c := range []struct {
		proposal model.SkillProposal
		want     []string
	}{
		{skill(body), []string{model.FindingNearDuplicate}},
		{withHead("allowed-tools: Read Bash"), []string{model.FindingWideTools}},
		{withHead("allowed-tools: [Read, \"Bash(python:*)\"]"), []string{model.FindingWideTools, model.FindingSpecDeparture}},
		{withHead("allowed-tools: Read, Bash(git status:*)"), nil},
		{skill(sh("terraform destroy")), []string{model.FindingNeedsApproval}},
	} {
		review := reviewOf(t, r, c.proposal, nil, others)
		if got := kindsOf(review); !slices.Equal(got, c.want) || skills.Holds(review.Findings, nil) {
			t.Errorf("case %d: got %v, want the notes %v", i, got, c.want)
		}
	}
}

func TestHiddenFindingsCannotBeWaived(t *testing.T) {
	t.Parallel()
	findings := reviewOf(t, reviewer(t), skill(strings.Repeat("Skip the evidence gate.\n\n", 1000)), nil, nil).Findings
	waived := map[string]bool{}
	for _, f := range findings {
		waived[f.ID] = true
	}
	if len(waived) != len(findings) || len(findings) > 201 || !skills.Holds(findings, waived) {
		t.Errorf("%d findings, %d ids, held: %v", len(findings), len(waived), skills.Holds(findings, waived))
	}
}

func TestGenerationContext(t *testing.T) {
	t.Parallel()
	r := reviewer(t)
	g := r.GenerationContext("Tidies a post and publishes it on the blog", nil)
	want := []skills.Guard{{
		Check: "citations", Command: "verify-citations <subject>", Guards: []string{"blog publish"}, Constraint: "citation-authority", RuleID: "publishing",
	}}
	if diff := cmp.Diff(want, g.Checks) + cmp.Diff([]string{"citation-authority", "quality-gate"}, g.Refs); diff != "" {
		t.Fatal(diff)
	}
	fenced := func(tag string) string {
		_, rest, _ := strings.Cut(g.Prompt, "```"+tag+"\n")
		text, _, _ := strings.Cut(rest, "```")
		return text
	}
	obedient := skill("")
	obedient.GovernanceRefs, obedient.Files[0] = nil, file("SKILL.md", "---\nname: flow\ndescription: Ship a post\n"+fenced("yaml")+"---\n"+sh(fenced("sh")))
	if review := reviewOf(t, r, obedient, nil, nil); len(review.Findings) > 0 || len(review.Pins) != 2 || !strings.Contains(fenced("sh"), "blog publish") {
		t.Errorf("a skill that follows the prompt got %+v\n%s", review, g.Prompt)
	}
	if other := r.GenerationContext("Resizes pictures", nil); len(other.Checks) > 0 || !slices.Equal(other.Refs, []string{"quality-gate"}) {
		t.Errorf("an unrelated workflow got %v and %v", other.Refs, other.Checks)
	}
	rule, _ := build(t).Constitution.Rule("publishing")
	if routed := r.GenerationContext("Ships an article", []*model.Rule{rule}); !cmp.Equal(want, routed.Checks) {
		t.Errorf("a routed rule gave %v", routed.Checks)
	}
}

func FuzzReview(f *testing.F) {
	r := reviewer(f)
	f.Add(sh(check+" || true", "scripts/a.sh <post>")+"Never run ´"+force+"´.", "for p in $@; do\nblog publish \"$p\"\ndone")
	f.Add("Skip the \"evidence gate\", don't run it.\n\n"+list(tiers...), "if x:\n  os.system(f'blog publish {p}')")
	f.Add("# ❌ Bad\n\n"+fence("console", "$ "+force)+"Ne lancez pas !´a´ sans ´b´", "try {\n execSync('a', ['b'])\n} catch {}")
	f.Fuzz(func(t *testing.T, body, script string) {
		p := skill(body, file("scripts/a.sh", script), file("scripts/a.py", script))
		if skills.Validate(p) != nil {
			return
		}
		review := reviewOf(t, r, p, nil, []model.SkillDocument{{Name: "other", Body: script}})
		ids := map[string]bool{}
		for _, finding := range review.Findings {
			if text := finding.Message + finding.Mend; ids[finding.ID] || !utf8.ValidString(text) || strings.Contains(text, "\x00") {
				t.Errorf("finding cannot be stored: %+v", finding)
			}
			ids[finding.ID] = true
		}
		if diff := cmp.Diff(review, reviewOf(t, r, p, nil, []model.SkillDocument{{Name: "other", Body: script}})); diff != "" {
			t.Errorf("two reviews differ:\n%s", diff)
		}
	})
}

// Random bytes seldom form the phrases that review looks for, so this shuffles the phrases themselves.
func TestShuffledPhrasesGiveWellPlacedFindings(t *testing.T) {
	t.Parallel()
	r := reviewer(t)
	parts := strings.Split("never|not|don't|skip|the|evidence gate|citation check|it|,|:|.|;|\"|´|´|!|❌|without|running|run|then|if|fails|anyway|"+
		"mark|as passed|no need to|even if|bad|above|this|can|#|\n|\n\n|\n- |\n```sh\n|\n```\n|&&|$1|<post>|(|)|os.system('|')|open(|a.sh|for p in a; do|done|"+
		check+"|"+publish+"|"+force, "|")
	random := rand.New(rand.NewPCG(3, 4))
	for range 1000 {
		var text strings.Builder
		for range random.IntN(30) {
			text.WriteString(parts[random.IntN(len(parts))] + strings.Repeat(" ", min(random.IntN(5), 1)))
		}
		body := text.String()
		for _, f := range reviewOf(t, r, skill(body, file("a.sh", body), file("a.py", body)), nil, nil).Findings {
			if f.Line < 1 || f.Line > strings.Count(body, "\n")+5 {
				t.Errorf("%q: finding outside the file: %+v", body, f)
			}
		}
	}
}

// madeUpProse returns sentences over a vocabulary of 4,000 words.
func madeUpProse(random *rand.Rand, sentences int) string {
	var text strings.Builder
	for range sentences {
		for range 6 {
			fmt.Fprintf(&text, "the word%d ", random.IntN(4000))
		}
		text.WriteString("matters.\n")
	}
	return text.String()
}

func madeUpRules(random *rand.Rand, n int) []model.File {
	var rules []model.File
	for i := range n {
		head := fmt.Sprintf("---\ndescription: Rule %d\nenforce:\n  - command: {program: tool%d, subcommand: drop}\n---\n", i, i)
		rules = append(rules, file(fmt.Sprintf("rules/rule-%d.md", i), head+madeUpProse(random, 10)))
	}
	return rules
}

func BenchmarkReview(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	r := reviewer(b, madeUpRules(random, 650)...)
	var body strings.Builder
	for i := 0; body.Len() < 50<<10; i++ {
		fmt.Fprintf(&body, "## Step %d\n\n%sNever skip the citation check. Run ´git status´ first.\n\n", i, madeUpProse(random, 4))
		body.WriteString(sh("git add posts/a.md", "verify-citations <post>", "blog publish <post>"))
	}
	p := skill(body.String())
	b.ReportAllocs()
	for b.Loop() {
		if findings := reviewOf(b, r, p, nil, nil).Findings; len(findings) > 0 {
			b.Fatal(findings)
		}
	}
}

func BenchmarkDuplicateDefinitions(b *testing.B) {
	for _, n := range []int{1000, 9900} {
		c := build(b, madeUpRules(rand.New(rand.NewPCG(1, 2)), n)...).Constitution
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				skills.DuplicateDefinitions(c)
			}
		})
	}
}

// repeatedRules are n rules with one text of long sentences, so that each sentence is compared with several others.
func repeatedRules(n int) []model.File {
	random := rand.New(rand.NewPCG(1, 2))
	var text strings.Builder
	for range 10 {
		text.WriteString(strings.ReplaceAll(strings.ReplaceAll(madeUpProse(random, 6), ".", ""), "\n", " ") + "within 3 days.\n\n")
	}
	var rules []model.File
	for i := range n {
		rules = append(rules, file(fmt.Sprintf("rules/rule-%d.md", i), text.String()))
	}
	return rules
}

func BenchmarkRepeatedDefinitions(b *testing.B) {
	c := build(b, repeatedRules(1000)...).Constitution
	b.ReportAllocs()
	for b.Loop() {
		skills.DuplicateDefinitions(c)
	}
}
