package base

import (
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/tree"
)

const (
	// The session builds on a file by reading, mapping or moving it. Once it has written the file, it
	// reads its own version.
	readEvents  = unix.IN_ACCESS | unix.IN_CLOSE_NOWRITE | unix.IN_MOVED_FROM
	writeEvents = unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_MOVED_TO | unix.IN_DELETE
	// ownPrefix starts the names from which wouldbe itself renames files into a running session.
	ownPrefix = ".wouldbe-incoming"
	// maxWatchDelay is how soon after a save its directory must be watched in the session, for the
	// lack of a read to count as evidence.
	maxWatchDelay = 500 * time.Millisecond
)

// sessionReads learns which of the user's versions the session reads. It watches a directory of the
// session's view once the user has saved a file there, so that no other read costs anything.
type sessionReads struct {
	queue *eventQueue
	// openRoot is Watch.SessionRoot, and ownNames is Watch.OwnNames.
	openRoot func() (*os.File, error)
	ownNames func(dir tree.Path) []string
	dirs     map[watchID]tree.Path
	watches  map[tree.Path]sessionWatch
	// written holds the paths at which the session has put a file of its own.
	written map[tree.Path]bool
	// ownRename is the cookie of wouldbe's latest rename into the session.
	ownRename uint32
}

// A sessionWatch is the watch on one directory of the session's view.
type sessionWatch struct {
	id watchID
	// since is when it was added, in nanoseconds.
	since int64
}

func newSessionReads(queue *eventQueue, w Watch) *sessionReads {
	return &sessionReads{
		queue: queue, openRoot: w.SessionRoot, ownNames: w.OwnNames,
		dirs: map[watchID]tree.Path{}, watches: map[tree.Path]sessionWatch{}, written: map[tree.Path]bool{},
	}
}

// watch adds or renews the watches on directories. One that cannot be watched, as when the run is
// ending or the session has removed it, leaves the use of its files unknown.
func (r *sessionReads) watch(dirs []tree.Path) {
	if len(dirs) == 0 {
		return
	}
	root, err := r.openRoot()
	if err != nil {
		return
	}
	defer root.Close()
	view := &tree.Root{Real: "/", At: "/", Within: root}
	for _, p := range dirs {
		// No event tells of the writes before the watch, and a read of such a file is not one of the user's version.
		if _, watched := r.watches[p]; !watched {
			for _, name := range r.ownNames(p) {
				r.noteWritten(p.Join(name))
			}
		}
		id, err := r.watchIn(view, p)
		if err != nil {
			delete(r.watches, p)
		} else if r.watches[p].id != id {
			r.dirs[id], r.watches[p] = p, sessionWatch{id, time.Now().UnixNano()}
		}
	}
}

func (r *sessionReads) noteWritten(p tree.Path) {
	if len(r.written) < maxEntries {
		r.written[p] = true
	}
}

// release removes the watches at and below the paths where a real directory has come or gone, and returns
// where they were. A watch keeps overlayfs's inode alive, and that inode goes on standing for the real
// directory that it was made from. If that is deleted the session's cannot be listed, and if it is renamed a
// lookup of the new name fails with ESTALE.
func (r *sessionReads) release(replaced map[tree.Path]bool) (dirs []tree.Path) {
	if len(replaced) == 0 {
		return nil
	}
	for p, w := range r.watches {
		top := p
		for top != "/" && !replaced[top] {
			top = top.Dir()
		}
		if replaced[top] {
			r.queue.unwatch(w.id)
			delete(r.watches, p)
			dirs = append(dirs, p)
		}
	}
	return dirs
}

func (r *sessionReads) watchIn(view *tree.Root, p tree.Path) (watchID, error) {
	dir, err := view.OpenDir(p)
	if err != nil {
		return 0, err
	}
	defer dir.Close()
	// A directory that is bound into the session is the real one, whose own watch must keep its events.
	return r.queue.watch("/proc/self/fd/"+strconv.Itoa(dir.FD()), readEvents|writeEvents|unix.IN_MASK_ADD)
}

// stillShown returns those of paths at which the session sees the real version. It notes the others as
// written.
func (r *sessionReads) stillShown(paths []tree.Path, real map[tree.Path]tree.Entry) (shown []tree.Path) {
	if len(paths) == 0 {
		return nil
	}
	root, err := r.openRoot()
	if err != nil {
		return nil
	}
	defer root.Close()
	view := &tree.Root{Real: "/", At: "/", Within: root}
	for _, p := range paths {
		// Overlayfs may show another inode number. A copy of the session's own has a ctime of its own, unless it
		// was made within the same tick of the clock.
		n, err := view.Stat(p)
		looksReal := err == nil && n.Ctime == real[p].Ctime && n.Size == real[p].Size
		if looksReal && !r.written[p] {
			shown = append(shown, p)
		} else {
			r.written[p] = true
		}
	}
	return shown
}

// missing returns those of paths at which the session has nothing.
func (r *sessionReads) missing(paths []tree.Path) (absent []tree.Path) {
	if len(paths) == 0 {
		return nil
	}
	root, err := r.openRoot()
	if err != nil {
		return nil
	}
	defer root.Close()
	view := &tree.Root{Real: "/", At: "/", Within: root}
	for _, p := range paths {
		if n, err := view.Stat(p); err == nil && !n.Exists() {
			absent = append(absent, p)
		}
	}
	return absent
}

// watchedInTime reports whether the session can hardly have read the version just saved at p before its
// directory was watched.
func (r *sessionReads) watchedInTime(p tree.Path, saved tree.Entry) bool {
	w, watched := r.watches[p.Dir()]
	return watched && w.since < saved.Ctime+int64(maxWatchDelay)
}

// watchedBefore reports whether the directory of p was watched already when a version was saved there.
func (r *sessionReads) watchedBefore(p tree.Path, saved tree.Entry) bool {
	w, watched := r.watches[p.Dir()]
	return watched && w.since < saved.Ctime
}

// isRecent reports whether the session can hardly have read a save yet.
func isRecent(saved tree.Entry) bool { return time.Now().UnixNano() < saved.Ctime+int64(maxWatchDelay) }

// interpret returns what an event in the session says about the real version at a path, or UseUnknown.
// Unread stands for a write, which counts only if no read came first.
func (r *sessionReads) interpret(e event) (tree.Path, Use) {
	dir, ours := r.dirs[e.watch]
	if !ours || e.name == "" || e.is(unix.IN_ISDIR) {
		return "", UseUnknown
	}
	p := dir.Join(e.name)
	switch {
	case strings.HasPrefix(e.name, ownPrefix):
		r.ownRename = e.cookie
	case e.is(unix.IN_MOVED_TO) && e.cookie == r.ownRename:
		// The user's edits have just been merged into the session's file.
		delete(r.written, p)
		return p, unreadSoFar
	case e.is(writeEvents):
		r.noteWritten(p)
		return p, Unread
	case e.is(readEvents) && !r.written[p]:
		return p, Read
	}
	return p, UseUnknown
}
