package snapshot

import (
	"context"
	"runtime"
	"sync"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// A walkPool spreads a recursive walk over a bounded number of goroutines, and ends it at the first error.
type walkPool struct {
	ctx   context.Context
	stop  context.CancelCauseFunc
	slots chan struct{} // holds one value for each extra goroutine that is running
}

// withWalkPool runs a walk with a new pool.
func withWalkPool(ctx context.Context, walk func(*walkPool) error) error {
	// There are several slots for each core, because a goroutine keeps its slot while it waits for the
	// disk or for its children.
	pool := &walkPool{slots: make(chan struct{}, min(4*runtime.GOMAXPROCS(0), 64))}
	pool.ctx, pool.stop = context.WithCancelCause(ctx)
	defer pool.stop(nil)
	return walk(pool)
}

// each calls work for every index below n, in another goroutine whenever a slot is free.
func (pool *walkPool) each(n int, work func(i int) error) error {
	run := func(i int) {
		if err := work(i); err != nil {
			pool.stop(err)
		}
	}
	var others sync.WaitGroup
	for i := 0; i < n && pool.ctx.Err() == nil; i++ {
		if i == n-1 {
			run(i)
			break
		}
		select {
		case pool.slots <- struct{}{}:
			others.Go(func() { run(i); <-pool.slots })
		default:
			run(i)
		}
	}
	others.Wait()
	return context.Cause(pool.ctx)
}

// eachIn is each for work that may enter the subdirectories of d.
func (pool *walkPool) eachIn(d *tree.Dir, n int, work func(i int) error) error {
	if d.IsDeep() {
		return (&walkPool{ctx: pool.ctx, stop: pool.stop}).each(n, work) // Without slots, it does one at a time.
	}
	return pool.each(n, work)
}

// batches is like each, for work that is too small to hand to a goroutine one index at a time.
func (pool *walkPool) batches(n int, work func(i int) error) error {
	const batch = 64
	return pool.each((n+batch-1)/batch, func(b int) error {
		for i := b * batch; i < min(n, (b+1)*batch); i++ {
			if err := work(i); err != nil {
				return err
			}
		}
		return nil
	})
}
