package session

import (
	"cmp"
	"context"

	"github.com/wouldbe-cli/wouldbe/internal/feedback"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/oplog"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
)

// Rewind takes the session, or some paths of it, back to a checkpoint. It works on a running session
// too. It returns the checkpoint that holds the state left behind.
func (s *Session) Rewind(ctx context.Context, checkpoint string, paths ...string) (left Checkpoint, err error) {
	h, err := s.lockAndPause(ctx)
	if err != nil {
		return left, err
	}
	defer h.Unlock()
	target, err := h.ManifestOf(ctx, cmp.Or(checkpoint, Start))
	if err != nil {
		return left, err
	}
	f, err := newFilter(h.Workspace, Selection{Paths: paths})
	if err != nil {
		return left, err
	}
	amendments, err := plan.Rewind(ctx, h, target, f.match, oplog.CommittedEdits)
	if err != nil {
		return left, err
	}
	// Planning has tried the filter on every change, so only now is a mistyped path known.
	if err := f.unmatched(); err != nil {
		return left, err
	}
	wayBack, err := h.StoreWayBack(ctx, "the rewind to "+checkpoint)
	if err != nil {
		return left, err
	}
	defer h.StartJanitor()
	err = plan.RewindRecords(ctx, h, checkpoint, target, f.match, func() error { return h.Amend(ctx, amendments) })
	if err == nil {
		feedback.Rewound(h, cmp.Or(checkpoint, Start), head.RewrittenBy(amendments))
	}
	return checkpointOf(wayBack), err
}
