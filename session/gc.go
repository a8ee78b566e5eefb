package session

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/snapshot"
	"github.com/wouldbe-cli/wouldbe/tree"
)

const (
	// abandoned is how long something that nothing refers to is left, in case its maker is still at work.
	abandoned = time.Hour
	// sweepEvery is how often ordinary use applies the limits.
	sweepEvery = 10 * time.Minute
)

// Collected says what GC removed.
type Collected struct {
	Entries, Sessions int
}

// GC syncs the sessions and applies the limits of age and size to what is kept for undo, in every
// workspace. With all, it keeps nothing of this workspace's log. It never removes a pending session.
func (w *Workspace) GC(ctx context.Context, all bool) (Collected, error) {
	if !exists(w.state.dir) {
		return Collected{}, nil
	}
	var dropped int
	var expireErr error
	if all {
		var ids []int
		if ids, expireErr = w.entryIDs(); len(ids) > 0 {
			dropped, expireErr = len(ids), w.expire(ctx, ids)
		}
	}
	var c Collected
	lock, collectErr := w.state.lockGC(ctx)
	if collectErr == nil {
		c, collectErr = w.collect(ctx, lock, true)
		lock.Close()
	}
	c.Entries += dropped
	// Syncing comes last, since it writes, and the disk may have been full.
	names, err := w.Names()
	for _, name := range names {
		if s, openErr := w.Session(name); openErr == nil {
			if syncErr := unlessFull(s.sync(ctx)); !errors.Is(syncErr, ErrDamaged) {
				err = errors.Join(err, syncErr)
			}
		}
	}
	return c, errors.Join(err, collectErr, expireErr)
}

// lockGC returns the lock that collect needs. Its mtime is that of the last sweep.
func (s state) lockGC(ctx context.Context) (*os.File, error) {
	return store.Lock(ctx, string(s.dir.Join("gc")), nil)
}

// collect removes what has ended in this workspace, and now and then sweeps them all.
func (w *Workspace) collect(ctx context.Context, lock *os.File, force bool) (c Collected, err error) {
	workspaces := []*Workspace{w}
	if info, err := lock.Stat(); err != nil {
		return c, err
	} else if force || info.Size() == 0 || time.Since(info.ModTime()).Abs() > sweepEvery {
		if _, err := lock.WriteAt([]byte("\n"), 0); err != nil && !force {
			return c, err
		}
		if workspaces, err = w.all(); err != nil {
			return c, err
		}
		force = true
		c.Entries, err = w.applyLimits(ctx, workspaces)
		if err != nil {
			return c, err
		}
	}
	for _, each := range workspaces {
		n, collectErr := each.collectSessions()
		c.Sessions, err = c.Sessions+n, errors.Join(err, collectErr)
	}
	if force {
		err = errors.Join(err, w.collectOrphans())
	}
	w.state.reserve().fill()
	return c, err
}

// collectSessions removes the sessions that have ended and that no entry can bring back.
func (w *Workspace) collectSessions() (removed int, err error) {
	ids, err := tree.Live().List(w.dir.Join("sessions"))
	if err == nil {
		_, err = w.Names() // which frees those that would be left dangling
	}
	if err != nil {
		return 0, err
	}
	log := logIndex{w: w}
	for _, id := range ids {
		s := w.sessionAt(id, "")
		ended, broken := exists(s.dir.Join("ended")), readNumber(s.dir.Join("broken"))
		if !ended && (broken == 0 || time.Since(time.Unix(int64(broken), 0)) < w.settings.UndoMaxAge) && !s.abandoned() {
			continue
		}
		if log.refersTo(s) {
			continue
		}
		lock, lockErr := store.TryLock(string(s.dir.Join("lock")))
		if lock != nil && !s.isRunning() && (exists(s.dir.Join("ended")) || !ended) {
			s.meta, _ = s.readMeta() // without it, the areas are collected as orphans
			lockErr = s.destroy()
			removed++
		}
		lock.Close()
		if !tree.Missing(lockErr) {
			err = errors.Join(err, lockErr)
		}
	}
	return removed, err
}

// abandoned reports whether the session is a throwaway, or half made, and its maker has died.
func (s *Session) abandoned() bool {
	info, err := os.Stat(string(s.dir))
	if err != nil || time.Since(info.ModTime()) < abandoned || exists(s.dir.Join("broken")) {
		return false
	}
	if m, err := s.readMeta(); err == nil {
		return m.Name == throwaway
	}
	names, _ := s.w.Names()
	return !slices.ContainsFunc(names, func(name string) bool {
		id, err := os.Readlink(string(s.w.nameLink(name)))
		return err != nil || id == s.dir.Base()
	}) && !exists(s.dir.Join("session"))
}

// A logIndex holds the sessions that the entries ids refer to; "" stands for an unreadable entry's.
type logIndex struct {
	w        *Workspace
	ids      []int
	sessions map[string]bool
}

// refersTo reports whether some entry may need the session.
func (x *logIndex) refersTo(s *Session) bool {
	// The session names its newest entry, which mostly saves reading the log.
	if newest, err := os.ReadFile(string(s.dir.Join("logged"))); err != nil {
		return !tree.Missing(err)
	} else if exists(x.w.entryDir(readInt(string(newest)))) {
		return true
	}
	ids, err := x.w.entryIDs()
	if err != nil {
		return true
	}
	if !slices.Equal(ids, x.ids) {
		x.ids, x.sessions = ids, map[string]bool{}
		for _, id := range ids {
			e, _ := x.w.readEntry(id)
			x.sessions[e.Session] = true
		}
	}
	return x.sessions[s.dir.Base()] || x.sessions[""]
}

// collectOrphans removes the areas whose sessions are gone.
func (w *Workspace) collectOrphans() (err error) {
	for _, dir := range w.state.dirs() {
		names, listErr := tree.Live().List(dir.Join("areas"))
		err = errors.Join(err, listErr)
		for _, name := range names {
			area := dir.Join("areas/" + name)
			if info, statErr := os.Stat(string(area)); statErr == nil && time.Since(info.ModTime()) > abandoned {
				err = errors.Join(err, snapshot.Collect(area))
			}
			parts := strings.Split(name, ".")
			if len(parts) != 4 || exists(w.dir.Dir().Join(parts[0]+"/sessions/"+parts[1])) {
				continue
			}
			if backend, forErr := snapshot.For(snapshot.Name(parts[3])); forErr == nil {
				owner, _ := w.sibling(parts[0])
				err = errors.Join(err, backend.Destroy(snapshot.Place{Root: owner.root, Dir: area}))
			}
		}
	}
	return err
}
