package oplog

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
	"github.com/wouldbe-cli/wouldbe/internal/state"
	"github.com/wouldbe-cli/wouldbe/internal/store"
)

// emptyIfDiscarded prepares an ended session for the undo of the entry id. If a later discard ended the session,
// the discarded changes are still in its head, because that discard only took its name away. They must not come
// back with this undo. So they are taken out of the head now, and put in the body of the discard's entry, where
// its own undo finds them.
func emptyIfDiscarded(ctx context.Context, h *head.Head, id int) error {
	ids, err := entryIDs(h.Workspace)
	if err != nil || h.HasName() {
		return err
	}
	for _, later := range slices.Backward(ids) {
		e, _ := readEntry(h.Workspace, later)
		if e.Session != h.Dir.ID() || !e.Ends || !hasLanded(h.Workspace, later) {
			continue
		} else if later == id || e.Kind != KindDiscard {
			return nil
		}
		path := string(entryDir(h.Workspace, later).Join("record"))
		b := &entryBuilder{session: h}
		if b.entryBody, err = bodyFormat.Read(path); err == nil && b.Amendments == nil {
			err = b.storeDiscardOfAll(ctx, path)
		}
		if err != nil {
			return err
		}
		return h.Amend(ctx, b.Amendments)
	}
	return nil
}

// storeDiscardOfAll records the discard of every change, and writes the entry's body to path.
func (b *entryBuilder) storeDiscardOfAll(ctx context.Context, path string) error {
	if err := b.session.StoreDueCheckpoint(ctx); err != nil {
		return err
	}
	survey, err := plan.SurveyHead(ctx, b.session)
	if err != nil {
		return err
	}
	d := &plan.Decision{Survey: survey, Drop: change.Picks{}, DropRepos: survey.Repos.List}
	for _, c := range survey.Files.Changes {
		d.Drop[c] = c.Live
	}
	if err := b.recordDiscards(d); err != nil {
		return err
	}
	// The body refers to contents in the session's blobs, so those must be on disk first.
	if err := b.session.Bases.Sync(); err != nil {
		return err
	}
	return bodyFormat.WriteDurably(path, b.entryBody)
}

// DiscardUnlockable ends a session for which LockForWrite has failed with the error why, if the cause is damage to
// the session or a full disk. For any other cause it returns why.
func DiscardUnlockable(ctx context.Context, h *head.Handle, why error) error {
	isElsewhere := errors.Is(why, state.ErrNotFound) || errors.Is(why, state.ErrMoved)
	switch {
	case isElsewhere, ctx.Err() != nil, disk.Exists(h.Workspace.PendingLink()):
		return why
	case store.IsFull(why):
		return discardUnopened(ctx, h, why)
	}
	return discardBroken(ctx, h, why)
}

// discardBroken ends a session that cannot be opened. Its files stay for undo-max-age, so that the user can rescue
// something from them by hand.
func discardBroken(ctx context.Context, h *head.Handle, why error) error {
	if h.IsRunning() {
		return why
	}
	// A session that a later release wrote is not broken, and the error says how to open it.
	hasRemedy := hint.Of(why) != "" && !errors.Is(why, store.ErrDamaged)
	if hasRemedy && disk.Exists(h.Dir.Path) && newerFormat(h) {
		return why
	}
	unlock, err := LockWorkspace(ctx, h.Workspace)
	if err != nil {
		return err
	}
	defer unlock()
	if err := disk.RemoveIfThere(h.Workspace.Dir.NameLink(h.Name)); err != nil {
		return err
	}
	h.Workspace.Notify("%v; the session is discarded, and that cannot be undone", why)
	if disk.Exists(h.Dir.Path) {
		err = disk.WriteNumber(h.Dir.BrokenMark(), int(time.Now().Unix()))
	}
	return err
}

// newerFormat reports whether a later release wrote the session.
func newerFormat(h *head.Handle) bool {
	_, err := h.ReadMeta()
	return err != nil && !errors.Is(err, store.ErrDamaged)
}
