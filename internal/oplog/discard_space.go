package oplog

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/commit"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
	"github.com/wouldbe-cli/wouldbe/internal/state"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

const (
	notUndoable = "the disk is too full to keep what is discarded, so this cannot be undone"
	stillKept   = "what is discarded is kept for undo; `wouldbe gc --all` gives its space back"
	// recordBytes is roughly what the log and the ledger take for one path.
	recordBytes = 512
)

// DiscardWhole ends a stopped session with an entry in the log or, if that does not fit, without one.
func DiscardWhole(ctx context.Context, h *head.Head, e Entry) (id int, err error) {
	h.Bases.Expect(h.Meta().LedgerSize) // this drops any bases that could not be stored, which it does not need
	id, err = transact(ctx, h, e, entryBody{}, commit.Job{})
	rolledBack := func() bool { return store.IsFull(err) && !disk.Exists(h.Workspace.PendingLink()) }
	if rolledBack() && h.Workspace.StateDir.Reserve().Release(state.ReserveFiles) {
		id, err = transact(ctx, h, e, entryBody{}, commit.Job{})
	}
	if rolledBack() {
		return 0, endWithoutRoom(h)
	} else if err == nil && !disk.HasRoom(h.Dir.Path, 4*disk.WorkingBytes, 4*disk.WorkingFiles) {
		h.Workspace.Notify(stillKept)
	}
	return id, err
}

// discardUnopened ends a session that cannot even be brought up to date on a full disk.
func discardUnopened(ctx context.Context, handle *head.Handle, why error) error {
	unlockWorkspace, err := LockWorkspace(ctx, handle.Workspace)
	if err != nil {
		return err
	}
	defer unlockWorkspace()
	h, err := handle.LockToEnd(ctx)
	if err != nil {
		return err
	} else if h == nil {
		return hint.With(why, disk.HowToMakeRoom)
	}
	defer h.Unlock()
	if !h.HasName() {
		return h.ErrEnded()
	}
	return endWithoutRoom(h)
}

// endWithoutRoom ends the session without taking a block or an inode, and removes its files unless
// the undo of an earlier entry needs them.
func endWithoutRoom(h *head.Head) error {
	// The link that names the session becomes the mark that it has ended.
	if err := os.Rename(string(h.Workspace.Dir.NameLink(h.Name)), string(h.Dir.EndedMark())); err != nil {
		return err
	}
	h.Workspace.Notify(notUndoable)
	if err := store.Sync(string(h.Workspace.Dir.NamesDir())); err != nil {
		return err
	}
	if log := (logIndex{workspace: h.Workspace}); log.refersTo(h.Handle) {
		h.Workspace.Notify("its files stay for the undo of its earlier entries; `wouldbe gc --all` removes them")
		return nil
	}
	return h.Destroy()
}

// A pathDiscard takes some changes out of a session, however little room there is.
type pathDiscard struct {
	session  *head.Head
	decision *plan.Decision
}

// DiscardPaths takes what a decision drops out of a session. It returns the ID of the log entry, or 0 if
// there was nothing to do or no room for one.
func DiscardPaths(ctx context.Context, h *head.Head, d *plan.Decision, e Entry) (int, error) {
	return pathDiscard{h, d}.run(ctx, e)
}

// run tries the discard with a log entry, and then without one if the disk is too full for that.
func (p pathDiscard) run(ctx context.Context, e Entry) (int, error) {
	if len(p.decision.Drop)+len(p.decision.DropRepos) == 0 {
		return Apply(ctx, p.session, p.decision, e)
	}
	if err := p.session.StoreDueCheckpoint(ctx); err != nil {
		return 0, err
	}
	if err := p.checkRoomInHead(); err != nil {
		return 0, err
	}
	id, err := p.withEntry(ctx, e)
	if store.IsFull(err) && !disk.Exists(p.session.Workspace.PendingLink()) {
		return 0, p.withoutEntry(ctx)
	}
	return id, err
}

func (p pathDiscard) changes() (all []*change.Change) {
	for c := range p.decision.Drop {
		all = append(all, c)
	}
	for _, repo := range p.decision.DropRepos {
		all = append(all, repo.Internals...)
	}
	return all
}

// copiedIn returns how many bytes of the real file a discard may have to copy into the head. It is 0 where
// removing the session's version is enough to show the real one.
func (p pathDiscard) copiedIn(c *change.Change) int64 {
	a := p.session.AreaOf(c.Path)
	if a == nil {
		return 0
	}
	m, _ := a.Mount()
	sealed := m.Layers != nil && len(m.Layers.Sealed) > 0
	if a.IsFrozen() || p.session.Running || sealed {
		return c.Live.Size
	}
	return 0
}

// checkRoomInHead refuses a discard that must copy real files into the head, if those do not fit.
// Once begun, that would have to be finished before the session could be used again.
func (p pathDiscard) checkRoomInHead() error {
	growth := map[*head.Area]int64{}
	for _, c := range p.changes() {
		if a := p.session.AreaOf(c.Path); a != nil {
			growth[a] += max(0, p.copiedIn(c)-c.Head.Size)
		}
	}
	for a, size := range growth {
		if size > disk.WorkingBytes/4 && !disk.FitsCopy(a.Dir, size) {
			return hint.With(fmt.Errorf("the session needs %s for its copies of your files: %w; nothing was changed", text.Size(size), unix.ENOSPC),
				"discard a large file that the session has added first, or the whole session")
		}
	}
	return nil
}

// withEntry discards so that an undo can bring the changes back. After an error it has kept nothing.
func (p pathDiscard) withEntry(ctx context.Context, e Entry) (id int, err error) {
	h := p.session
	h.Blobs.Close() // what is kept from here on goes into new files
	before, err := h.Blobs.Files()
	if err != nil {
		return 0, err
	}
	if id, err = nextID(h.Workspace); err != nil {
		return 0, err
	}
	var copied, linked int64
	for _, c := range p.changes() {
		// A real file that is copied in is also kept as the base, and for the undo.
		if copied += recordBytes + 3*p.copiedIn(c); p.decision.Parts[c] == nil && head.SetAside(h, c, id) {
			linked += c.Head.Size
		} else {
			copied += c.Head.Size
		}
	}
	if err = unix.ENOSPC; disk.FitsCopy(h.Dir.Path, copied) {
		id, err = Apply(ctx, h, p.decision, e)
	}
	if err == nil && !disk.HasRoom(h.Dir.Path, linked+copied+4*disk.WorkingBytes, 4*disk.WorkingFiles) {
		h.Workspace.Notify(stillKept)
	}
	if err == nil || disk.Exists(h.Workspace.PendingLink()) {
		return id, err
	}
	h.Blobs.Close()
	after, _ := h.Blobs.Files()
	for file := range after {
		if _, old := before[file]; !old {
			err = errors.Join(err, h.Blobs.Remove(file))
		}
	}
	return 0, err
}

// withoutEntry discards so that no undo is possible. It first removes from the head whatever needs no new base,
// since storing the other bases may need the room that this frees.
func (p pathDiscard) withoutEntry(ctx context.Context) error {
	h := p.session
	h.Workspace.StateDir.Reserve().Release(state.ReserveFiles)
	h.Workspace.Notify(notUndoable)
	if err := disk.UnlessFull(h.AnnounceWrite()); err != nil {
		return err
	}
	defer h.StartJanitor()
	var changes []*change.Change
	needed := int64(disk.WorkingBytes / 4)
	for _, c := range p.changes() {
		if restored, err := p.restoreInPlace(c); err != nil {
			return err
		} else if restored {
			delete(p.decision.Drop, c)
			continue
		}
		changes, needed = append(changes, c), needed+recordBytes+2*p.copiedIn(c)
		if p.decision.Parts[c] != nil {
			continue
		}
		if err := p.removeFromHead(c); err != nil {
			return err
		}
		// Without their contents, the versions are not copied for an undo.
		c.Head, c.Live = &tree.Node{Entry: c.Head.Entry}, &tree.Node{Entry: c.Live.Entry}
	}
	// Amendments that are begun must be finished before the session can be used again.
	if !disk.HasRoom(h.Dir.Path, needed, disk.WorkingFiles/4) {
		if !slices.ContainsFunc(changes, p.stillInHead) {
			return nil // the next run drops the records that are left over
		}
		return hint.With(fmt.Errorf("some of the changes are still pending: %w", unix.ENOSPC), "discard a large file first, or the whole session")
	}
	if err := h.Load(); err != nil {
		return err
	}
	if !h.Running {
		if err := h.FinishRun(ctx); err != nil {
			return err
		}
	}
	b := &entryBuilder{session: h}
	if err := b.recordDiscards(p.decision); err != nil {
		return err
	}
	if err := disk.UnlessFull(b.recordRejections(ctx, p.decision)); err != nil {
		return err
	}
	return errors.Join(storeRejections(h, &b.entryBody), h.Amend(ctx, b.Amendments))
}

// restoreInPlace copies a real file over the head's version, and reports whether it did. It does so only if a
// frozen area's base is still like the real file, so that no new base has to be stored.
func (p pathDiscard) restoreInPlace(c *change.Change) (bool, error) {
	a := p.session.AreaOf(c.Path)
	frozenBase := a != nil && a.IsFrozen() && p.session.Bases.Get(c.Path).Drop
	whole := p.decision.Drop[c] != nil && p.decision.Parts[c] == nil
	bothFiles := c.Head.Kind == tree.File && c.Live.Kind == tree.File
	if p.session.Running || !frozenBase {
		return false, nil
	} else if !whole || !bothFiles {
		return false, nil
	}
	if same, err := change.Equal(c.Base, c.Live); !same {
		return false, err
	}
	fresh := *c.Live
	fresh.Mtime = 0 // so that builds in the session notice
	err := a.Put(c.Path, fresh)
	if store.IsFull(err) {
		// Only one of the two versions fits at a time.
		if err = a.Put(c.Path, tree.Node{}); err == nil {
			err = a.Put(c.Path, fresh)
		}
	}
	return err == nil, err
}

// removeFromHead makes the head follow the real file, if that takes no more than a removal.
func (p pathDiscard) removeFromHead(c *change.Change) error {
	a := p.session.AreaOf(c.Path)
	if p.session.Running || a == nil || p.decision.Drop[c] == nil {
		return nil
	}
	holdsOthers := c.Head.IsDir() && c.Live.IsDir()
	if holdsOthers || p.session.Bases.Get(c.Path).Landed {
		return nil
	}
	if a.IsFrozen() && !c.Base.Exists() {
		return a.Put(c.Path, tree.Node{})
	}
	_, err := a.Forget(c.Path)
	return err
}

func (p pathDiscard) stillInHead(c *change.Change) bool {
	head, err := p.session.View().Stat(c.Path)
	return err != nil || head.Stamp() != c.Live.Stamp()
}
