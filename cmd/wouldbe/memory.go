package main

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// limitGrowth lets a small heap grow freely, which is quick, and makes the collector keep a large one
// close to what is live, so that 100,000 changes fit in 200 MB.
func limitGrowth(ctx context.Context) {
	const headroom = 40 << 20
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for tick := time.Tick(20 * time.Millisecond); ; {
		metrics.Read(live)
		debug.SetGCPercent(int(min(max(100*headroom/max(live[0].Value.Uint64(), 1), 20), 400)))
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}
