package guest

import (
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// A clock keeps the guest's time close to the host's, which gives files their times. Build tools compare the two.
type clock struct {
	// timesAhead counts how often in a row the guest has seemed to be well ahead.
	timesAhead atomic.Int32
}

// follow takes the host's time as it was when a request was sent. A request can be long on its way, as across a pause,
// so only many of them show that the guest is ahead.
func (c *clock) follow(host time.Time) error {
	const tolerance, proof = time.Second, 20
	ahead := time.Since(host)
	if ahead > tolerance && c.timesAhead.Add(1) < proof {
		return nil
	}
	if c.timesAhead.Store(0); ahead >= 0 && ahead <= tolerance {
		return nil
	}
	return setClock(host)
}

func setClock(to time.Time) error {
	now := unix.NsecToTimeval(to.UnixNano())
	return os.NewSyscallError("settimeofday", unix.Settimeofday(&now))
}
