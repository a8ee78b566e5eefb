package main

import (
	"context"
	"fmt"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/session"
)

func newAwait(a *app) *cobra.Command {
	var showOutput bool
	cmd := &cobra.Command{
		Use:   "await",
		Short: "Wait for a session's command, and exit with its status",
		Long: `Wait until a session's command has ended, and exit with its status. After run -d, that includes
the work of -y or --rm, and the status is 125 if wouldbe failed or was killed. If the command has ended
already, await returns at once. Interrupting await leaves the command running.`,
		Example: `  wouldbe await -s claude && wouldbe commit -s claude --check 'make test'
  wouldbe await --output -s build >build.log`,
		Args: noArgs,
		RunE: a.onWorkspace(func(ctx context.Context, w *session.Workspace, _ []string) error {
			outcome, err := w.Await(ctx, a.requestedName())
			if err != nil {
				return err
			}
			if showOutput && !outcome.Detached {
				a.say("no output is kept, since %s was not last run with -d", outcome.Session)
			} else if showOutput {
				a.printOutput(outcome)
			}
			fmt.Fprint(a.stderr, outcome.Messages)
			return exitAs(outcome)
		}),
	}
	cmd.Flags().BoolVar(&showOutput, "output", false, "print the scrollback and the last screen of a run in the background")
	return cmd
}

func (con *console) printOutput(outcome session.Outcome) {
	if con.palette(con.stdout) {
		fmt.Fprint(con.stdout, outcome.Output)
	} else {
		fmt.Fprint(con.stdout, ansi.Strip(outcome.Output))
	}
}

// exitAs returns the error that makes this process exit as the run did.
func exitAs(outcome session.Outcome) error {
	if !outcome.Killed {
		return exitError{status: outcome.Status}
	}
	return exitError{exitRun, hint.New(
		fmt.Sprintf("the run of %s was cut off: its wouldbe was killed, or the machine went down; the session is kept", outcome.Session),
		fmt.Sprintf("see `wouldbe review -s %s`, or go on with `wouldbe resume -s %[1]s`", outcome.Session))}
}
