package snapshot

import (
	"context"
	"runtime"
	"sync"
)

// A crew spreads a recursive walk over a bounded number of goroutines, and ends it at the first error.
type crew struct {
	ctx  context.Context
	stop context.CancelCauseFunc
	idle chan struct{}
}

// withCrew runs a walk.
func withCrew(ctx context.Context, walk func(*crew) error) error {
	// More than one a core: a goroutine keeps its place while it waits for the disk or its children.
	c := &crew{idle: make(chan struct{}, min(4*runtime.GOMAXPROCS(0), 64))}
	c.ctx, c.stop = context.WithCancelCause(ctx)
	defer c.stop(nil)
	return walk(c)
}

// each calls work for every index below n, in another goroutine whenever one is idle.
func (c *crew) each(n int, work func(i int) error) error {
	run := func(i int) {
		if err := work(i); err != nil {
			c.stop(err)
		}
	}
	var others sync.WaitGroup
	for i := 0; i < n && c.ctx.Err() == nil; i++ {
		if i == n-1 {
			run(i)
			break
		}
		select {
		case c.idle <- struct{}{}:
			others.Go(func() { run(i); <-c.idle })
		default:
			run(i)
		}
	}
	others.Wait()
	return context.Cause(c.ctx)
}

// batches is each for work that is too small to hand over one at a time.
func (c *crew) batches(n int, work func(i int) error) error {
	const batch = 64
	return c.each((n+batch-1)/batch, func(b int) error {
		for i := b * batch; i < min(n, (b+1)*batch); i++ {
			if err := work(i); err != nil {
				return err
			}
		}
		return nil
	})
}
