package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/internal/report"
	"github.com/wouldbe-cli/wouldbe/session"
)

// describeCheckpoint says when a checkpoint was made and what it changed.
func describeCheckpoint(cp session.Checkpoint) string {
	cp.Label = cmp.Or(cp.Prompt, cp.Label)
	if len(cp.Sample) == 0 {
		return cp.Label
	}
	more := ""
	if cp.Changes > len(cp.Sample) {
		more = ", ..."
	}
	return cp.Label + ": " + strings.Join(cp.Sample, ", ") + more
}

func newCheckpoint(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "checkpoint [NAME]",
		Short:   "Save the session's state, also while it runs",
		Long:    "Save the session's state, and print the checkpoint's name. This also works from inside the session.",
		Example: "  wouldbe checkpoint before-refactor",
		Args:    cobra.MaximumNArgs(1),
		RunE: a.onSession(func(ctx context.Context, t target, args []string) error {
			cp, err := t.s.Checkpoint(ctx, strings.Join(args, ""))
			switch {
			case err != nil:
			case a.json:
				err = a.printJSON(report.Checkpoint(cp))
			case len(args) == 0:
				_, err = fmt.Fprintln(a.stdout, cp.Name)
			default:
				a.say("saved %s as %s", t.s.Name(), cp.Name)
			}
			return err
		}),
	}
	a.jsonFlag(cmd)
	return cmd
}

func newCheckpoints(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "checkpoints [PATH...]",
		Short:   "List the checkpoints, or those that changed a path",
		Example: "  wouldbe checkpoints\n  wouldbe checkpoints src/app.go",
		RunE: a.onSession(func(ctx context.Context, t target, args []string) error {
			checkpoints, err := t.s.Checkpoints(ctx, a.absolutePaths(args)...)
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(report.Checkpoints(checkpoints))
			}
			var rows [][]string
			for _, cp := range checkpoints {
				rows = append(rows, []string{cp.Name, cp.Time.Local().Format(time.DateTime), strconv.Itoa(cp.Changes), describeCheckpoint(cp)})
			}
			return a.page(func(w io.Writer) error { return printTable(w, "NAME TIME CHANGES WHAT", rows) })
		}),
	}
	a.jsonFlag(cmd)
	return cmd
}
