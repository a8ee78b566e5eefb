package agent

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// pollInterval is how often the files are checked anyway. That catches what inotify cannot: a directory
// that was made anew, a home on the network, a user who is out of watches.
const pollInterval = 500 * time.Millisecond

// A runningView reads a running session's view. Once the sandbox is gone, the same descriptor shows
// what lay under its mounts, so each answer is followed by a check that the sandbox is still there.
type runningView struct {
	*tree.Root
	alive func() error
}

func (m runningView) Stat(p tree.Path) (tree.Node, error) {
	n, err := m.Root.Stat(p)
	return n, cmp.Or(err, m.alive())
}

// Watch keeps the files in step, in both directions, until ctx ends. After an error it tries again; an
// error that lasts is reported by Finish. alive must fail once view is no longer the session's.
func (s Sharer) Watch(ctx context.Context, view *tree.Root, alive func() error) {
	if len(s.Files) == 0 {
		return
	}
	events := s.notifications(ctx, view)
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	putInHead := func(old version, n tree.Node) error { return old.replace(view, n) }
	var done []tree.Stamp
	for {
		if now := s.stamps(view); !slices.Equal(now, done) && s.syncAll(runningView{view, alive}, putInHead) == nil {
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
		// A file that cannot be examined counts as absent for now.
		head, _ := view.Stat(f.Path)
		real, _ := tree.Live().Stat(f.Real)
		stamps = append(stamps, head.Stamp(), real.Stamp())
	}
	return stamps
}

// notifications signals when the directory of a shared file may have changed. It can miss changes.
func (s Sharer) notifications(ctx context.Context, view *tree.Root) <-chan struct{} {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil
	}
	watch := func(root *tree.Root, p tree.Path) {
		if dir, err := root.OpenDir(p.Dir()); err == nil {
			const mask = unix.IN_CLOSE_WRITE | unix.IN_MOVED_TO | unix.IN_DELETE
			_, _ = unix.InotifyAddWatch(fd, "/proc/self/fd/"+strconv.Itoa(dir.FD()), mask) // If this fails, polling finds the change.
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
