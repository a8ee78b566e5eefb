package oplog

import (
	"context"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/head"
)

// EndEmpty ends a stopped session that has nothing pending. size is as for Head.End. The caller holds both locks.
//
// The session's checkpoints may still hold work, as they do after a rewind. The ending is then logged as a discard, so
// that an undo brings them back. Otherwise nothing is logged, and the next undo still means the last real decision.
func EndEmpty(ctx context.Context, h *head.Head, size int) error {
	// Checkpoints that cannot be read may hold anything.
	if holdsWork, err := h.Checkpoints.HoldWork(lastDecided(h)); err == nil && !holdsWork {
		return h.End(size)
	}
	id, err := DiscardWhole(ctx, h, Entry{Kind: KindDiscard, Ends: true})
	if id != 0 {
		h.Workspace.Notify("the end of %s discards its checkpoints (`wouldbe undo` brings it back with them)", h.Name)
	}
	return err
}

// lastDecided returns the time of the session's latest entry, if that is a commit or a discard which can still be undone.
// Otherwise it returns the zero time.
func lastDecided(h *head.Head) time.Time {
	w, id := h.Workspace, disk.ReadNumber(h.Dir.LoggedMark())
	e, err := readEntry(w, id)
	isOwnDecision := err == nil && e.Session == h.Dir.ID() && e.Kind != KindUndo
	if !isOwnDecision || !hasLanded(w, id) {
		return time.Time{}
	}
	return e.Time
}
