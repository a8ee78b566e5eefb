// Package bisect finds what makes a check fail, among things that it knows only by number.
package bisect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

// ErrUnsteady means that the check has both passed and failed on the same changes.
var ErrUnsteady = errors.New("the check does not give the same answer each time")

// A Check runs with only the listed suspects, which are sorted. It may be called from several goroutines.
type Check func(ctx context.Context, suspects []int) (fails bool, err error)

// First returns the least n from 1 to count that fails. It takes for granted that 0 passes and that count fails.
// It tries jobs values at once.
func First(ctx context.Context, count, jobs int, fails func(ctx context.Context, n int) (bool, error)) (int, error) {
	passing, failing := 0, count
	for failing-passing > 1 {
		tried := make([]int, min(jobs, failing-passing-1))
		failed := make([]bool, len(tried))
		group, groupCtx := errgroup.WithContext(ctx)
		for i := range tried {
			tried[i] = passing + (failing-passing)*(i+1)/(len(tried)+1)
			group.Go(func() (err error) {
				failed[i], err = fails(groupCtx, tried[i])
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return 0, err
		}
		for i, n := range tried {
			if failed[i] {
				failing = n
				break
			}
			passing = n
		}
	}
	return failing, nil
}

// Culprits returns a set of the suspects 0 to count-1 that fails the check, and that passes without any one of its
// members. It takes for granted that the check passes with no suspect, and fails with all.
//
// It finds the shortest failing run of suspects from the first on. The last of those is a culprit, and any others come
// before it. So each culprit takes about log(count) checks, and suspects should be numbered in the order in which they
// were made, since then each run is a state that once existed.
func Culprits(ctx context.Context, count, jobs int, check Check) (culprits []int, err error) {
	m := &memo{check: check, verdicts: map[string]bool{}}
	for fails := false; !fails; {
		if count == 0 {
			return nil, ErrUnsteady
		}
		count, err = First(ctx, count, jobs, func(ctx context.Context, n int) (bool, error) {
			return m.fails(ctx, append(firstNumbers(n), culprits...))
		})
		if err != nil {
			return nil, err
		}
		count--
		culprits = append([]int{count}, culprits...)
		// This run has the machine to itself, so it shows up failures that came from running several at once.
		if fails, err = check(ctx, culprits); err != nil {
			return nil, err
		} else if earlier, known := m.verdicts[fmt.Sprint(culprits)]; known && earlier != fails {
			return nil, ErrUnsteady
		}
	}
	return m.withoutBystanders(ctx, culprits)
}

func firstNumbers(count int) []int {
	numbers := make([]int, count)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

// A memo runs the check only once on each set.
type memo struct {
	check    Check
	mu       sync.Mutex
	verdicts map[string]bool
}

func (m *memo) fails(ctx context.Context, suspects []int) (fails bool, err error) {
	key := fmt.Sprint(suspects)
	m.mu.Lock()
	fails, known := m.verdicts[key]
	m.mu.Unlock()
	if known {
		return fails, nil
	}
	if fails, err = m.check(ctx, suspects); err == nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.verdicts[key] = fails
	}
	return fails, err
}

// withoutBystanders drops each culprit that the rest fail without. The search can pick one up where adding a
// suspect turns a failure into a pass.
func (m *memo) withoutBystanders(ctx context.Context, culprits []int) ([]int, error) {
	for i := 0; i < len(culprits) && len(culprits) > 1; i++ {
		rest := slices.Delete(slices.Clone(culprits), i, i+1)
		if fails, err := m.fails(ctx, rest); err != nil {
			return nil, err
		} else if fails {
			culprits, i = rest, -1
		}
	}
	return culprits, nil
}
