// Package move takes a workspace's sessions and log along when its directory is renamed or moved.
package move

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/fault"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/oplog"
	"github.com/wouldbe-cli/wouldbe/internal/relocate"
	"github.com/wouldbe-cli/wouldbe/internal/state"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A moveJournal is the plan that takes a workspace's state along to its new path. Once it is stored,
// whoever next opens the workspace finishes it.
type moveJournal struct {
	Move relocate.Move
	// Root is the workspace's new path, which is Move.To or lies below it.
	Root tree.Path
	// Layers are the overlay layers that hold the moved directory under its old absolute path.
	Layers []tree.Path
	// TakenOut means that the directory has left its old path in every layer.
	TakenOut bool
}

var moveFormat = store.Format[moveJournal]{Name: "move", Version: 1}

// FindState sets w.Dir, and brings the state along if the workspace has moved.
func FindState(ctx context.Context, w *state.Workspace) error {
	id := state.IdentityOf(w.Root)
	dir, c := w.StateDir.Find(w.Root, id)
	w.Dir = dir
	switch {
	case c.Root != "" && c.Root != w.Root || disk.Exists(dir.MoveJournal()):
		return followMove(ctx, w)
	case c.Root != "" && c.Identity() != id:
		_ = w.NoteDirectory() // without the note, the state only stays with the path as before
	}
	return nil
}

// AdoptState gives w the state of the workspace that was at old. It is for a move that identities cannot show,
// where the user has said that the two are the same project.
func AdoptState(ctx context.Context, w *state.Workspace, old string) error {
	root, err := filepath.Abs(old)
	if err != nil {
		return err
	}
	resolved, _ := disk.ResolvePath(old) // old may be a symlink to the new place by now
	candidates := w.LeftBehind()
	i := slices.IndexFunc(candidates, func(other *state.Workspace) bool { return other.Root == tree.Path(root) || other.Root == resolved })
	if i < 0 {
		return hint.OfKind(state.ErrNotFound, fmt.Sprintf("no workspace has gone from %s", text.Quote(root)),
			"`wouldbe list --all` shows where the sessions are; `wouldbe export` copies one from a workspace that is still there")
	}
	if names, err := w.Names(); err != nil {
		return err
	} else if len(names) > 0 {
		return hint.New("this workspace has sessions of its own: "+strings.Join(names, ", "), "commit or discard them first")
	}
	w.Dir = candidates[i].Dir
	return followMove(ctx, w)
}

// followMove rewrites the state in w.Dir for the workspace's present path, all or nothing.
func followMove(ctx context.Context, w *state.Workspace) error {
	lock, err := store.Lock(ctx, string(w.Dir.LockFile()), func() { w.Notify("waiting for another commit in %s", w.Root) })
	if err != nil {
		return err
	}
	defer lock.Close()
	sessions, unlock, err := lockEverySession(ctx, w)
	if err != nil {
		return err
	}
	defer unlock()
	if j, err := moveFormat.Read(string(w.Dir.MoveJournal())); err == nil {
		if err := j.finish(w); err != nil {
			return errNotFollowed(w.Dir.Claim().Root, err)
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	was := w.Dir.Claim()
	if was.Root == w.Root && was.Identity() == state.IdentityOf(w.Root) {
		return w.NoteDirectory()
	}
	w.StateDir.Reserve().ReleaseIfFull()
	j := &moveJournal{Move: movedDirectory(was, w.Root), Root: w.Root}
	if err = j.plan(ctx, w, sessions); err == nil {
		err = j.finish(w)
	}
	if err != nil {
		return errNotFollowed(was.Root, err)
	}
	if names, _ := tree.Live().List(w.Dir.NamesDir()); len(names) > 0 && was.Root != w.Root {
		w.Notify("the workspace has moved from %s, and its sessions have followed it", text.Quote(string(was.Root)))
	}
	return nil
}

func errNotFollowed(old tree.Path, why error) error {
	place := text.Quote(string(old))
	return hint.With(fmt.Errorf("the workspace has moved from %s, and its sessions cannot follow it yet: %w", place, why),
		fmt.Sprintf("nothing is lost; %s, or move the workspace back to %s", cmp.Or(hint.Of(why), "remove the cause and run wouldbe again"), place))
}

// lockEverySession locks each of the workspace's sessions. That includes the ended ones, since an undo may bring
// them back.
func lockEverySession(ctx context.Context, w *state.Workspace) (sessions []head.Relocation, unlock func(), err error) {
	ids, err := tree.Live().List(w.Dir.SessionsDir())
	if err != nil {
		return nil, nil, err
	}
	var locked []head.Relocation
	unlock = func() {
		for _, each := range locked {
			each.Unlock()
		}
	}
	for _, id := range ids {
		one, err := head.ByID(w, id, id).LockToRelocate(ctx)
		if err == nil {
			locked = append(locked, one)
		} else if !errors.Is(err, store.ErrDamaged) {
			unlock()
			return nil, nil, err
		}
	}
	return locked, unlock, nil
}

// movedDirectory works out which directory the user renamed: the workspace itself, or one above it.
func movedDirectory(was state.Claim, root tree.Path) relocate.Move {
	m := relocate.Move{From: was.Root, To: root, Copied: was.Identity() != state.IdentityOf(root)}
	for _, id := range was.Lineage[1:] {
		sameParent := m.From != m.To && id != "" && state.Identity(id) == state.IdentityOf(m.To.Dir())
		if !sameParent || m.From.Base() != m.To.Base() {
			break
		}
		m.From, m.To = m.From.Dir(), m.To.Dir()
	}
	return m
}

// plan writes the new version of every state file beside it, and then stores the journal.
func (j *moveJournal) plan(ctx context.Context, w *state.Workspace, sessions []head.Relocation) error {
	for _, links := range []tree.Path{w.StateDir.Path.Join("annexes"), w.StateDir.Main().Path.Join("encrypted")} {
		if err := retargetLinks(&j.Move, links); err != nil {
			return err
		}
	}
	for _, s := range sessions {
		if err := j.planSession(ctx, s); err != nil {
			return err
		}
	}
	if err := oplog.Relocate(w, &j.Move); err != nil {
		return err
	}
	return j.store(w)
}

func (j *moveJournal) planSession(ctx context.Context, session head.Relocation) error {
	h := session.Handle()
	meta, err := h.ReadMeta()
	if errors.Is(err, store.ErrDamaged) {
		return nil // it can only be discarded
	} else if err != nil {
		return err
	}
	if h.IsRunning() {
		return hint.New(meta.Name+" is still running there", "let its command end")
	}
	for _, a := range meta.Areas {
		if err := j.planArea(ctx, h, meta.Name, a); err != nil {
			return err
		}
	}
	return session.RewriteFiles(&j.Move, meta)
}

// store syncs the state files that have been written so far, and then writes the journal durably.
func (j *moveJournal) store(w *state.Workspace) error {
	if err := disk.SyncFilesystems([]tree.Path{w.Dir.Path}); err != nil {
		return err
	}
	return moveFormat.WriteDurably(string(w.Dir.MoveJournal()), *j)
}

// finish carries the journal out. It can be interrupted and repeated.
func (j *moveJournal) finish(w *state.Workspace) error {
	if err := j.moveInLayers(w); err != nil {
		return err
	}
	for _, file := range j.Move.Files {
		if err := os.Rename(string(file)+relocate.Suffix, string(file)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		fault.Point("following")
	}
	if j.Root == w.Root {
		if err := w.NoteDirectory(); err != nil {
			return err
		}
	}
	if err := disk.ReplaceLink(w.Dir.RootLink(), string(j.Root)); err != nil {
		return err
	}
	if err := disk.SyncFilesystems([]tree.Path{w.Dir.Path}); err != nil {
		return err
	}
	fault.Point("followed")
	if err := os.Remove(string(w.Dir.MoveJournal())); err != nil {
		return err
	}
	return store.Sync(string(w.Dir.Path))
}
