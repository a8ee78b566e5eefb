package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/session"
)

func newResume(a *app) *cobra.Command {
	var opts runOptions
	cmd := &cobra.Command{
		Use:   "resume [flags] [-- ARG...]",
		Short: "Run a session's first command again; an agent continues its conversation",
		Long: `Run a stopped session's first command again, on its files and in the same directory. An agent keeps its
flags, and continues its conversation instead of being given its first prompt again. Any ARGs are added to
the command. The flags and the exit status are those of run.`,
		Example: `  wouldbe resume -s claude
  wouldbe resume -d -s claude -- 'Now add tests'`,
		RunE: func(cmd *cobra.Command, args []string) error { return a.resume(cmd.Context(), opts, args) },
	}
	opts.register(cmd)
	for _, onlyForNewSessions := range []string{"new", "backend", "frozen", "from"} {
		cmd.Flags().Lookup(onlyForNewSessions).Hidden = true
	}
	return cmd
}

func (a *app) resume(ctx context.Context, opts runOptions, moreArgs []string) error {
	w, err := a.workspace(ctx)
	if err != nil {
		return err
	}
	s, err := w.Session(a.requestedName())
	if err != nil {
		return err
	}
	defer s.Close()
	first, err := s.ResumeCommand()
	if err != nil {
		return err
	}
	first.Args = append(first.Args, moreArgs...)
	if isTerminal(a.stderr) {
		a.say("resuming %s with: %s", s.Name(), text.Command(first.Args))
	}
	a.sessionName, opts.dir = s.Name(), first.Dir
	return a.run(ctx, opts, first.Args)
}

// offerEarlierSession acts if an agent is about to start in a new session while a stopped session of it has
// changes. It asks whether to continue that one, or else warns. It returns the command line to run, and
// names the earlier session in a if the user chose that.
func (a *app) offerEarlierSession(ctx context.Context, w *session.Workspace, opts runOptions, args []string) ([]string, error) {
	if name := a.requestedName(); name != "" {
		if s, err := w.Session(name); err == nil {
			return args, s.Close()
		}
	}
	earlier, err := w.EarlierSession(ctx, args)
	if earlier == nil {
		return args, err
	}
	if earlier.AskedFor {
		a.say("the conversation's edits are in the stopped session %s, and a new session will not have them", earlier.Name)
	} else {
		a.say("%s has changes in the stopped session %s, and a new session will not have them", earlier.Agent, earlier.Name)
	}
	plainlyWantsNew := !earlier.AskedFor && a.requestedName() != ""
	if opts.mustBeNew || plainlyWantsNew || !a.shouldAsk(opts) {
		a.say("to go on there instead, use `wouldbe resume -s %s`", earlier.Name)
		return args, nil
	}
	p := a.palette(a.stderr)
	key, err := a.askKey(p.paint(bold, "[c]")+" continue there  "+p.paint(bold, "[n]")+" new session  "+p.paint(bold, "[q]")+" quit: ", "cnq")
	switch {
	case err != nil || key == 'n':
		return args, err
	case key == 'c':
		a.sessionName = earlier.Name
		return earlier.Args, nil
	}
	return nil, exitError{status: exitRun}
}
