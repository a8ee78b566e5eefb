package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/session"
)

func newSubvolume(a *app) *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:   "subvolume",
		Short: "Turn a workspace on btrfs into a subvolume, so that it can be snapshotted",
		Long: `Turn the workspace, a plain directory on btrfs, into a subvolume with the same contents. Its files become
new inodes, so close editors first, and enter the directory again afterwards.`,
		Example: "  wouldbe subvolume && cd \"$PWD\"",
		Args:    noArgs,
		RunE: a.onWorkspace(func(ctx context.Context, w *session.Workspace, _ []string) error {
			if !yes && !a.canAsk() {
				return hint.New("this replaces the workspace's directory, and needs confirming", "give --yes")
			} else if !yes {
				a.say("%s will be replaced by a subvolume with the same contents; programs that are in it must enter it again", w.Dir())
				if key, err := a.askKey("go on? [y/n] ", "yn"); key != 'y' {
					return err
				}
			}
			if err := w.MakeSubvolume(ctx); err != nil {
				return err
			}
			// The subvolume is a new directory. Opening it with movedFrom gives it the old directory's log, if
			// there is one.
			a.workspaceDir, a.movedFrom = w.Dir(), w.Dir()
			if _, err := a.workspace(ctx); err != nil && !errors.Is(err, session.ErrNotFound) {
				return err
			}
			a.say("%s is a subvolume now; enter it again with: cd \"$PWD\"", w.Dir())
			return nil
		}),
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return cmd
}
