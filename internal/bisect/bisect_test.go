package bisect

import (
	"context"
	"errors"
	"math/bits"
	"slices"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"
)

func TestCulpritsThatFailOnlyTogetherAreFoundInFewRuns(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		count, jobs := rapid.IntRange(1, 1000).Draw(rt, "count"), rapid.IntRange(1, 4).Draw(rt, "jobs")
		want := slices.Compact(slices.Sorted(slices.Values(rapid.SliceOfN(rapid.IntRange(0, count-1), 1, 3).Draw(rt, "culprits"))))
		var runs atomic.Int32
		got, err := Culprits(t.Context(), count, jobs, func(_ context.Context, suspects []int) (bool, error) {
			runs.Add(1)
			return !slices.ContainsFunc(want, func(n int) bool { return !slices.Contains(suspects, n) }), nil
		})
		if err != nil || !slices.Equal(got, want) {
			rt.Fatalf("got %v, %v; want %v", got, err, want)
		}
		if most := len(want) * (jobs*bits.Len(uint(count)) + 2); int(runs.Load()) > most {
			rt.Fatalf("it took %d runs, and should take at most %d", runs.Load(), most)
		}
	})
}

func TestAnyCheckGivesASetFromWhichNothingCanGo(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		const count = 6
		verdicts := rapid.SliceOfN(rapid.Bool(), 1<<count, 1<<count).Draw(rt, "verdicts")
		verdicts[0], verdicts[1<<count-1] = false, true
		maskOf := func(suspects []int) (mask int) {
			for _, n := range suspects {
				mask |= 1 << n
			}
			return mask
		}
		got, err := Culprits(t.Context(), count, 2, func(_ context.Context, suspects []int) (bool, error) { return verdicts[maskOf(suspects)], nil })
		needless := func(n int) bool { return verdicts[maskOf(got)&^(1<<n)] }
		if err != nil || !verdicts[maskOf(got)] || slices.ContainsFunc(got, needless) {
			rt.Fatalf("got %v, %v", got, err)
		}
	})
}

func TestACheckThatStopsFailingIsUnsteady(t *testing.T) {
	if _, err := Culprits(t.Context(), 5, 1, func(context.Context, []int) (bool, error) { return false, nil }); !errors.Is(err, ErrUnsteady) {
		t.Errorf("got %v", err)
	}
}
