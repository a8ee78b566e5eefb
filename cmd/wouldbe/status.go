package main

import (
	"context"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/internal/report"
	"github.com/wouldbe-cli/wouldbe/session"
)

func newStatus(a *app) *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "Summarise what a commit would do",
		Example: "  wouldbe status\n  wouldbe status -s fix --json | jq -r '.changes[].path'",
		Args:    noArgs,
		RunE: a.onSession(func(ctx context.Context, t target, _ []string) error {
			if a.inside == nil {
				a.reportNotifyFailure(t.w.Notifier(), time.Time{})
			}
			r, err := t.s.Review(ctx)
			switch {
			case err != nil:
				return err
			case a.json:
				return a.printStatus(ctx, t, r, r.Changes)
			case all:
				return a.page(func(w io.Writer) error { return a.printSummary(w, r, 0) })
			}
			return a.printSummary(a.stdout, r, summaryHeight)
		}),
	}
	cmd.Flags().BoolVarP(&all, "all", "a", false, "list every change, folding nothing")
	a.jsonFlag(cmd)
	return cmd
}

func (con *console) printStatus(ctx context.Context, t target, r *session.Review, changes []*session.Change) error {
	digest, err := r.Digest(ctx)
	if err != nil {
		return err
	}
	return con.printJSON(report.Status(t.w.Dir(), r, digest, changes))
}
