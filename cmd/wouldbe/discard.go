package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/session"
)

func newDiscard(a *app) *cobra.Command {
	var opts session.DiscardOptions
	var hunks []string
	cmd := &cobra.Command{
		Use:     "discard [PATH...]",
		Short:   "Drop the session, or some of its changes",
		Long:    "Drop the session, or what is named. No real file is touched, and wouldbe undo brings it back.",
		Example: "  wouldbe discard\n  wouldbe discard ~/.bashrc --hunk src/app.go:1",
		RunE: a.onSession(func(ctx context.Context, t target, args []string) error {
			if err := a.fillSelection(t, &opts.Selection, args, hunks); err != nil {
				return err
			}
			return a.discard(ctx, t, opts)
		}),
	}
	selectionFlags(cmd, &opts.Selection, &hunks)
	cmd.Flags().BoolVar(&opts.Keep, "keep", false, "keep the session even if nothing is left pending")
	a.jsonFlag(cmd)
	return cmd
}

func (a *app) discard(ctx context.Context, t target, opts session.DiscardOptions) error {
	result, err := t.s.Discard(ctx, opts)
	if err != nil {
		return err
	}
	if endedWithoutLogEntry := result.ID == 0 && result.Ended; endedWithoutLogEntry && !a.json {
		return nil
	}
	return a.printDone("discarded", result, false)
}
