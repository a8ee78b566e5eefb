package oplog

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/state"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A retainedEntry is an entry that the limits of age and size apply to. Of a damaged entry, only Time is set.
type retainedEntry struct {
	Entry
	w  *state.Workspace
	id int
	// spared means that the limit of size does not apply.
	spared bool
}

// retained lists the workspace's entries, newest first. It spares the newest entry, and those that an undo of the
// last commit needs: that commit, and any later discard that ended its session.
func retained(w *state.Workspace) ([]retainedEntry, error) {
	ids, err := entryIDs(w)
	var all []retainedEntry
	for _, id := range slices.Backward(ids) {
		e, err := readEntry(w, id)
		if info, statErr := os.Stat(string(entryDir(w, id))); err != nil && statErr == nil {
			e.Time = info.ModTime()
		}
		all = append(all, retainedEntry{e, w, id, len(all) == 0})
	}
	last := slices.IndexFunc(all, func(e retainedEntry) bool { return e.Kind == KindCommit && undoneBy(w, e.id) == 0 })
	for i, e := range all[:last+1] {
		endsItsSession := e.Ends && e.Session == all[last].Session
		all[i].spared = e.spared || i == last || endsItsSession
	}
	return all, err
}

// applyLimits expires the entries that are too old, and then the oldest until the rest fit in undo-max-size.
func applyLimits(ctx context.Context, w *state.Workspace, workspaces []*state.Workspace) (expired int, err error) {
	var all []retainedEntry
	for _, each := range workspaces {
		entries, err := retained(each)
		if err != nil {
			return 0, err
		}
		all = append(all, entries...)
	}
	slices.SortStableFunc(all, func(a, b retainedEntry) int { return b.Time.Compare(a.Time) })
	var total int64
	over, needed := map[*state.Workspace][]int{}, map[tree.Path]bool{}
	for _, e := range all {
		tooOld := time.Since(e.Time) > w.Settings.UndoMaxAge
		if !tooOld && total <= w.Settings.UndoMaxSize {
			total += entrySize(ctx, e.w, e.id)
		}
		overSize := total > w.Settings.UndoMaxSize && !e.spared
		if (tooOld || overSize) && !needed[entryDir(e.w, e.id)] {
			over[e.w] = append(over[e.w], e.id)
		} else if e.Undoes != 0 {
			needed[entryDir(e.w, e.Undoes)] = true // the undone entry's old versions include what the undo replaced
		}
	}
	for each, ids := range over {
		err = errors.Join(err, expire(ctx, each, ids))
		expired += len(ids)
	}
	return expired, err
}

func backupDirs(w *state.Workspace, id int) []tree.Path {
	var dirs []tree.Path
	for _, secondary := range w.StateDir.SecondaryDirs() {
		dirs = append(dirs, backupDir(w, id, secondary))
	}
	return dirs
}

// entrySize returns the disk that an entry holds, with the session that it ended. It is measured once.
func entrySize(ctx context.Context, w *state.Workspace, id int) int64 {
	note := entryDir(w, id).Join("size")
	if size := disk.ReadNumber(note); size > 0 {
		return int64(size)
	}
	var size int64
	for _, dir := range append(backupDirs(w, id), entryDir(w, id)) {
		size += disk.TreeSize(dir)
	}
	if e, err := readEntry(w, id); err == nil && e.Ends && undoneBy(w, id) == 0 {
		size += head.ByID(w, e.Session, e.Name).Size(ctx)
	}
	if hasLanded(w, id) {
		_ = disk.WriteNumber(note, int(size)) // it only saves measuring again
	}
	return size
}

// expire removes entries. It only renames them under the workspace's lock, so that no commit waits while their
// files are deleted.
func expire(ctx context.Context, w *state.Workspace, ids []int) error {
	unlock, err := LockWorkspace(ctx, w)
	if err != nil {
		return err
	}
	if highest := slices.Max(ids); highest > disk.ReadNumber(w.Dir.CollectedMark()) {
		// On a full disk this fails, and making room matters more than never reusing an ID.
		_ = disk.WriteNumber(w.Dir.CollectedMark(), highest)
	}
	for _, id := range ids {
		if err == nil && disk.Exists(entryDir(w, id)) {
			err = os.Rename(string(entryDir(w, id)), string(entryDir(w, id))+".expired")
		}
	}
	// This needs the lock, since a discard sets files aside before it makes its entry.
	err = errors.Join(err, removeSetAside(w))
	unlock()
	names, listErr := tree.Live().List(w.Dir.LogDir())
	for _, name := range names {
		if id, ok := strings.CutSuffix(name, ".expired"); ok {
			for _, dir := range append(backupDirs(w, disk.ReadInt(id)), w.Dir.LogDir().Join(name)) {
				err = errors.Join(err, tree.RemoveAll(dir))
			}
		}
	}
	return errors.Join(err, listErr)
}

// removeSetAside removes the files that were set aside for entries which the log no longer has.
func removeSetAside(w *state.Workspace) error {
	ids, err := tree.Live().List(w.Dir.SessionsDir())
	for _, id := range ids {
		dir := w.Dir.Session(id).BlobsDir()
		files, listErr := tree.Live().List(dir)
		err = errors.Join(err, listErr)
		for _, file := range files {
			if entry := head.SetAsideFor(file); entry != 0 && !disk.Exists(entryDir(w, entry)) {
				err = errors.Join(err, disk.RemoveIfThere(dir.Join(file)))
			}
		}
	}
	return err
}
