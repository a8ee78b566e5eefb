package head_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/sessiontest"
)

func TestMain(m *testing.M) { sessiontest.Main(m) }

func TestWithoutLocksWaitsForAnUnlock(t *testing.T) {
	f := sessiontest.New(t, nil)
	h, err := f.Session.LockIfNotEnded(t.Context())
	f.Must(err)
	var unlocking atomic.Bool
	time.AfterFunc(20*time.Millisecond, func() {
		unlocking.Store(true)
		h.Unlock()
	})
	head.WithoutLocks(func() {
		if !unlocking.Load() {
			t.Error("the function ran while the session was locked")
		}
	})
}
