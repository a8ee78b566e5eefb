package agent

import (
	"context"
	"os"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// poll catches what inotify cannot: a directory made anew, a network home, a user out of watches.
const poll = 500 * time.Millisecond

// Watch keeps the files in step, both ways, until ctx ends. It tries again after an error, and
// leaves reporting one that lasts to Finish.
func (s Sharer) Watch(ctx context.Context, view *tree.Root) {
	if len(s.Files) == 0 {
		return
	}
	events := s.notifications(ctx, view)
	ticker := time.NewTicker(poll)
	defer ticker.Stop()
	var done []tree.Stamp
	for {
		if now := s.stamps(view); !slices.Equal(now, done) && s.pass(view, view, true) == nil {
			done = now
		}
		select {
		case <-ctx.Done():
			return
		case <-events:
		case <-ticker.C:
		}
	}
}

func (s Sharer) stamps(view *tree.Root) (stamps []tree.Stamp) {
	for _, f := range s.Files {
		// A file that cannot be looked at counts as absent, until it can.
		head, _ := view.Stat(f.Path)
		real, _ := tree.Live().Stat(f.Real)
		stamps = append(stamps, head.Stamp(), real.Stamp())
	}
	return stamps
}

// notifications signals when the directory of a shared file may have changed, as far as it can.
func (s Sharer) notifications(ctx context.Context, view *tree.Root) <-chan struct{} {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil
	}
	watch := func(root *tree.Root, p tree.Path) {
		if dir, err := root.OpenDir(p.Dir()); err == nil {
			const mask = unix.IN_CLOSE_WRITE | unix.IN_MOVED_TO | unix.IN_DELETE
			_, _ = unix.InotifyAddWatch(fd, "/proc/self/fd/"+strconv.Itoa(dir.FD()), mask) // see poll
			dir.Close()
		}
	}
	for _, f := range s.Files {
		watch(view, f.Path)
		watch(tree.Live(), f.Real)
	}
	queue, events := os.NewFile(uintptr(fd), "inotify"), make(chan struct{})
	// Closing an inotify descriptor takes milliseconds, so nothing waits for it.
	context.AfterFunc(ctx, func() { queue.Close() })
	go func() {
		for buf := make([]byte, 64<<10); ; time.Sleep(2 * time.Millisecond) {
			if _, err := queue.Read(buf); err != nil {
				return
			}
			select {
			case events <- struct{}{}:
			case <-ctx.Done():
			}
		}
	}()
	return events
}
