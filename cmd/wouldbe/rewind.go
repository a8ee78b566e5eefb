package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/internal/report"
	"github.com/wouldbe-cli/wouldbe/internal/text"
)

func newRewind(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "rewind CHECKPOINT [PATH...]",
		Short:   "Take the session back to a checkpoint",
		Long:    "Take the session, or some paths of it, back to a checkpoint. The state left behind becomes a checkpoint.",
		Example: "  wouldbe rewind before-refactor\n  wouldbe rewind start src/app.go",
		Args:    cobra.MinimumNArgs(1),
		RunE: a.onSession(func(ctx context.Context, t target, args []string) error {
			left, err := t.s.Rewind(ctx, args[0], a.absolutePaths(args[1:])...)
			if err != nil {
				return err
			} else if a.json {
				return a.printJSON(report.Checkpoint(left))
			}
			what := t.s.Name()
			if len(args) > 1 {
				what = text.Count(len(args)-1, "path") + " of " + what
			}
			a.say("rewound %s to %s (`wouldbe rewind -s %s %s` comes back)", what, args[0], t.s.Name(), left.Name)
			return nil
		}),
	}
	a.jsonFlag(cmd)
	return cmd
}
