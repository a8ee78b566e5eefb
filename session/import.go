package session

import (
	"context"
	"io"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/transfer"
)

// Import makes a session from a bundle or a patch, and touches no real file. The input is not
// trusted: whatever it changes outside the workspace is flagged, and it brings no policy along.
func (w *Workspace) Import(ctx context.Context, r io.Reader, opts CreateOptions) (*Session, error) {
	return sessionOf(transfer.Import(ctx, w.state, r, head.CreateOptions(opts)))
}

// Stack makes a session that has the changes of others, which may be of any workspace. Where several
// have changed a path, the first has the say. They are left as they are.
func (w *Workspace) Stack(ctx context.Context, layers []*Session, opts CreateOptions) (*Session, error) {
	var stack transfer.Stack
	for _, layer := range slices.Backward(layers) {
		h, err := layer.lockAndPause(ctx)
		if err != nil {
			return nil, err
		}
		err = stack.Add(ctx, h)
		h.Unlock()
		if err != nil {
			return nil, err
		}
	}
	return sessionOf(stack.Create(ctx, w.state, head.CreateOptions(opts)))
}
