package constitution_test

import (
	"slices"
	"testing"
	"time"

	"github.com/charter-governance/charter/server/constitution"
)

var organisation = folder{
	"constitution.md":          "Organisation.\n",
	"rules/locked.md":          ruleFile("enforce:\n  - write: secrets/**"),
	"rules/open.md":            ruleFile("overridable: true\nrefs: house-style"),
	"rules/gate.md":            ruleFile("overridable: true"),
	"rules/house-style.md":     "Tabs.",
	"skills/verifier/SKILL.md": "Six tiers.",
	"constraints-registry.json": `{"constraints": {
		"citations": {"canonical_source": "skills/verifier/SKILL.md"},
		"done": {"canonical_source": "rules/gate.md"},
		"style": {"canonical_source": "rules/house-style.md", "overridable": true}}}`,
	"charter.yaml": `
strict: true
checks:
  cite: {command: {program: verify}}
  lint: {command: {program: lint}, overridable: true}
tools: {run: {shell: cmd}}
approval: {quorum: 2, ttl: 1h}
gate:
  max_rejections: 3
  criteria: {ticket: {description: The ticket}}
  profiles: [{name: docs, paths: "docs/**", criteria: [user_need], checks: []}]
`,
}

func TestFleetMayNotLoosen(t *testing.T) {
	t.Parallel()
	const registry, config = "constraints-registry.json", "charter.yaml"
	for _, c := range []struct{ file, text, want string }{
		{"rules/locked.md", "Anything goes.", "not overridable"},
		{"rules/gate.md", "Anything goes.", `source of the organisation's constraint "done"`},
		{"skills/verifier/SKILL.md", "One tier.", `source of the organisation's constraint "citations"`},
		{registry, `{"constraints": {"citations": {"canonical_source": "rules/open.md"}}}`, "not overridable"},
		{registry, `{"constraints": {"verifier": {"canonical_source": "rules/open.md"}}}`, "could mean either"},
		{config, "checks: {cite: {command: {program: 'true'}}}", "not overridable"},
		{config, "checks: {tests: {inputs: nothing}}", "only tighten"},
		{config, "tools: {run: {shell: other}}", "cannot redefine"},
		{config, "gate: {report: assembled}", "keeps a written gate"},
		{config, "strict: false", "cannot switch it off"},
		{config, "approval: {quorum: 1}", "cannot lower"},
		{config, "approval: {ttl: 2h}", "cannot raise"},
		{config, "gate: {max_rejections: 9}", "cannot raise"},
		{config, "gate: {profiles: [{name: quick, checks: []}]}", "drops ticket, tests"},
		{config, "gate: {profiles: [{name: docs, criteria: []}]}", "drops user_need"},
		{config, "gate: {profiles: [{name: docs, paths: '**', criteria: [user_need]}]}", "not change its paths"},
	} {
		_, problems := constitution.Build(organisation.files(), folder{c.file: c.text}.files())
		wantProblem(t, problems, c.file+"…error: …"+c.want)
	}
}

func TestFleetAddsAndOverrides(t *testing.T) {
	t.Parallel()
	c := lint(t, organisation.files(), folder{
		"constitution.md":           "Fleet.\n",
		"rules/open.md":             "Ours.",
		"rules/house-style.md":      "Spaces.",
		"rules/extra.md":            ruleFile("refs: verifier\nenforce:\n  - {write: a, requires: cite}"),
		"_included/a/locked.mdc":    "Unrelated.",
		"constraints-registry.json": `{"constraints": {"ours": {"canonical_source": "rules/extra.md"}}}`,
		"charter.yaml": `
checks: {lint: {command: {program: ruff}}}
approval: {quorum: 3}
gate: {idle_timeout: 5h, profiles: [{name: docs, criteria: [user_need], checks: [lint]}]}`,
	}.files())
	open, _ := c.Rule("open")
	locked, _ := c.Rule("locked")
	extra, _ := c.Rule("extra")
	_, included := c.Rule("locked.mdc")
	linter, _ := c.Check("lint")
	for what, holds := range map[string]bool{
		"both texts, the organisation's first": c.Text == "Organisation.\n\nFleet.\n",
		"an overridable rule is replaced":      open.Body == "Ours." && !open.FromOrg,
		"an included rule displaces none":      locked.FromOrg && len(locked.Enforce) == 1 && included,
		"references cross layers":              slices.Equal(extra.Refs, []string{"citations"}),
		"an overridable source is replaced":    c.Resolve("style")[0].Text == "Spaces.",
		"an overridable check is replaced":     linter.Commands[0].Programs[0] == "ruff",
		"a profile is tightened in place":      len(c.Profiles) == 1 && c.Profiles[0].Paths[0] == "docs/**" && c.Profiles[0].Checks[0] == "lint",
		"settings are inherited or tightened":  c.Settings.Strict && c.Settings.Quorum == 3 && c.Settings.IdleTimeout == 5*time.Hour,
	} {
		if !holds {
			t.Errorf("not so: %s", what)
		}
	}
}

func TestFleetMayRepeatTheOrganisation(t *testing.T) {
	t.Parallel()
	alone, twice := lint(t, organisation.files(), nil), lint(t, organisation.files(), organisation.files())
	if twice.Text != alone.Text || len(twice.Rules) != len(alone.Rules) || len(twice.Imports) != 0 {
		t.Errorf("a copy changed the constitution: %+v", twice)
	}
}

func TestOrganisationProblemsAreMarked(t *testing.T) {
	t.Parallel()
	broken := folder{"rules/a.md": ruleFile("alway: true")}.files()
	_, problems := constitution.Build(broken, minimal.files())
	wantProblem(t, problems, "org:rules/a.md:2: error: ")
	_, problems = constitution.Build(broken, nil)
	wantProblem(t, problems, "rules/a.md:2: error: ")
	wantProblem(t, problems, "constitution.md: error: the file is missing")
}
