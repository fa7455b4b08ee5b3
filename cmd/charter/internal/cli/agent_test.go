package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheCommandsForAgentsExist(t *testing.T) {
	t.Parallel()
	for _, name := range agentCommands {
		cmd, _, err := newRootCommand().Find(strings.Fields(name))
		require.NoError(t, err)
		assert.Equal(t, "charter "+name, cmd.CommandPath())
	}
}
