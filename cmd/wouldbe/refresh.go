package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/internal/report"
	"github.com/wouldbe-cli/wouldbe/internal/text"
)

func newRefresh(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "refresh",
		Short:   "Bring your later edits into the session",
		Long:    "Merge your later edits into the session, stopped or running. Conflicts are reported and left alone.",
		Example: "  wouldbe refresh -s fix",
		Args:    noArgs,
		RunE: a.onSession(func(ctx context.Context, t target, _ []string) error {
			r, err := t.s.Refresh(ctx)
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(report.Refresh(r))
			}
			for _, c := range r.Conflicts {
				a.say("conflict at %s, left alone: %s", text.Quote(c.Path), c.Reason)
			}
			a.say("refreshed %s in %s", text.Count(r.Paths, "path"), t.s.Name())
			return nil
		}),
	}
	a.jsonFlag(cmd)
	return cmd
}
