// Package clock tells the time as files are stamped with it, which lags behind time.Now.
package clock

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// Now returns a time, by the clock of the first of dirs that can be written, that is later than the
// ctime of every file changed so far and no later than that of any changed from now on. It leaves
// no trace. On a filesystem with coarse times, either files changed just before count as changed
// after, or it waits for that filesystem's next tick.
func Now(dirs ...tree.Path) (int64, error) {
	for _, dir := range dirs {
		fd, err := unix.Open(string(dir), unix.O_TMPFILE|unix.O_WRONLY|unix.O_CLOEXEC, 0o600)
		if err == nil {
			defer unix.Close(fd)
			return nextTick(fd)
		}
		if tick := coarseTick(dir); tick > 0 {
			next := time.Now().Truncate(tick).Add(tick)
			time.Sleep(time.Until(next))
			_, err := After(next.UnixNano())
			return next.UnixNano(), err
		}
	}
	return After(time.Now().UnixNano())
}

// coarseTick returns the step by which times advance on a filesystem of the FAT family, or on another
// whose directory has a time that is as round as theirs. For any other it returns 0.
func coarseTick(dir tree.Path) time.Duration {
	var fs unix.Statfs_t
	var st unix.Stat_t
	switch {
	case unix.Statfs(string(dir), &fs) != nil || unix.Stat(string(dir), &st) != nil:
		return 0
	case fs.Type == unix.MSDOS_SUPER_MAGIC:
		return 2 * time.Second
	case st.Ctim.Nsec == 0:
		return time.Second
	case time.Duration(st.Ctim.Nsec)%(10*time.Millisecond) == 0:
		return 10 * time.Millisecond
	}
	return 0
}

// After waits until the coarse clock, from which files take their times, has passed t, and returns it.
func After(t int64) (int64, error) {
	for {
		var coarse unix.Timespec
		if err := unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &coarse); err != nil || coarse.Nano() > t {
			return coarse.Nano(), err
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
