package frozen

import (
	"context"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/clock"
	"github.com/wouldbe-cli/wouldbe/tree"
)

const (
	// sweepEvery is the longest time between sweeps, for the directories that inotify cannot watch.
	sweepEvery = 500 * time.Millisecond
	// coarsestTick is the longest that any filesystem's clock stands still.
	coarsestTick = 2 * time.Second
)

// A Sweeper keeps the user's new files out of an area while it is mounted.
type Sweeper struct {
	area *Area
	// events is nil if the user has no inotify instance left.
	events *os.File
	fd     int
	record tree.Stamp
	// swept has the stamp of each open directory whose names are all in the mask.
	swept map[tree.Path]tree.Stamp
}

// Sweep brings the mask up to date. The caller must then call Run or Close on the Sweeper.
func (a *Area) Sweep(ctx context.Context) (*Sweeper, error) {
	s := &Sweeper{area: a, fd: -1}
	if fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK); err == nil {
		s.fd, s.events = fd, os.NewFile(uintptr(fd), "inotify")
	}
	if _, err := s.sweep(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close ends the watches.
func (s *Sweeper) Close() { s.events.Close() }

// Run sweeps whenever a name appears, until ctx ends, and then closes the Sweeper. It calls changed when
// the mount must forget the names that it has looked up.
func (s *Sweeper) Run(ctx context.Context, changed func()) error {
	wake := make(chan struct{}, 1)
	defer s.Close()
	go func() {
		for buffer := make([]byte, 16<<10); ; {
			if _, err := s.events.Read(buffer); err != nil {
				return
			}
			select {
			case wake <- struct{}{}:
			default:
			}
		}
	}()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-wake:
		case <-time.After(sweepEvery):
		}
		began := time.Now()
		masked, err := s.sweep(ctx)
		if masked {
			changed()
		}
		if err != nil && ctx.Err() == nil {
			return err
		}
		// A build makes names all the time, and must not lose a core to the sweeps.
		clock.Sleep(ctx, min(4*time.Since(began), sweepEvery))
	}
}

// sweep looks at the open directories that have changed since the last call.
func (s *Sweeper) sweep(ctx context.Context) (masked bool, err error) {
	unlock, err := s.area.lockMask(ctx)
	if err != nil {
		return false, err
	}
	defer unlock()
	// The Sweeper has an Area of its own, since a refresh in any process may make more paths live.
	if now := stampOf(tree.Path(s.area.recordFile())); now != s.record {
		reopened, err := open(s.area.place)
		if err != nil {
			return false, err
		}
		s.area, s.record, s.swept = reopened, now, map[tree.Path]tree.Stamp{}
	}
	var due []tree.Path
	settled := time.Now().Add(-coarsestTick).UnixNano()
	for _, dir := range s.area.openDirs() {
		now := stampOf(dir)
		if was, seen := s.swept[dir]; seen && was == now {
			continue
		}
		// The watch is added each time, since the user may have made the directory anew. Without one, the timer finds the change.
		_, _ = unix.InotifyAddWatch(s.fd, string(dir), unix.IN_CREATE|unix.IN_MOVED_TO|unix.IN_ONLYDIR|unix.IN_DONT_FOLLOW)
		if due = append(due, dir); now.Time < settled {
			s.swept[dir] = now
		}
	}
	return s.area.sweep(due)
}

// stampOf returns the zero Stamp for a path that cannot be examined.
func stampOf(p tree.Path) tree.Stamp {
	var st unix.Stat_t
	if unix.Lstat(string(p), &st) != nil {
		return tree.Stamp{}
	}
	return stampOfStat(&st)
}
