package base

import (
	"bytes"
	"context"
	"encoding/binary"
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
	"github.com/wouldbe-cli/wouldbe/tree"
)

const (
	// What the first scan may save, in all and for one file, and how many entries it looks at.
	scanBudget  = 256 << 20
	maxScanFile = 4 << 20
	maxEntries  = 200_000
	// saveBudget bounds what is kept of the user's saves during one run.
	saveBudget = 256 << 20
	// settle lets a save that takes several calls finish before it is read.
	settle = 40 * time.Millisecond

	events = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVED_FROM | unix.IN_MOVED_TO | unix.IN_ATTRIB |
		unix.IN_CLOSE_WRITE | unix.IN_ONLYDIR | unix.IN_DONT_FOLLOW | unix.IN_EXCL_UNLINK
)

// A Watch follows the real workspace during a run, and writes the run's History.
type Watch struct {
	// Dir is the run's directory.
	Dir   string
	Root  tree.Path
	Start int64
	Repo  Repository
	// Skip reports the directories that are neither scanned nor watched.
	Skip func(tree.Path) bool
	// Dull reports the directories to leave until last, whose files are stamped but not saved.
	Dull func(tree.Path) bool
	// Changed is called after the history has taken in some of the user's changes.
	Changed func()
	// Warn is told, once, of a limit that was reached.
	Warn func(string)
}

type watcher struct {
	Watch
	inotify int
	dirs    map[int32]tree.Path
	log     *store.Log[[]sighting]
	blobs   *blob.Store
	last    map[tree.Path]tree.Entry
	batch   []sighting
	budget  int64
	// scanned is false during the first scan.
	scanned, warned bool
}

// Run scans the workspace and then follows it until ctx ends.
func (w Watch) Run(ctx context.Context) error {
	if err := os.MkdirAll(w.Dir, 0o700); err != nil {
		return err
	}
	s := &watcher{
		Watch: w, dirs: map[int32]tree.Path{}, last: map[tree.Path]tree.Entry{}, budget: scanBudget,
		log: historyFormat.Log(filepath.Join(w.Dir, "history")), blobs: blob.Open(filepath.Join(w.Dir, "blobs")),
	}
	defer s.blobs.Close()
	var err error
	if s.inotify, err = unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK); err != nil {
		s.limit("no inotify instance is left (fs.inotify.max_user_instances)")
		return nil
	}
	queue := os.NewFile(uintptr(s.inotify), "inotify")
	// Closing waits for a grace period in the kernel, which the end of a run need not.
	defer func() { go queue.Close() }()
	defer context.AfterFunc(ctx, func() { _ = queue.SetReadDeadline(time.Now()) })()

	scanned := make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked, so the thread and its priority end here
		_ = unix.Setpriority(unix.PRIO_PROCESS, unix.Gettid(), 5)
		scanned <- s.scan(ctx, w.Root)
	}()
	err = <-scanned
	s.scanned, s.budget = true, saveBudget
	buf := make([]byte, 256<<10)
	for err == nil && ctx.Err() == nil {
		if err = s.flush(); err == nil {
			w.Changed()
			err = s.follow(ctx, queue, buf)
		}
	}
	if ctx.Err() != nil {
		return s.flush()
	}
	return err
}

func (s *watcher) limit(what string) {
	if !s.warned {
		s.warned = true
		s.Warn(what + ", so not all of the workspace is watched: there the session may not see your saves, and edits on both sides conflict")
	}
}

func (s *watcher) flush() error {
	if len(s.batch) == 0 {
		return nil
	}
	defer func() { s.batch = nil }()
	return s.log.Append(s.batch)
}

// scan looks at a directory and everything below it, breadth first, so that a limit cuts off what
// is deepest and dullest.
func (s *watcher) scan(ctx context.Context, top tree.Path) error {
	queues := [2][]tree.Path{{top}}
	for dull := range queues {
		for ; len(queues[dull]) > 0 && ctx.Err() == nil; queues[dull] = queues[dull][1:] {
			if len(s.last) > maxEntries {
				s.limit(fmt.Sprintf("the workspace has over %d entries", maxEntries))
				return nil
			}
			subdirs, err := s.scanDir(ctx, queues[dull][0], dull == 1)
			if err != nil {
				return err
			}
			for _, sub := range subdirs {
				if dull == 1 || s.Dull(sub) {
					queues[1] = append(queues[1], sub)
				} else {
					queues[0] = append(queues[0], sub)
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

func (s *watcher) scanDir(ctx context.Context, at tree.Path, dull bool) (subdirs []tree.Path, err error) {
	// Watch first and list second, so that no change falls between the two.
	wd, err := unix.InotifyAddWatch(s.inotify, string(at), events)
	if errors.Is(err, unix.ENOSPC) {
		s.limit("the limit of watches is reached (fs.inotify.max_user_watches)")
	}
	if err != nil {
		return nil, nil
	}
	s.dirs[int32(wd)] = at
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
			s.batch = append(s.batch, s.unlisted(p, n)...)
		case err == nil:
			if err := s.see(p, n, dull); err != nil {
				return nil, err
			}
		}
	}
	if n, err := tree.Live().Stat(at); err == nil && !s.scanned {
		s.batch = append(s.batch, sighting{Path: at, Version: blob.Version{Entry: n.Entry}, Listed: true, Late: n.Btime >= s.Start})
		if at == s.Root {
			s.last[at] = n.Entry
		}
	}
	return subdirs, nil
}

// unlisted notes a directory whose entries have not been seen yet.
func (s *watcher) unlisted(p tree.Path, n tree.Node) []sighting {
	last, known := s.last[p]
	if known && alike(last, n.Entry) {
		return nil
	}
	s.last[p] = n.Entry
	first := sighting{Path: p, Version: blob.Version{Entry: n.Entry}, Late: !s.scanned && replaced(n.Entry, s.Start)}
	if s.scanned && !known {
		return []sighting{{Path: p}, first}
	}
	return []sighting{first}
}

// see notes a version of a path, unless it is the one seen last.
func (s *watcher) see(p tree.Path, n tree.Node, dull bool) error {
	last, known := s.last[p]
	if alike(last, n.Entry) {
		return nil
	}
	if n.IsDir() {
		s.batch = append(s.batch, s.unlisted(p, n)...)
		return nil
	}
	seen := sighting{Path: p, Version: blob.Version{Entry: n.Entry}, Late: !s.scanned && n.Ctime >= s.Start}
	if n.Kind == tree.File && !s.scanned {
		seen.Git = s.Repo.Clean(p, n.Entry)
	}
	if n.Kind == tree.File && seen.Git == "" && !dull && n.Size <= min(maxScanFile, s.budget) {
		data, err := n.Bytes()
		after, _ := tree.Live().Stat(p)
		// Small binaries are kept too, as git's index must be.
		if err == nil && n.Unmodified(after.Entry) && (diff.IsText(data) || n.Size <= 64<<10 || p.Base() == "index") {
			s.budget -= n.Size
			n.Content = n.WithBytes(data).Content
			if seen.Version, err = s.blobs.Keep(n); err != nil {
				return err
			}
		}
	}
	if s.scanned && !known {
		s.batch = append(s.batch, sighting{Path: p})
	}
	s.batch, s.last[p] = append(s.batch, seen), n.Entry
	return nil
}

// follow waits for changes and takes them in.
func (s *watcher) follow(ctx context.Context, queue *os.File, buf []byte) error {
	n, err := queue.Read(buf)
	if err != nil {
		return err
	}
	paths, overflow := s.parse(buf[:n])
	time.Sleep(settle)
	for n, _ := unix.Read(s.inotify, buf); n > 0 && len(paths) < maxEntries; n, _ = unix.Read(s.inotify, buf) {
		more, lost := s.parse(buf[:n])
		paths, overflow = append(paths, more...), overflow || lost
	}
	if overflow {
		return s.scan(ctx, s.Root)
	}
	slices.Sort(paths)
	for _, p := range slices.Compact(paths) {
		n, err := tree.Live().Stat(p)
		if err != nil || len(s.last) > 2*maxEntries {
			continue
		}
		arrived := n.IsDir() && !s.last[p].SameInode(n.Entry) && !s.Skip(p)
		if err := s.see(p, n, s.Dull(p.Dir())); err != nil {
			return err
		}
		if arrived {
			if err := s.scan(ctx, p); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *watcher) parse(buf []byte) (paths []tree.Path, overflow bool) {
	for len(buf) >= unix.SizeofInotifyEvent {
		wd, mask := int32(binary.NativeEndian.Uint32(buf)), binary.NativeEndian.Uint32(buf[4:])
		end := unix.SizeofInotifyEvent + int(binary.NativeEndian.Uint32(buf[12:]))
		name := string(bytes.TrimRight(buf[unix.SizeofInotifyEvent:end], "\x00"))
		buf = buf[end:]
		overflow = overflow || mask&unix.IN_Q_OVERFLOW != 0
		if mask&unix.IN_IGNORED != 0 {
			delete(s.dirs, wd)
		} else if dir, ok := s.dirs[wd]; ok {
			paths = append(paths, dir.Join(name))
		}
	}
	return paths, overflow
}
