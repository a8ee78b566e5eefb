package clock

import (
	"context"
	"time"
)

// Sleep waits for d, and returns false at once if ctx ends first.
func Sleep(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return false
	case <-timer.C:
		return true
	}
}

// WaitWhile returns once a condition is false, or with the cause of ctx's end. It looks less often as time passes.
func WaitWhile(ctx context.Context, condition func() bool) error {
	const longestPause = 50 * time.Millisecond
	for pause := time.Millisecond; condition(); pause = min(2*pause, longestPause) {
		if !Sleep(ctx, pause) {
			return context.Cause(ctx)
		}
	}
	return nil
}

// SlowerWhenIdle returns the pause before the next poll for a change. Once there has been none for five seconds, all
// polls wait for the next whole second, so that an idle process wakes only once for them.
func SlowerWhenIdle(pause time.Duration, lastChange time.Time) time.Duration {
	if now := time.Now(); now.Sub(lastChange) > 5*time.Second {
		return now.Truncate(time.Second).Add(time.Second).Sub(now)
	}
	return pause
}
