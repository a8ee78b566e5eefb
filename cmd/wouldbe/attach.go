package main

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/session"
)

func newAttach(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "attach",
		Short: "Take the terminal of a session that runs in the background",
		Long: `Take the terminal of a session that was started with -d. ` + session.DetachKey + ` detaches, and so does closing
the terminal; the command goes on. If the command ends, or has ended, attach shows its last output and
its changes, and exits with its status.`,
		Example: "  wouldbe attach -s claude",
		Args:    noArgs,
		RunE:    a.onWorkspace(func(ctx context.Context, w *session.Workspace, _ []string) error { return a.attach(ctx, w) }),
	}
}

func (a *app) attach(ctx context.Context, w *session.Workspace) error {
	name, err := w.RunName(a.requestedName())
	if err != nil {
		return err
	}
	if !isTerminal(a.stdin) || !isTerminal(a.stdout) {
		return hint.New("attach needs a terminal as its input and output", "in a script, use `wouldbe await --output -s "+name+"`")
	}
	visit, err := w.Attach(ctx, name, a.stdin, a.stdout.(*os.File))
	if err != nil {
		return err
	}
	if visit.Detached {
		for _, notice := range visit.Notices {
			fmt.Fprintln(a.stderr, notice)
		}
		a.say("detached from %s, which goes on running", name)
		return nil
	}
	outcome, err := w.Await(ctx, name)
	if err != nil {
		return err
	}
	if !visit.SawScreen {
		if !outcome.Detached {
			return hint.New(name+" is not running", "start it again with `wouldbe resume -s "+name+"`")
		}
		a.printOutput(outcome)
	}
	fmt.Fprint(a.stderr, outcome.Messages)
	if !outcome.Killed {
		a.say("the command of %s has ended with status %d", name, outcome.Status)
		err = a.showWhatIsKept(ctx, w, outcome)
	}
	return cmp.Or(err, exitAs(outcome))
}

// showWhatIsKept prints the summary of a session whose run has ended, as `run -n` does.
func (a *app) showWhatIsKept(ctx context.Context, w *session.Workspace, outcome session.Outcome) error {
	if outcome.Ended {
		return nil
	}
	s, err := w.Session(outcome.Session)
	if err != nil {
		return err
	}
	defer s.Close()
	return a.afterRun(ctx, target{w, s}, runOptions{keep: true}, session.Exit{Status: outcome.Status}, false)
}
