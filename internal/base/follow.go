package base

import (
	"context"
	"maps"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/tree"
)

const (
	// pollEvery is how often the queue is emptied while a save settles.
	pollEvery = 5 * time.Millisecond
	// maxPolls bounds the reads that empty the queue once, since a busy program may keep filling it.
	maxPolls = 64
)

// A round gathers events until the user's saves among them have settled.
type round struct {
	// saved holds the real paths that have changed, each with the session's use of it since.
	saved map[tree.Path]Use
	// savedIn holds their directories, and unwatched lists those that the session's view has no watch on.
	savedIn   map[tree.Path]bool
	unwatched []tree.Path
	// replacedDirs holds the real paths at which a directory has come or gone.
	replacedDirs map[tree.Path]bool
	// released lists the directories of the session's view whose watches were removed because of that.
	released []tree.Path
	// overflowed means that the kernel has dropped events.
	overflowed bool
}

// follow logs the user's saves and the session's reads until ctx ends. Events that are already queued
// at that point are logged too.
func (s *watcher) follow(ctx context.Context) error {
	for {
		events, err := s.queue.wait()
		if err != nil {
			return err
		}
		ending := ctx.Err() != nil
		r := &round{saved: map[tree.Path]Use{}, savedIn: map[tree.Path]bool{}, replacedDirs: map[tree.Path]bool{}}
		s.classify(r, events)
		s.drain(r)
		for began := time.Now(); len(r.saved) > 0 && time.Since(began) < saveDelay && ctx.Err() == nil; s.drain(r) {
			time.Sleep(pollEvery)
		}
		if err := s.logRound(ctx, r); err != nil || ending {
			return err
		}
		time.Sleep(time.Millisecond) // The pause lets the events of a busy session come in batches
	}
}

// drain classifies the events that are waiting. For each directory in which the user has saved, it
// starts watching the session's view of that directory.
func (s *watcher) drain(r *round) {
	for range maxPolls {
		// A renamed directory cannot be looked up in the session for as long as it is watched.
		r.released = append(r.released, s.reads.release(r.replacedDirs)...)
		s.reads.watch(r.unwatched)
		s.noteUnwatchedWrites(r, r.unwatched)
		r.unwatched = nil
		events := s.queue.poll()
		if len(events) == 0 {
			return
		}
		s.classify(r, events)
	}
}

func (s *watcher) classify(r *round, events []event) {
	for _, e := range events {
		dir, real := s.dirs[e.watch]
		switch {
		case e.is(unix.IN_Q_OVERFLOW):
			r.overflowed = true
		case e.is(unix.IN_IGNORED):
			delete(s.dirs, e.watch)
		case real && e.is(saveEvents):
			s.noteSave(r, dir, e.name)
			if e.is(unix.IN_ISDIR) && !e.is(unix.IN_ATTRIB) {
				r.replacedDirs[dir.Join(e.name)] = true
			}
		case !real:
			s.noteSessionEvent(r, e)
		}
	}
}

func (s *watcher) noteSave(r *round, dir tree.Path, name string) {
	if _, pending := r.saved[dir.Join(name)]; !pending {
		r.saved[dir.Join(name)] = UseUnknown
	}
	if r.savedIn[dir] {
		return
	}
	r.savedIn[dir] = true
	if _, watched := s.reads.watches[dir]; !watched && !s.stampsOnly(dir) {
		r.unwatched = append(r.unwatched, dir)
	}
}

func (s *watcher) noteSessionEvent(r *round, e event) {
	p, use := s.reads.interpret(e)
	if use == UseUnknown {
		return
	}
	s.noteUseOfMerged(p, use)
	earlier, pending := r.saved[p]
	// The removal of a file that only the session has leaves no whiteout, so a later one of the user's will show.
	isRemoval, onlySessionHadIt := e.is(unix.IN_DELETE|unix.IN_MOVED_FROM), !pending && !s.last[p].Exists()
	if isRemoval && onlySessionHadIt {
		delete(s.reads.written, p)
	}
	if !pending {
		earlier = s.uses[p]
	}
	isUnreadSave := earlier.isUnread() || earlier == unreadSoFar || pending && earlier == UseUnknown
	if use == Unread && isUnreadSave && s.isWriteBack(e, p) {
		use = maybeRead
	}
	if !pending {
		s.noteUse(p, use)
	} else if use != Unread || isUnreadSave {
		r.saved[p] = use
	}
}

// noteUse logs the session's use of the user's latest save of a file, if there was one in this run.
func (s *watcher) noteUse(p tree.Path, use Use) {
	logged, saved := s.uses[p]
	provesNothing := use.isUnread() && logged != unreadSoFar
	if saved && logged != use && !provesNothing {
		s.uses[p] = use
		s.batch = append(s.batch, observedVersion{Path: p, Use: use})
	}
}

// noteUseOfMerged logs the session's use of a file that only it has, once wouldbe has merged something into
// that file. It does so when the user changes a file that the session has renamed.
func (s *watcher) noteUseOfMerged(p tree.Path, use Use) {
	logged := s.mergedUses[p]
	justMerged := use == unreadSoFar && !s.last[p].Exists()
	if justMerged || logged == unreadSoFar {
		s.mergedUses[p] = use
		s.batch = append(s.batch, observedVersion{Path: p, Use: use, Merged: true})
	}
}

// logRound logs the versions that a round has brought, shows them to the session, and logs their use.
func (s *watcher) logRound(ctx context.Context, r *round) error {
	mustShow, err := s.seeSaves(ctx, r)
	if err == nil {
		err = s.flush()
	}
	if err != nil {
		return err
	}
	r.released = append(r.released, s.reads.release(r.replacedDirs)...)
	if mustShow && ctx.Err() == nil {
		s.Changed()
	}
	s.reads.watch(r.released)
	if s.leftOwnCopy(r) {
		s.Orphaned()
	}
	s.watchFresh()
	for p, use := range r.saved {
		if use == Unread && !s.reads.watchedBefore(p, s.last[p]) {
			use = unreadOnceWatched
		}
		if use != UseUnknown {
			s.noteUse(p, use)
		}
	}
	if r.overflowed {
		s.batch = append(s.batch, observedVersion{ReadsLost: true})
	}
	return s.flush()
}

// leftOwnCopy reports whether the user has deleted a file that the session still has.
func (s *watcher) leftOwnCopy(r *round) bool {
	var deleted []tree.Path
	for p := range r.saved {
		if !s.last[p].Exists() && !s.stampsOnly(p.Dir()) {
			deleted = append(deleted, p)
		}
	}
	return len(s.reads.missing(deleted)) < len(deleted)
}

// seeSaves looks at what the user has changed. It reports whether the session may have a stale view of
// those paths. A file that keeps its inode and changes too often to track, such as a growing log,
// does not count.
func (s *watcher) seeSaves(ctx context.Context, r *round) (mustShow bool, err error) {
	if r.overflowed {
		return true, s.scan(ctx, s.Roots...)
	}
	for _, p := range slices.Sorted(maps.Keys(r.saved)) {
		n, err := tree.Live().Stat(p)
		sameInode := n.Exists() && s.last[p].SameInode(n.Entry)
		mustShow = mustShow || !sameInode || !s.untracked[p]
		if err != nil || len(s.last) > 2*maxEntries {
			continue
		}
		if err := s.observe(p, n, s.stampsOnly(p.Dir())); err != nil {
			return mustShow, err
		}
		if n.IsDir() && !sameInode && !s.Skip(p) {
			if err := s.scan(ctx, p); err != nil {
				return mustShow, err
			}
		}
	}
	return mustShow, nil
}

// watchFresh notes the new versions as not read so far. It renews the watches first, because a directory that the
// user has made or replaced is in the session's view only now.
func (s *watcher) watchFresh() {
	fresh := slices.DeleteFunc(s.fresh, func(p tree.Path) bool { return s.untracked[p] || s.stampsOnly(p.Dir()) })
	s.reads.watch(dirsOf(fresh))
	for _, p := range fresh {
		s.uses[p] = UseUnknown
		if s.reads.watchedInTime(p, s.last[p]) {
			s.noteUse(p, unreadSoFar)
		}
	}
	// If the session has removed a file already, no write will come to settle that it never read the save.
	for _, p := range s.reads.missing(fresh) {
		// A directory that the session has removed cannot be watched, but nothing in it can be read either.
		if isRecent(s.last[p]) {
			s.noteUse(p, unreadSoFar)
		}
		s.noteUse(p, Unread)
	}
	s.fresh = nil
}

// watchLate does what watchFresh does for the files that the user saved before the first scan reached them.
// Nothing has reported the session's writes so far, so a file counts only if the session still shows it.
func (s *watcher) watchLate() error {
	late := slices.DeleteFunc(s.fresh, func(p tree.Path) bool { return s.stampsOnly(p.Dir()) })
	s.reads.watch(dirsOf(late))
	s.fresh = s.reads.stillShown(late, s.last)
	s.watchFresh()
	return s.flush()
}

func dirsOf(files []tree.Path) []tree.Path {
	dirs := map[tree.Path]bool{}
	for _, p := range files {
		dirs[p.Dir()] = true
	}
	return slices.Collect(maps.Keys(dirs))
}
