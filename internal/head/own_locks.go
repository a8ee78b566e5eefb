package head

import "sync"

// ownLocks counts the session locks that this process holds or waits for.
var ownLocks = lockCount{none: sync.NewCond(&sync.Mutex{})}

type lockCount struct {
	// none is signalled when count falls to zero. Its mutex guards count.
	none  *sync.Cond
	count int
}

func (c *lockCount) add(delta int) {
	c.none.L.Lock()
	defer c.none.L.Unlock()
	if c.count += delta; c.count == 0 {
		c.none.Broadcast()
	}
}

// WithoutLocks waits until this process holds no session's lock, and keeps it from taking one during f. A process
// that suspended itself with a lock would make every other wouldbe wait until it was continued.
func WithoutLocks(f func()) {
	ownLocks.none.L.Lock()
	defer ownLocks.none.L.Unlock()
	for ownLocks.count > 0 {
		ownLocks.none.Wait()
	}
	f()
}
