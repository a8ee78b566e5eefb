package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

const (
	// heapHeadroom is how much garbage may gather between two collections, until the heap is large.
	heapHeadroom = 40 << 20
	// memoryBudget is kept to for as long as the live heap allows.
	memoryBudget = 155 << 20
	// mostGrowth and leastGrowth bound how far the heap grows between two collections, in percent.
	mostGrowth, leastGrowth = 400, 16
)

// limitHeapGrowth tunes the garbage collector. A small heap may grow freely, which is quick. A large heap is kept
// close to its live size, so that a commit of 100,000 changes fits in 200 MB.
var limitHeapGrowth = sync.OnceFunc(func() {
	debug.SetGCPercent(mostGrowth)
	retuneAfterCollection()
})

// retuneAfterCollection learns of the next collection from an object that it frees. A timer would wake an idle process.
func retuneAfterCollection() {
	runtime.AddCleanup(new(*byte), func(struct{}) {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		size := int64(max(live[0].Value.Uint64(), 1))
		debug.SetGCPercent(int(min(max(100*heapHeadroom/size, leastGrowth), mostGrowth)))
		debug.SetMemoryLimit(max(memoryBudget, size+size/8)) // The limit also makes the runtime return free pages.
		retuneAfterCollection()
	}, struct{}{})
}
