package oplog

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/frozen"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/state"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/snapshot"
	"github.com/wouldbe-cli/wouldbe/tree"
)

const (
	// abandonedAfter is how long a session or an area that nothing refers to is left alone, in case the process
	// that is making it is still at work.
	abandonedAfter = time.Hour
	// sweepEvery is how often a janitor applies the limits of age and size to every workspace.
	sweepEvery = 10 * time.Minute
)

// lockGC returns the lock that collect needs. Its mtime is that of the last sweep.
func lockGC(ctx context.Context, w *state.Workspace) (*os.File, error) {
	return store.Lock(ctx, string(w.StateDir.CollectLock()), nil)
}

// collect removes this workspace's ended sessions. If force is set or a sweep is due, it does so for every
// workspace, and also expires entries and removes orphaned areas. lock is the one from lockGC.
func collect(ctx context.Context, w *state.Workspace, lock *os.File, force bool) (collected Collected, err error) {
	workspaces := []*state.Workspace{w}
	if info, err := lock.Stat(); err != nil {
		return collected, err
	} else if force || info.Size() == 0 || time.Since(info.ModTime()).Abs() > sweepEvery {
		if _, err := lock.WriteAt([]byte("\n"), 0); err != nil && !force {
			return collected, err
		}
		if workspaces, err = w.All(); err != nil {
			return collected, err
		}
		force = true
		collected.Entries, err = applyLimits(ctx, w, workspaces)
		if err != nil {
			return collected, err
		}
	}
	for _, each := range workspaces {
		n, collectErr := collectSessions(each)
		collected.Sessions, err = collected.Sessions+n, errors.Join(err, collectErr, finishRemovals(each), head.ExpireBackgroundRecords(each))
	}
	if force {
		err = errors.Join(err, collectOrphans(w))
	}
	w.StateDir.Reserve().Fill()
	return collected, err
}

// collectSessions removes the sessions that have ended and that no entry can bring back.
func collectSessions(w *state.Workspace) (removed int, err error) {
	ids, err := tree.Live().List(w.Dir.SessionsDir())
	if err == nil {
		_, err = w.Names() // which frees those that would be left dangling
	}
	if err != nil {
		return 0, err
	}
	log := logIndex{workspace: w}
	for _, id := range ids {
		h := head.ByID(w, id, "")
		ended, broken := disk.Exists(h.Dir.EndedMark()), disk.ReadNumber(h.Dir.BrokenMark())
		brokenLongAgo := broken != 0 && time.Since(time.Unix(int64(broken), 0)) >= w.Settings.UndoMaxAge
		if !ended && !brokenLongAgo && !isAbandoned(h) {
			continue
		}
		if log.refersTo(h) {
			continue
		}
		tried, destroyErr := h.DestroyIfUnused(ended)
		if tried {
			removed++
		}
		if !tree.Missing(destroyErr) {
			err = errors.Join(err, destroyErr)
		}
	}
	return removed, err
}

// finishRemovals removes what is left of the sessions whose removal was cut short.
func finishRemovals(w *state.Workspace) error {
	names, err := tree.Live().List(w.Dir.Path)
	for _, name := range names {
		if strings.HasPrefix(name, state.RemovedPrefix) {
			err = errors.Join(err, tree.RemoveAll(w.Dir.Join(name)))
		}
	}
	return err
}

// isAbandoned reports whether the session is a throwaway, or half made, and its maker has died.
func isAbandoned(h *head.Handle) bool {
	info, err := os.Stat(string(h.Dir.Path))
	if err != nil || time.Since(info.ModTime()) < abandonedAfter || disk.Exists(h.Dir.BrokenMark()) {
		return false
	}
	if m, err := h.ReadMeta(); err == nil {
		return m.Name == head.Throwaway
	}
	names, _ := h.Workspace.Names()
	return !slices.ContainsFunc(names, func(name string) bool {
		id, err := os.Readlink(string(h.Workspace.Dir.NameLink(name)))
		return err != nil || id == h.Dir.ID()
	}) && !disk.Exists(h.Dir.MetaFile())
}

// A logIndex remembers which sessions the log's entries refer to, so that the log is read once for many sessions.
// sessions has the key "" if an entry cannot be read, and may refer to any.
type logIndex struct {
	workspace *state.Workspace
	ids       []int
	sessions  map[string]bool
}

// refersTo reports whether some entry may need the session.
func (x *logIndex) refersTo(h *head.Handle) bool {
	// The session's file "logged" names its newest entry. If that entry is still there, the log need not be read.
	if newest, err := os.ReadFile(string(h.Dir.LoggedMark())); err != nil {
		return !tree.Missing(err)
	} else if disk.Exists(entryDir(x.workspace, disk.ReadInt(string(newest)))) {
		return true
	}
	ids, err := entryIDs(x.workspace)
	if err != nil {
		return true
	}
	if !slices.Equal(ids, x.ids) {
		x.ids, x.sessions = ids, map[string]bool{}
		for _, id := range ids {
			e, _ := readEntry(x.workspace, id)
			x.sessions[e.Session] = true
		}
	}
	return x.sessions[h.Dir.ID()] || x.sessions[""]
}

// collectOrphans removes the areas whose sessions are gone.
func collectOrphans(w *state.Workspace) (err error) {
	for _, dir := range w.StateDir.Dirs() {
		names, listErr := tree.Live().List(dir.Join("areas"))
		err = errors.Join(err, listErr)
		for _, name := range names {
			area := dir.Join("areas/" + name)
			if info, statErr := os.Stat(string(area)); statErr == nil && time.Since(info.ModTime()) > abandonedAfter {
				err = errors.Join(err, snapshot.Collect(area))
			}
			err = errors.Join(err, frozen.Collect(area, false))
			parts := strings.Split(name, ".")
			if len(parts) != 4 || disk.Exists(w.StateDir.WorkspaceByKey(parts[0]).Session(parts[1]).Path) {
				continue
			}
			if backend, forErr := snapshot.For(snapshot.Name(parts[3])); forErr == nil {
				owner, _ := w.Sibling(parts[0])
				err = errors.Join(err, backend.Destroy(snapshot.Place{Root: owner.Root, Dir: area}))
			}
		}
	}
	return err
}

// dropUnusedLayers removes the frozen layers that are kept only to make the next start quick.
func dropUnusedLayers(w *state.Workspace) (err error) {
	for _, dir := range w.StateDir.Dirs() {
		names, listErr := tree.Live().List(dir.Join("areas"))
		err = errors.Join(err, listErr)
		for _, name := range names {
			err = errors.Join(err, frozen.Collect(dir.Join("areas/"+name), true))
		}
	}
	return err
}

// collectInTurn waits for the collector's lock, and collects. It does nothing if another janitor is already
// waiting, since that one will also collect what this one was started for.
func collectInTurn(ctx context.Context, w *state.Workspace) error {
	next, err := store.TryLock(string(w.Dir.JanitorQueueLock()))
	if next == nil && err == nil {
		return nil
	}
	// An error from the queue's lock is ignored. A full disk causes one, and that is when collecting matters most.
	lock, err := lockGC(ctx, w)
	next.Close()
	if err != nil {
		return err
	}
	defer lock.Close()
	_, err = collect(ctx, w, lock, false)
	return err
}

// Collected counts what was removed.
type Collected struct{ Entries, Sessions int }

// CollectAll applies the limits on what is kept for undo, in every workspace, and syncs this one's sessions.
// With all, it keeps nothing of this workspace's log.
func CollectAll(ctx context.Context, w *state.Workspace, all bool) (Collected, error) {
	if !disk.Exists(w.StateDir.Path) {
		return Collected{}, nil
	}
	var dropped int
	var expireErr error
	if all {
		var ids []int
		if ids, expireErr = entryIDs(w); len(ids) > 0 {
			dropped, expireErr = len(ids), expire(ctx, w, ids)
		}
	}
	var collected Collected
	lock, collectErr := lockGC(ctx, w)
	if collectErr == nil {
		collected, collectErr = collect(ctx, w, lock, true)
		collectErr = errors.Join(collectErr, dropUnusedLayers(w))
		lock.Close()
	}
	collected.Entries += dropped
	// Syncing comes last, since it writes, and the disk may have been full.
	names, err := w.Names()
	for _, name := range names {
		if h, openErr := head.ByName(w, name); openErr == nil {
			if syncErr := disk.UnlessFull(h.Sync(ctx)); !errors.Is(syncErr, store.ErrDamaged) {
				err = errors.Join(err, syncErr)
			}
		}
	}
	return collected, errors.Join(err, collectErr, expireErr)
}
