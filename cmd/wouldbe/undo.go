package main

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/session"
)

func newUndo(a *app) *cobra.Command {
	var opts session.UndoOptions
	cmd := &cobra.Command{
		Use:     "undo [ID]",
		Aliases: []string{"rollback"},
		Short:   "Reverse a commit or a discard",
		Long: `Reverse the workspace's latest commit or discard that is not yet undone, or the one with that ID. Your
later edits are kept, and the changes are pending in their session again. With -s, only that
session's, and only if it has not run since.`,
		Example: "  wouldbe undo\n  wouldbe rollback -s job42\n  wouldbe undo 7    an ID from wouldbe log",
		Args:    cobra.MaximumNArgs(1),
		RunE: a.onWorkspace(func(ctx context.Context, w *session.Workspace, args []string) (err error) {
			if opts.Session = a.requestedName(); len(args) == 1 {
				if opts.ID, err = strconv.Atoi(args[0]); err != nil || opts.ID < 1 {
					return hint.New(fmt.Sprintf("%q is not an entry's ID", args[0]), "`wouldbe log` shows the entries; a session is named with -s")
				}
			}
			result, err := w.Undo(ctx, opts)
			if err != nil {
				return err
			}
			return a.printDone("undone", result, opts.DryRun)
		}),
	}
	conflictFlag(cmd, &opts.OnConflict)
	cmd.Flags().BoolVar(&opts.DryRun, "dry-run", false, "list what would be reversed, and change nothing")
	a.jsonFlag(cmd)
	return cmd
}
