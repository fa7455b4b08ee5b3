package hook

import (
	"bytes"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/client"
)

// A new host is held to this test by being listed.
func TestEveryHostIsFullyDescribed(t *testing.T) {
	t.Parallel()
	for _, host := range Hosts() {
		d := host.describe()
		assert.NotEmpty(t, d.title, host)
		assert.NotEmpty(t, d.settings.Files, host)
		assert.NotEmpty(t, d.skills.userFolders(), host)
		assert.NotNil(t, d.canAsk, host)
		assert.Greater(t, d.maxText, routingMargin, host)
		var kinds []eventKind
		for _, name := range host.Events() {
			kinds = append(kinds, d.events[name])
			if whole := d.settings.Whole; whole != nil {
				assert.Contains(t, whole("charter hook"), `"`+name+`"`, host)
			} else {
				assert.Contains(t, d.settings.Entry(name, "charter hook").Hooks[0].Command, "charter hook", host)
			}
		}
		assert.NotContains(t, kinds, eventKind(0), "%s subscribes to an event that is ignored", host)
		require.Subset(t, kinds, []eventKind{sessionStart, beforeTool, afterTool, turnEnd}, host)

		// The host's side of the protocol and the hook's side must agree.
		config := Config{Host: host, Connect: func() (*client.Client, error) { return nil, errors.New("no server") }}
		err := host.Probe(t.TempDir(), func(input []byte) ([]byte, error) {
			var printed bytes.Buffer
			err := Run(t.Context(), bytes.NewReader(input), &printed, config)
			return printed.Bytes(), err
		})
		assert.ErrorContains(t, err, "no server", host)
	}
}
