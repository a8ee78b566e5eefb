package base

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/blob"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

const (
	// maxEntries bounds how many entries the scan looks at.
	maxEntries = 200_000
	// saveDelay lets a save that takes several calls finish before it is read.
	saveDelay = 40 * time.Millisecond

	saveEvents = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVED_FROM | unix.IN_MOVED_TO | unix.IN_ATTRIB | unix.IN_CLOSE_WRITE
)

// A Watch follows the real workspace during a run, and writes the run's History.
type Watch struct {
	// Dir is the run's directory.
	Dir string
	// Roots are the workspace and any git directory of its own that lies outside it.
	Roots []tree.Path
	// Start is when the run began, and FirstStart when the session's first run did. A glance in that first
	// run has neither.
	Start, FirstStart int64
	Repo              Repository
	// Indexed names the blob that git's index has for an unmodified file, or returns "". It is for the
	// glance, so it must run no program.
	Indexed func(tree.Path, tree.Entry) string
	// Skip reports the directories that are neither scanned nor watched.
	Skip func(tree.Path) bool
	// LowPriority reports the directories to leave until last, whose files are stamped but not saved.
	LowPriority func(dir tree.Path) bool
	// Ignored reports the files that git ignores.
	Ignored func(file tree.Path) bool
	// SessionRoot opens the root directory as the session sees it.
	SessionRoot func() (*os.File, error)
	// OwnNames lists the entries of a directory of which the session has its own version.
	OwnNames func(dir tree.Path) []string
	// Changed is called after the history has taken in some of the user's changes, to show them to the
	// session.
	Changed func()
	// Orphaned is called when the user has deleted a file of which the session has its own version. If the session
	// renames that before its base is recorded, overlayfs leaves no trace of where it came from.
	Orphaned func()
	// Warn is told, once, of each limit that was reached.
	Warn func(string)
}

type watcher struct {
	Watch
	queue         *eventQueue
	dirs          map[watchID]tree.Path
	reads         *sessionReads
	log, savesLog *store.Log[[]observedVersion]
	blobs         *blob.Store
	// history reads the log back. It is nil until isWriteBack needs it.
	history *History
	// last has the version that was seen last at each path, and batch what is yet to be logged.
	last  map[tree.Path]tree.Entry
	batch []observedVersion
	// uses has what was logged last of the session's use of each file that the user has saved.
	uses map[tree.Path]Use
	// mergedUses has the same for the files of noteUseOfMerged.
	mergedUses map[tree.Path]Use
	// fresh lists the files that have a newly logged version whose use has not been logged yet.
	fresh []tree.Path
	// untracked holds the files that change too often to be noted any more.
	untracked map[tree.Path]bool
	// scanRoom is what is left of scanBudget.
	scanRoom            int64
	saves, ignoredSaves *budget
	// foundChange means that the scan has met something that changed after the run began.
	foundChange bool
	// scanned is false during the first scan.
	scanned, warnedOfScan, warnedOfBudget bool
}

// Run scans the workspace and then follows it until ctx ends.
func (w Watch) Run(ctx context.Context) (err error) {
	if err := os.MkdirAll(w.Dir, 0o700); err != nil {
		return err
	}
	s := &watcher{
		Watch: w, dirs: map[watchID]tree.Path{}, last: map[tree.Path]tree.Entry{},
		uses: map[tree.Path]Use{}, mergedUses: map[tree.Path]Use{}, untracked: map[tree.Path]bool{},
		scanRoom: scanBudget, saves: newBudget(saveBudget, fileBudget), ignoredSaves: newBudget(ignoredBudget, ignoredFileBudget),
		log: historyFormat.Log(filepath.Join(w.Dir, historyFile)), blobs: blob.Open(filepath.Join(w.Dir, blobsDir)),
		savesLog: savesLog(w.Dir),
	}
	defer s.blobs.Close()
	if s.queue, err = newEventQueue(); err != nil {
		s.warnOfLimit("no inotify instance is left (fs.inotify.max_user_instances)")
		return nil
	}
	defer s.queue.close()
	defer context.AfterFunc(ctx, s.queue.interrupt)()
	s.reads = newSessionReads(s.queue, w)

	scanned := make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked, so the thread and its priority end here
		_ = unix.Setpriority(unix.PRIO_PROCESS, unix.Gettid(), 5)
		scanned <- s.scan(ctx, w.Roots...)
	}()
	if err := <-scanned; err != nil {
		return err
	}
	if err := s.flush(); err != nil || ctx.Err() != nil {
		return err
	}
	// Showing changes renumbers the inodes that the session has copied up, which can upset a git that is
	// comparing them with its index. So Changed is called only if there may be something to show.
	if s.scanned = true; s.foundChange || s.warnedOfScan {
		w.Changed()
	}
	if err := s.watchLate(); err != nil {
		return err
	}
	return s.follow(ctx)
}

func (s *watcher) warnOfLimit(what string) {
	if !s.warnedOfScan {
		s.warnedOfScan = true
		s.Warn(what + ", so not all of the workspace is watched: there the session may not see your saves, and edits on both sides conflict")
	}
}

func (s *watcher) flush() error {
	if len(s.batch) == 0 {
		return nil
	}
	defer func() { s.batch = nil }()
	if err := s.logSaves(s.savesLog, s.batch); err != nil {
		return err
	}
	return s.log.Append(s.batch)
}

// scan looks at directories and everything below them, breadth first, so that a limit cuts off what
// is deepest and matters least.
func (s *watcher) scan(ctx context.Context, tops ...tree.Path) error {
	const first, last = 0, 1
	queues := [2][]tree.Path{first: slices.Clone(tops)}
	for turn := range queues {
		for ; len(queues[turn]) > 0 && ctx.Err() == nil; queues[turn] = queues[turn][1:] {
			if len(s.last) > maxEntries {
				s.warnOfLimit(fmt.Sprintf("the workspace has over %d entries", maxEntries))
				return nil
			}
			subdirs, err := s.scanDir(ctx, queues[turn][0], s.stampsOnly(queues[turn][0]))
			if err != nil {
				return err
			}
			for _, sub := range subdirs {
				if turn == last || s.LowPriority(sub) {
					queues[last] = append(queues[last], sub)
				} else {
					queues[first] = append(queues[first], sub)
				}
			}
			if len(s.batch) > 2048 {
				if err := s.flush(); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// stampsOnly reports the directories whose files are not saved, and where the session's reads are not
// watched. The top of node_modules is not one of them, because package managers keep their record of what is
// installed there, and every install rewrites it.
func (s *watcher) stampsOnly(dir tree.Path) bool {
	if dir.Base() == "node_modules" {
		dir = dir.Dir()
	}
	return s.LowPriority(dir)
}

func (s *watcher) scanDir(ctx context.Context, at tree.Path, stampOnly bool) (subdirs []tree.Path, err error) {
	// Watch first and list second, so that no change falls between the two.
	id, err := s.queue.watch(string(at), saveEvents|unix.IN_DONT_FOLLOW)
	if errors.Is(err, unix.ENOSPC) {
		s.warnOfLimit("the limit of watches is reached (fs.inotify.max_user_watches)")
	}
	if err != nil {
		return nil, nil
	}
	s.dirs[id] = at
	live := tree.Live().Cursor()
	defer live.Close()
	names, err := tree.Live().List(at)
	if err != nil {
		return nil, nil
	}
	for _, name := range names {
		p := at.Join(name)
		n, err := live.Stat(p)
		switch {
		case ctx.Err() != nil:
			return nil, nil
		case err == nil && n.IsDir() && !s.Skip(p):
			subdirs = append(subdirs, p)
			s.batch = append(s.batch, s.noteUnlistedDir(p, n)...)
		case err == nil:
			if err := s.observe(p, n, stampOnly); err != nil {
				return nil, err
			}
		}
	}
	if n, err := tree.Live().Stat(at); err == nil && !s.scanned {
		s.foundChange = s.foundChange || n.Ctime >= s.Start
		s.batch = append(s.batch, observedVersion{Path: at, Version: blob.Version{Entry: n.Entry}, Listed: true, Late: n.Btime >= s.Start})
		if slices.Contains(s.Roots, at) {
			s.last[at] = n.Entry
		}
	}
	return subdirs, nil
}

// noteUnlistedDir notes a directory whose entries have not been seen yet.
func (s *watcher) noteUnlistedDir(p tree.Path, n tree.Node) []observedVersion {
	last, known := s.last[p]
	if known && looksUnchanged(last, n.Entry) {
		return nil
	}
	s.last[p] = n.Entry
	first := observedVersion{Path: p, Version: blob.Version{Entry: n.Entry}, Late: !s.scanned && mayBeNewDir(n.Entry, s.Start)}
	if s.scanned && !known {
		return []observedVersion{{Path: p}, first}
	}
	return []observedVersion{first}
}

// observe notes a version of a path, unless it is the one seen last.
func (s *watcher) observe(p tree.Path, n tree.Node, stampOnly bool) (err error) {
	last, known := s.last[p]
	if looksUnchanged(last, n.Entry) {
		return nil
	}
	if n.IsDir() {
		s.batch = append(s.batch, s.noteUnlistedDir(p, n)...)
		return nil
	}
	if s.last[p] = n.Entry; s.untracked[p] {
		return nil
	}
	seen := observedVersion{Path: p, Version: blob.Version{Entry: n.Entry}, Late: !s.scanned && n.Ctime >= s.Start}
	s.foundChange = s.foundChange || seen.Late
	if n.Kind == tree.File && !s.scanned {
		seen.Git = s.Repo.Clean(p, n.Entry)
	}
	if n.Kind == tree.File && seen.Git == "" && !stampOnly {
		if err := s.save(&seen, n); err != nil {
			return err
		}
	}
	if s.scanned && !known {
		s.batch = append(s.batch, observedVersion{Path: p})
	}
	s.batch = append(s.batch, seen)
	if delete(s.uses, p); (s.scanned || seen.Late) && n.Kind == tree.File {
		s.fresh = append(s.fresh, p)
	}
	return nil
}

// save keeps a file's content in seen, as far as the budgets allow.
func (s *watcher) save(seen *observedVersion, n tree.Node) (err error) {
	data, worthKeeping := s.read(seen.Path, n)
	if !s.scanned {
		s.scanRoom -= int64(len(data))
	} else if !s.chargeSave(seen.Path, int64(len(data))+observationCost) {
		seen.Untracked, s.untracked[seen.Path] = true, true
		return nil
	}
	if worthKeeping {
		n.Content = n.WithBytes(data).Content
		seen.Version, err = s.blobs.Keep(n)
	}
	return err
}

// read is readMergeable for a file that is within the limits of size.
func (s *watcher) read(p tree.Path, n tree.Node) (data []byte, ok bool) {
	if n.Size > maxSavedFile || !s.scanned && n.Size > s.scanRoom {
		return nil, false
	}
	return readMergeable(p, n)
}

// readMergeable returns the content of a file that a merge could use, unless the file changed while it
// was being read.
func readMergeable(p tree.Path, n tree.Node) (data []byte, ok bool) {
	data, err := n.Bytes()
	after, _ := tree.Live().Stat(p)
	// Small binaries are kept too, as git's index must be.
	useful := diff.IsText(data) || n.Size <= 64<<10 || p.Base() == "index"
	if err != nil || !useful || !n.Unmodified(after.Entry) {
		return nil, false
	}
	return data, true
}

// chargeSave charges one of the user's saves to its budget, and reports whether there was room. It
// warns once when the budget for files that git does not ignore runs out.
func (s *watcher) chargeSave(p tree.Path, size int64) bool {
	if s.Ignored(p) {
		return s.ignoredSaves.spend(p, size)
	} else if s.saves.spend(p, size) {
		return true
	}
	if size > s.saves.left && !s.warnedOfBudget {
		s.warnedOfBudget = true
		s.Warn(fmt.Sprintf("your saves during this run come to over %s, so from now on a file that you and then the session change is a conflict", text.Size(saveBudget)))
	}
	return false
}
