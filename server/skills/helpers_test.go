package skills_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/skills"
)

const exampleDir = "../../client/examples/incident/governance"

const forcePushRule = `---
description: Shared history is never rewritten
enforce:
  - command: {program: git, subcommand: push, flags: [--force, -f]}
  - command: {program: terraform, subcommand: destroy}
    effect: ask
---
Push new commits on top.
`

// build returns the incident's constitution, with a rule on force pushes and any extra files.
func build(tb testing.TB, extra ...model.File) *constitution.Revision {
	tb.Helper()
	files, problems := constitution.ReadDir(exampleDir, nil)
	if model.HasErrors(problems) {
		tb.Fatal(problems)
	}
	revision, problems := constitution.Build(nil, slices.Concat(files, extra, []model.File{file("rules/history.md", forcePushRule)}))
	if revision == nil {
		tb.Fatal(problems)
	}
	return revision
}

func reviewer(tb testing.TB, extra ...model.File) *skills.Reviewer {
	tb.Helper()
	revision := build(tb, extra...)
	return skills.NewReviewer(revision.Constitution, revision.Policy)
}

// file writes ´ for a backtick, which a raw string cannot hold.
func file(path, text string) model.File {
	return model.File{Path: path, Data: []byte(strings.ReplaceAll(text, "´", "`"))}
}

// skill returns a proposal whose body starts on line 5.
func skill(body string, extra ...model.File) model.SkillProposal {
	return model.SkillProposal{
		Name: "flow", Version: "1.0.0", Source: model.SkillGenerated, GovernanceRefs: []string{"citation-verifier", "quality-loop"},
		Files: append([]model.File{file("SKILL.md", "---\nname: flow\ndescription: Part of the blog workflow\n---\n"+body+"\n")}, extra...),
	}
}

func withHead(head string) model.SkillProposal {
	p := skill("")
	if !strings.HasPrefix(head, "description:") {
		head += "\ndescription: Part of the blog workflow"
	}
	p.Files[0] = file("SKILL.md", "---\nname: flow\n"+head+"\n---\nFormat the post.\n")
	return p
}

func sh(lines ...string) string { return fence("sh", lines...) }

func fence(tag string, lines ...string) string {
	return "```" + tag + "\n" + strings.Join(lines, "\n") + "\n```\n"
}

// clean stands for a review with nothing that holds the skill.
const clean = ""

// expect fails unless the findings that hold the skill are all of one kind, and say what to do.
func expect(t *testing.T, r *skills.Reviewer, p model.SkillProposal, want string) {
	t.Helper()
	var kinds []string
	findings := reviewOf(t, r, p, nil, nil).Findings
	for _, f := range findings {
		if f.Severity != model.FindingNote && !slices.Contains(kinds, f.Kind) {
			kinds = append(kinds, f.Kind)
		}
		if f.ID == "" || f.File == "" || f.Message == "" || f.Mend == "" {
			t.Errorf("incomplete finding %+v", f)
		}
	}
	if got := strings.Join(kinds, ","); got != want {
		var text []string
		for _, f := range p.Files {
			text = append(text, strings.TrimPrefix(string(f.Data), "---\nname: flow\ndescription: Part of the blog workflow\n---\n"))
		}
		t.Errorf("got %q, want %q for %q", got, want, text)
	}
}

func reviewOf(t testing.TB, r *skills.Reviewer, p model.SkillProposal, previous *model.SkillProposal, others []model.SkillDocument) model.SkillReview {
	t.Helper()
	review, err := r.Review(t.Context(), p, previous, others)
	if err != nil {
		t.Fatal(err)
	}
	return review
}
