package server

import (
	"context"
	"fmt"
	"runtime"

	"golang.org/x/sync/semaphore"
)

// lightWork is the work within which an action is judged at once, in the units of shell.MaxWork.
// An ordinary command takes less than a fiftieth of it.
const lightWork = 1 << 20

// One heavy action may take tens of megabytes, and a single message can bring hundreds of them.
// So they take turns, as many at once as the process has cores.
var heavyActions = semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0)))

// takeTurn waits for a turn, which the caller ends by calling done.
func takeTurn(ctx context.Context, turns *semaphore.Weighted) (done func(), _ error) {
	if err := turns.Acquire(ctx, 1); err != nil {
		return nil, fmt.Errorf("waiting for a turn: %w", err)
	}
	return func() { turns.Release(1) }, nil
}
