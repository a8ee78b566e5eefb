package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/internal/report"
	"github.com/wouldbe-cli/wouldbe/internal/text"
)

func newRefresh(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "refresh",
		Short: "Bring your later edits into the session",
		Long: `Merge your later edits into the session, stopped or running, and rebase its commits on yours if that is
clean. Conflicts are reported and left alone. Inside the session, the ref wouldbe/HEAD then names your HEAD.`,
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
			if r.Diverged != "" {
				a.say("the session's commits and yours have diverged, and were not rebased: %s", r.Diverged)
			} else if r.Rebased > 0 {
				a.say("rebased the session's %s on yours", text.Count(r.Rebased, "commit"))
			}
			for _, note := range r.Notes {
				a.say("%s", note)
			}
			a.say("refreshed %s in %s", text.Count(r.Paths, "path"), t.s.Name())
			return nil
		}),
	}
	a.jsonFlag(cmd)
	return cmd
}
