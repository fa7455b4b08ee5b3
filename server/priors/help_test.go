package priors_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

func TestHelpIsNotTheAction(t *testing.T) {
	t.Parallel()
	revision, problems := constitution.Build(nil, []model.File{
		{Path: "constitution.md", Data: []byte("Take care.")},
		{Path: "rules/held.md", Data: []byte(`---
enforce:
  - command: [{program: blog, subcommand: publish}, {program: [deploy, deploy.sh, rm, shutdown]}, {program: yarn, subcommand: ship}]
    requires: tests
  - command: [{program: infra, subcommand: destroy}, {program: nc}, {program: tool, subcommand: "run *"}, {program: old, subcommand: x, flags: -h}]
---
Wait.
`)},
	})
	require.NotNil(t, revision, problems)
	for spared, commands := range map[bool][]string{
		true: {
			"blog publish --help", "blog publish -h", "blog publish -help", "blog --help publish", "blog help publish", "blog publish a.md --help",
			"blog publish a.md --draft --help", "blog publish --at=9 --help | head", "sudo blog publish --help", "deploy --help", "deploy -h", "rm --help", "infra destroy --help",
		},
		false: {
			"blog publish --title --help a.md", "blog publish -- --help", "blog publish -h a.test a.md", "blog publish a.md -h", "blog publish help",
			"blog publish --help; blog publish a.md", "blog publish $X --help", "blog publish --help=false a.md",
			"blog publish a.md --help --help=false", "blog publish a.md --help --no-help", "blog publish --help false a.md",
			"./deploy.sh --help", "yarn ship --help", "rm a.md --help", "shutdown -h",
			"infra destroy prod --help", "nc --help", "tool run x --help", "old x -h",
		},
	} {
		for _, command := range commands {
			action := model.Action{Tool: model.ToolBash, Command: command}
			effects := shell.Analyze(t.Context(), action, "/repo", nil)
			verdict := revision.Policy.Judge(action, &effects, model.SessionInfo{WorkspaceRoot: "/repo"})
			assert.Equal(t, spared, len(verdict.Violations)+len(verdict.Requirements) == 0, command)
		}
	}
}
