package main

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// limitHeapGrowth tunes the garbage collector until ctx ends. A small heap may grow freely, which is
// quick. A large heap is kept close to its live size, so that a commit of 100,000 changes fits in 200 MB.
func limitHeapGrowth(ctx context.Context) {
	const headroom, budget = 40 << 20, 165 << 20
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for tick := time.Tick(20 * time.Millisecond); ; {
		metrics.Read(live)
		size := int64(max(live[0].Value.Uint64(), 1))
		debug.SetGCPercent(int(min(max(100*headroom/size, 25), 400)))
		debug.SetMemoryLimit(max(budget, size+size/4)) // The limit also makes the runtime return free pages.
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}
