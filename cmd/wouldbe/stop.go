package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/session"
)

func newStop(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "stop",
		Short: "End a session's command, and keep its changes",
		Long: `End a session's command and all else that runs in the session, in the background or on another
terminal. Each process gets SIGTERM, and SIGKILL two seconds later. A run that is stopped commits nothing,
even with -y.`,
		Example: "  wouldbe stop -s claude",
		Args:    noArgs,
		RunE: a.onWorkspace(func(ctx context.Context, w *session.Workspace, _ []string) error {
			name, err := w.RunName(a.requestedName())
			if err != nil {
				return err
			}
			switch wasRunning, err := w.Stop(ctx, name); {
			case err != nil:
				return err
			case wasRunning:
				a.say("stopped %s", name)
			default:
				a.say("%s is not running", name)
			}
			return nil
		}),
	}
}
