package session

import (
	"context"

	"github.com/wouldbe-cli/wouldbe/internal/oplog"
)

// Collected says what GC removed.
type Collected struct {
	Entries, Sessions int
}

// GC syncs the sessions and applies the limits of age and size to what is kept for undo, in every
// workspace. With all, it keeps nothing of this workspace's log. It never removes a pending session.
func (w *Workspace) GC(ctx context.Context, all bool) (Collected, error) {
	c, err := oplog.CollectAll(ctx, w.state, all)
	return Collected(c), err
}
