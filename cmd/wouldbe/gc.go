package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/internal/report"
	"github.com/wouldbe-cli/wouldbe/session"
)

func newGC(a *app) *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "gc",
		Short: "Free the space that is kept for undo, past its limits",
		Long: `Apply the limits undo-max-age and undo-max-size, as ordinary use also does in the background, and
sync this workspace's sessions to disk. A pending session is never removed.`,
		Example: "  wouldbe gc\n  wouldbe gc --all    nothing done here so far can be undone afterwards",
		Args:    noArgs,
		RunE: a.onWorkspace(func(ctx context.Context, w *session.Workspace, _ []string) error {
			c, err := w.GC(ctx, all)
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(report.GC(c))
			}
			a.say("removed %d of the log's entries, and %d of the sessions that had ended", c.Entries, c.Sessions)
			return nil
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "drop this workspace's whole log, and all that is kept to undo it")
	a.jsonFlag(cmd)
	return cmd
}
