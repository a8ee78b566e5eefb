package runner

import (
	"context"

	"github.com/wouldbe-cli/wouldbe/internal/frozen"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
)

// sweepers keep the user's new files out of a run's frozen overlays.
type sweepers []*frozen.Sweeper

// sweep hides the files that the user has made since the session last ran. It comes before the mounts are planned.
func sweep(ctx context.Context, h *head.Head) (all sweepers, err error) {
	for _, a := range h.Areas {
		overlay := a.FrozenOverlay()
		if overlay == nil || !overlay.HasLivePaths() {
			continue
		}
		s, err := overlay.Sweep(ctx)
		if err != nil {
			all.close()
			return nil, err
		}
		all = append(all, s)
	}
	return all, nil
}

func (all sweepers) close() {
	for _, s := range all {
		s.Close()
	}
}

// runBeside goes on sweeping for as long as the monitor's run lasts.
func (all sweepers) runBeside(ctx context.Context, m *monitor) {
	refresh := func() {
		// If the supervisor does not answer, the run is ending.
		if client, err := sandbox.Dial(string(m.session.Dir.ControlSocket())); err == nil {
			_ = client.Refresh()
			client.Close()
		}
	}
	for _, s := range all {
		m.group.Go(func() {
			if err := s.Run(ctx, refresh); err != nil {
				m.session.Workspace.Notify("files that you make from now on may show in %s: %v", m.session.Name, err)
			}
		})
	}
}
