package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/internal/report"
)

func newFork(a *app) *cobra.Command {
	var at string
	cmd := &cobra.Command{
		Use:     "fork NEW",
		Short:   "Make an independent session from this one",
		Example: "  wouldbe fork -s fix other-way --at before-refactor",
		Args:    cobra.ExactArgs(1),
		PreRunE: refuseEmpty("at"),
		RunE: a.onSession(func(ctx context.Context, t target, args []string) error {
			fork, err := t.s.Fork(ctx, args[0], at)
			if err != nil {
				return err
			}
			defer fork.Close()
			if a.json {
				return a.printJSON(report.Fork(fork.Name()))
			}
			a.say("forked %s as %s", t.s.Name(), fork.Name())
			return nil
		}),
	}
	cmd.Flags().StringVar(&at, "at", "", "fork at this `CHECKPOINT`")
	a.jsonFlag(cmd)
	return cmd
}
