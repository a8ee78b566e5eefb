package tree

import (
	"context"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Spread splits the indexes below n into runs and works on several runs at once. Neighbouring
// paths stay together, so that each run can use one Cursor. It stops at the first error.
func Spread(ctx context.Context, n int, work func(from, to int) error) error {
	const run = 128
	if n <= run {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		return work(0, n)
	}
	group, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	for range min(runtime.GOMAXPROCS(0), 16) {
		group.Go(func() error {
			for ctx.Err() == nil {
				from := int(next.Add(run)) - run
				if from >= n {
					return nil
				}
				if err := work(from, min(from+run, n)); err != nil {
					return err
				}
			}
			return context.Cause(ctx)
		})
	}
	return group.Wait()
}
