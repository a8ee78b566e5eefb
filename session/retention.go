package session

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// A logged is an entry as the limits see it. A damaged one has only a time.
type logged struct {
	entry
	w  *Workspace
	id int
	// spared means that the limit of size does not apply.
	spared bool
}

// retained lists the workspace's entries, newest first. It spares the newest, and what it takes to
// undo the last commit: that commit, and the discard that has put the rest of its session aside.
func (w *Workspace) retained() ([]logged, error) {
	ids, err := w.entryIDs()
	var all []logged
	for _, id := range slices.Backward(ids) {
		e, err := w.readEntry(id)
		if info, statErr := os.Stat(string(w.entryDir(id))); err != nil && statErr == nil {
			e.Time = info.ModTime()
		}
		all = append(all, logged{e, w, id, len(all) == 0})
	}
	last := slices.IndexFunc(all, func(e logged) bool { return e.Kind == KindCommit && w.undoneBy(e.id) == 0 })
	for i, e := range all[:last+1] {
		all[i].spared = e.spared || i == last || e.Ends && e.Session == all[last].Session
	}
	return all, err
}

// applyLimits expires entries from the oldest on.
func (w *Workspace) applyLimits(ctx context.Context, workspaces []*Workspace) (expired int, err error) {
	var all []logged
	for _, each := range workspaces {
		entries, err := each.retained()
		if err != nil {
			return 0, err
		}
		all = append(all, entries...)
	}
	slices.SortStableFunc(all, func(a, b logged) int { return b.Time.Compare(a.Time) })
	var total int64
	over, needed := map[*Workspace][]int{}, map[tree.Path]bool{}
	for _, e := range all {
		tooOld := time.Since(e.Time) > w.settings.UndoMaxAge
		if !tooOld && total <= w.settings.UndoMaxSize {
			total += e.w.entrySize(ctx, e.id)
		}
		if (tooOld || total > w.settings.UndoMaxSize && !e.spared) && !needed[e.w.entryDir(e.id)] {
			over[e.w] = append(over[e.w], e.id)
		} else if e.Undoes != 0 {
			needed[e.w.entryDir(e.Undoes)] = true // its shelf holds what the undo replaced
		}
	}
	for each, ids := range over {
		err = errors.Join(err, each.expire(ctx, ids))
		expired += len(ids)
	}
	return expired, err
}

func (w *Workspace) shelves(id int) []tree.Path {
	var dirs []tree.Path
	for _, annex := range w.state.annexes() {
		dirs = append(dirs, w.shelf(id, annex))
	}
	return dirs
}

// entrySize returns the disk that an entry holds, with the session that it ended. It is measured once.
func (w *Workspace) entrySize(ctx context.Context, id int) int64 {
	note := w.entryDir(id).Join("size")
	if size := readNumber(note); size > 0 {
		return int64(size)
	}
	var size int64
	for _, dir := range append(w.shelves(id), w.entryDir(id)) {
		size += treeSize(dir)
	}
	if e, err := w.readEntry(id); err == nil && e.Ends && w.undoneBy(id) == 0 {
		size += w.sessionAt(e.Session, e.Name).size(ctx)
	}
	if w.landed(id) {
		_ = writeNumber(note, int(size)) // it only saves measuring again
	}
	return size
}

// treeSize adds up what can be read of a tree.
func treeSize(dir tree.Path) (size int64) {
	_ = tree.Walk(tree.Live(), dir, func(_ tree.Path, n tree.Node) error {
		size += n.Size
		return nil
	})
	return size
}

// expire removes entries. They leave the log at once, and are deleted unlocked.
func (w *Workspace) expire(ctx context.Context, ids []int) error {
	unlock, err := w.lock(ctx)
	if err != nil {
		return err
	}
	if highest := slices.Max(ids); highest > readNumber(w.dir.Join("collected")) {
		// On a full disk this fails, and making room matters more than never reusing an ID.
		_ = writeNumber(w.dir.Join("collected"), highest)
	}
	for _, id := range ids {
		if err == nil && exists(w.entryDir(id)) {
			err = os.Rename(string(w.entryDir(id)), string(w.entryDir(id))+".expired")
		}
	}
	// This needs the lock, since a discard sets files aside before it makes its entry.
	err = errors.Join(err, w.removeSetAside())
	unlock()
	names, listErr := tree.Live().List(w.dir.Join("log"))
	for _, name := range names {
		if id, ok := strings.CutSuffix(name, ".expired"); ok {
			for _, dir := range append(w.shelves(readInt(id)), w.dir.Join("log/"+name)) {
				err = errors.Join(err, tree.RemoveAll(dir))
			}
		}
	}
	return errors.Join(err, listErr)
}
