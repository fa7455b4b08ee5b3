package constitution_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

func needing(approvers string) string {
	if approvers != "" {
		approvers = "\n    approvers: " + approvers
	}
	return ruleFile("enforce:\n  - command: {program: deploy}\n    effect: ask" + approvers)
}

func TestMistakesInApproversNameTheirLine(t *testing.T) {
	t.Parallel()
	for rule, want := range map[string]string{
		needing("2"):                       "approvers: expected a quorum, groups or both",
		needing("{}"):                      "approvers: expected a quorum, groups or both",
		needing("{quorum: 0}"):             "quorum: expected a whole number from 1 to 16",
		needing("{quorum: two}"):           "quorum: expected a whole number from 1 to 16",
		needing("{groups: []}"):            "groups: is empty",
		needing("{groups: 'sre, legal'}"):  "groups: write several groups as a list",
		needing(`{groups: ["s\u200bre"]}`): "groups: …does not print",
		needing("{group: sre}"):            `unknown key "group"`,

		ruleFile("enforce:\n  - tool: deploy\n    effect: confirm\n    approvers: {quorum: 2}"): "approvers: goes with effect: ask…confirm",
		ruleFile("enforce:\n  - tool: deploy\n    message: No.\n    approvers: {quorum: 2}"):    "approvers: goes with effect: ask…deny",
	} {
		_, problems := constitution.Lint(nil, minimal.with(folder{"rules/a.md": rule}).files())
		wantProblem(t, problems, "rules/a.md:5…"+want)
	}
}

func TestFewerApproversWeakenARule(t *testing.T) {
	t.Parallel()
	const harmless, weaker = "a changed", "a changed weaker"
	for _, c := range []struct{ before, after, want string }{
		{"", "{quorum: 1}", harmless},
		{"{quorum: 1}", "", weaker},
		{"", "{quorum: 2}", harmless},
		{"{quorum: 2}", "{quorum: 3, groups: sre}", harmless},
		{"{groups: [sre, legal]}", "{groups: [sre]}", harmless},
		{"{quorum: 2}", "", weaker},
		{"{quorum: 3}", "{quorum: 2}", weaker},
		{"{groups: [sre]}", "{quorum: 2}", weaker},
		{"{groups: [sre]}", "{groups: [sre, legal]}", weaker},
	} {
		assert.Equal(t, c.want, compare(t, folder{"rules/a.md": needing(c.before)}, folder{"rules/a.md": needing(c.after)}), "%s to %s", c.before, c.after)
	}
}

func TestNothingLeadsRoundAQuorum(t *testing.T) {
	t.Parallel()
	two := ruleFile("pack: releases\nenforce:\n  - {command: {program: deploy}, effect: ask, approvers: {quorum: 2}}\n" +
		"  - {command: {program: deploy}, effect: ask, approvers: {groups: legal}}\n  - {command: {program: deploy}, effect: ask}")
	org := minimal.with(folder{"rules/two.md": two}).files()
	_, problems := constitution.Lint(org, folder{"rules/two.md": needing("")}.files())
	wantProblem(t, problems, "rules/two.md…not overridable")

	revision, problems := constitution.Lint(org, folder{"rules/own.md": needing("")}.files())
	assert.False(t, model.HasErrors(problems), lines(problems))
	script := model.FileFact{Path: "ship.sh", Text: "if test -f x; then deploy; fi\n", Digest: "sha256:1"}
	for _, command := range []string{"deploy", "sh ship.sh"} {
		action := model.Action{Tool: model.ToolBash, Command: command, Facts: &model.LocalFacts{Files: []model.FileFact{script}}}
		effects := shell.Analyze(t.Context(), action, "/repo", nil)
		consent := model.ConsentFor(revision.Policy.Judge(action, &effects, model.SessionInfo{WorkspaceRoot: "/repo"}).Violations...)
		assert.Equal(t, model.Consent{Approvers: model.Quorums{{Quorum: 2}, {Quorum: 1, Groups: []string{"legal"}}}}, consent, command)
	}
}

func TestALineThatMayNotRunNeedsAnApproverOnlyIfItsEntryNamesOne(t *testing.T) {
	t.Parallel()
	script := model.FileFact{Path: "ship.sh", Text: "build && deploy\n", Digest: "sha256:1"}
	action := model.Action{Tool: model.ToolBash, Command: "sh ship.sh", Facts: &model.LocalFacts{Files: []model.FileFact{script}}}
	effects := shell.Analyze(t.Context(), action, "/repo", nil)
	for approvers, want := range map[string]model.Consent{"": {Confirm: true}, "{quorum: 1}": {Approvers: model.Quorums{{Quorum: 1}}}} {
		revision, _ := constitution.Lint(nil, minimal.with(folder{"rules/a.md": needing(approvers)}).files())
		verdict := revision.Policy.Judge(action, &effects, model.SessionInfo{WorkspaceRoot: "/repo"})
		assert.Equal(t, model.Ask, verdict.Effect, approvers)
		assert.Equal(t, want, model.ConsentFor(verdict.Violations...), approvers)
	}
}
