package preview_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAStopThatDependsOnTheDiskIsMarked(t *testing.T) {
	t.Parallel()
	for command, want := range map[string]int{"git reset --hard": 1, "find . -name '*.md' -exec sed -i s/a/b/ {} +": 1, "git reset --hard && " + forcePush: 0, "rm governance/a.md": 0} {
		report := run(t, nil, save(t, t.TempDir()+"/log.jsonl", claude().bash(command, "").lines...))
		assert.NotEmpty(t, report.Rules, command)
		assert.Equal(t, want, report.Uncertain, command)
	}
}

func TestAScriptWhoseTextIsUnknownIsCounted(t *testing.T) {
	t.Parallel()
	assert.Equal(t, []string{"1 script_text"}, outline(run(t, nil, save(t, t.TempDir()+"/log.jsonl", claude().bash("make test", "").lines...))))
}
