package session

import (
	"context"
	"io"
	"path/filepath"

	"github.com/wouldbe-cli/wouldbe/internal/plan"
	"github.com/wouldbe-cli/wouldbe/internal/transfer"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// export holds the session still, and gives write what is selected.
func (s *Session) export(ctx context.Context, sel Selection, write func(transfer.Export) error) error {
	h, err := s.lockAndPause(ctx)
	if err != nil {
		return err
	}
	defer h.Unlock()
	x := transfer.Export{Head: h}
	if x.Survey, err = plan.SurveyApart(ctx, h); err != nil {
		return err
	}
	if x.Chosen, err = buildReview(h, x.Survey).choose(sel); err != nil {
		return err
	}
	if !sel.everything() {
		f, err := newFilter(h.Workspace, sel)
		if err != nil {
			return err
		}
		x.Match = f.match
	}
	return publicError(write(x))
}

// ExportBundle writes the selected changes, with their bases, for Workspace.Import on any machine.
// A running session is paused meanwhile.
func (s *Session) ExportBundle(ctx context.Context, w io.Writer, sel Selection) error {
	return s.export(ctx, sel, func(x transfer.Export) error { return x.WriteBundle(ctx, w) })
}

// ExportLayer writes what a commit of the selected changes would do, as an uncompressed OCI layer.
// The workspace goes at dir in the image or, if that is empty, at its own path.
func (s *Session) ExportLayer(ctx context.Context, w io.Writer, sel Selection, dir string) error {
	at := s.handle.Workspace.Root
	if dir != "" {
		at = tree.Path(filepath.Join("/", dir))
	}
	return s.export(ctx, sel, func(x transfer.Export) error { return x.WriteLayer(ctx, w, at) })
}
