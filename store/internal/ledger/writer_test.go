package ledger

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestTheWriterPausesOnlyWhileAnotherTakesTurnsWithIt(t *testing.T) {
	t.Parallel()
	var pause time.Duration
	// commitBeside makes commits, after each of which another writer holds the head for a time.
	commitBeside := func(held time.Duration) {
		for range 12 {
			pause = nextPause(pause, max(held-pause, leastWait/3))
		}
	}
	commitBeside(0)
	assert.Zero(t, pause)

	const turn = 3 * time.Millisecond
	commitBeside(turn)
	assert.Greater(t, pause, turn/2)
	assert.LessOrEqual(t, pause, turn)

	commitBeside(time.Second)
	assert.Equal(t, longestPause, pause)
	commitBeside(0)
	assert.Zero(t, pause)
}
