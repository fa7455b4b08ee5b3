package serve

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Between collections, garbage may grow to heapHeadroom, or to heapGrowthPercent of what is live if that is more.
// With Go's default, which is no headroom and 100 percent, a server of one fleet collects about seven
// times as often and spends more CPU on each decision, and one of a hundred fleets takes more memory.
const (
	heapHeadroom      = 36 << 20
	heapGrowthPercent = 25
)

// paceCollector applies those figures after each collection until ctx ends, unless the operator has chosen others.
func paceCollector(ctx context.Context) {
	if ctx.Err() != nil || os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	// The runtime takes its percentage of these three together.
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}, {Name: "/gc/scan/globals:bytes"}}
	metrics.Read(samples)
	var live uint64
	for _, sample := range samples {
		live += sample.Value.Uint64()
	}
	debug.SetGCPercent(gcPercent(live))
	runtime.AddCleanup(new(*byte), paceCollector, ctx)
}

func gcPercent(liveBytes uint64) int {
	const leastHeap = 4 << 20 // The runtime scales its own minimum by the percentage too.
	return max(heapGrowthPercent, int(100*heapHeadroom/max(liveBytes, leastHeap)))
}
