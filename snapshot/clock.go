package snapshot

import (
	"context"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A ctime tells two versions of a file apart only if they were written in different ticks of the
// clock. Both functions here wait for a new tick and return its time. Every earlier change has a
// ctime below that time, and no later change does.

// nextKernelTick is for btrfs and ZFS, which store the kernel's time at full precision.
func nextKernelTick() (int64, error) {
	for start := time.Now().UnixNano(); ; time.Sleep(200 * time.Microsecond) {
		var now unix.Timespec
		if err := unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now); err != nil {
			return 0, fmt.Errorf("read the clock: %w", err)
		}
		if now.Nano() > start {
			return now.Nano(), nil
		}
		start = min(start, time.Now().UnixNano()) // The clock may have been set back meanwhile.
	}
}

// nextTickIn works on any filesystem, even one that counts whole seconds or uses a server's clock.
func nextTickIn(ctx context.Context, dir tree.Path) (int64, error) {
	probe, err := os.CreateTemp(string(dir), "clock")
	if err != nil {
		return 0, err
	}
	defer os.Remove(probe.Name())
	defer probe.Close()
	var first int64
	for start := time.Now(); time.Since(start) < 5*time.Second; time.Sleep(500 * time.Microsecond) {
		var st unix.Stat_t
		err := context.Cause(ctx)
		if err == nil {
			err = probe.Chmod(0o600)
		}
		if err == nil {
			err = unix.Fstat(int(probe.Fd()), &st)
		}
		switch now := st.Ctim.Nano(); {
		case err != nil:
			return 0, err
		case first == 0:
			first = now
		case now > first:
			return now, nil
		}
	}
	return 0, hint.New(fmt.Sprintf("the filesystem of %s does not record when files change", dir), "set WOULDBE_HOME to a directory on a Linux filesystem")
}
