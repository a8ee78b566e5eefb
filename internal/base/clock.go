package base

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// Now returns a time, by the clock of the first of dirs that can be written, that is later than the
// ctime of every file changed so far and no later than that of any changed from now on. It leaves
// no trace. On a filesystem with coarse times, files changed just before count as changed after.
func Now(dirs ...tree.Path) (int64, error) {
	var failures error
	for _, dir := range dirs {
		fd, err := unix.Open(string(dir), unix.O_TMPFILE|unix.O_WRONLY|unix.O_CLOEXEC, 0o600)
		if err == nil {
			defer unix.Close(fd)
			return nextTick(fd)
		}
		failures = errors.Join(failures, err)
	}
	// Files take their times from the coarse clock, so wait for it to pass the fine one.
	began := time.Now().UnixNano()
	for {
		var coarse unix.Timespec
		if err := unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &coarse); err != nil {
			return 0, errors.Join(failures, err)
		} else if coarse.Nano() > began {
			return coarse.Nano(), nil
		}
		time.Sleep(500 * time.Microsecond)
	}
}

func nextTick(fd int) (int64, error) {
	var first, st unix.Stat_t
	if err := unix.Fstat(fd, &first); err != nil {
		return 0, err
	}
	for range 40 {
		if err := errors.Join(unix.Fchmod(fd, 0o600), unix.Fstat(fd, &st)); err != nil {
			return 0, err
		}
		if st.Ctim.Nano() > first.Ctim.Nano() || st.Ctim.Nsec == 0 {
			break
		}
		time.Sleep(500 * time.Microsecond)
	}
	return st.Ctim.Nano(), nil
}
