package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/session"
)

type runOptions struct {
	yes, keep, remove, fresh bool
	backend                  string
	policy                   session.Policy
}

func newRun(a *app) *cobra.Command {
	var opts runOptions
	cmd := &cobra.Command{
		Use:   "run [flags] [--] COMMAND [ARG...]",
		Short: "Run a command in a session",
		Long: `Run a command on a copy-on-write view of the workspace, home and the temporary directories.
Arguments reach it untouched: no shell is involved. The exit status is the command's own, or 125 if
wouldbe failed.`,
		Example: `  wouldbe run -- npm install          ask afterwards what to do with the changes
  wouldbe run -y -- ./migrate.sh      commit them if the script succeeds
  wouldbe run --rm -- make clean      only show what it would do
  wouldbe run -n -s fix -- make test  run again in the session "fix"`,
		RunE: func(cmd *cobra.Command, args []string) error { return a.run(cmd.Context(), opts, args) },
	}
	opts.register(cmd)
	return cmd
}

func newShell(a *app) *cobra.Command {
	var opts runOptions
	cmd := &cobra.Command{
		Use:     "shell [flags]",
		Short:   "Run $SHELL in a session",
		Example: "  wouldbe shell\n  wouldbe shell -s fix    look around in a session, even while it runs",
		Args:    noArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.run(cmd.Context(), opts, []string{userShell()}) },
	}
	opts.register(cmd)
	return cmd
}

func userShell() string { return cmp.Or(os.Getenv("SHELL"), "/bin/sh") }

func (o *runOptions) register(cmd *cobra.Command) {
	cmd.Annotations = map[string]string{runsCommand: "yes"}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.BoolVarP(&o.yes, "yes", "y", false, "commit if the command exits 0; otherwise keep the session")
	flags.BoolVarP(&o.keep, "no", "n", false, "keep the session without asking (the default without a terminal)")
	flags.BoolVar(&o.remove, "rm", false, "print the summary, then discard the session")
	flags.BoolVar(&o.fresh, "new", false, "fail if the session exists")
	backendFlag(cmd, &o.backend)
	policyFlags(cmd, &o.policy)
}

func (a *app) run(ctx context.Context, opts runOptions, args []string) error {
	switch {
	case len(args) == 0:
		return hint.New("there is no command to run", "name one, as in `wouldbe run -- make`")
	case opts.yes && opts.keep, opts.yes && opts.remove, opts.keep && opts.remove:
		return hint.New("-y, -n and --rm exclude one another", "give only one")
	}
	w, err := a.workspace(ctx)
	if err != nil {
		return err
	}
	s, created, err := a.sessionToRun(ctx, w, opts, args[0])
	if err != nil {
		return err
	}
	defer s.Close()
	t := target{w, s}
	cmd := a.command(t, args)
	cmd.Policy, cmd.InheritFiles = opts.policy, true
	exit, err := s.Run(ctx, cmd)
	if err == nil && !exit.Ended {
		err = a.afterRun(ctx, t, opts, exit, created)
	} else if err == nil && exit.Status == 0 && (opts.remove || !opts.keep && !opts.yes && a.canAsk()) {
		a.say("nothing changed")
	}
	return cmp.Or(err, error(exitError{status: exit.Status}))
}

// command is a program on this invocation's streams.
func (a *app) command(t target, args []string) session.Command {
	cmd := session.Command{Args: args, Stdin: a.stdin, Inside: host{t.w, t.s.Name()}.serve}
	cmd.Stdout, _ = a.stdout.(*os.File)
	cmd.Stderr, _ = a.stderr.(*os.File)
	return cmd
}

func (a *app) sessionToRun(ctx context.Context, w *session.Workspace, opts runOptions, program string) (s *session.Session, created bool, err error) {
	create := session.CreateOptions{Name: a.name(), Stem: program, Backend: backendOrDefault(opts.backend)}
	if opts.fresh {
		s, err = w.Create(ctx, create)
		return s, true, err
	}
	s, created, err = w.FindOrCreate(ctx, create)
	if err == nil && !created {
		// Only the flag can contradict a session that exists. The variable is just a default for new ones.
		err = s.Uses(opts.backend)
	}
	return s, created, err
}

func (a *app) afterRun(ctx context.Context, t target, opts runOptions, exit session.Exit, created bool) error {
	if opts.yes && exit.Status == 0 {
		ctx, stop := interruptible(ctx)
		defer stop()
		if exit.Joined {
			a.say("%s was running already, so this also commits what its other commands have written so far", t.s.Name())
		}
		return a.commitAfterRun(ctx, t, session.CommitOptions{Unattended: true})
	}
	ask := !opts.yes && !opts.keep && !opts.remove && !exit.Joined && a.canAsk()
	if !ask && !opts.remove && !isTerminal(a.stderr) || exit.Joined && !opts.remove {
		// A script that named the session needs to be told nothing.
		if a.name() == "" || opts.yes {
			a.sayKept(t.s)
		}
		return nil
	}
	r, err := t.s.Review(ctx)
	if err != nil {
		return err
	}
	if err := a.printSummary(a.stderr, r, summaryHeight-2); err != nil {
		return err
	}
	switch {
	case opts.remove && created:
		return t.s.Drop(ctx)
	case opts.remove:
		// It held earlier work, so this must be possible to undo.
		return a.discard(ctx, t, session.DiscardOptions{})
	case len(r.Changes) == 0:
		return nil
	case ask:
		return a.askAfterRun(ctx, t, r)
	}
	a.sayKept(t.s)
	return nil
}

func (a *app) sayKept(s *session.Session) {
	a.say("kept as %s: see `wouldbe review -s %[1]s`, then commit or discard it", s.Name())
}

func (a *app) commitAfterRun(ctx context.Context, t target, opts session.CommitOptions) error {
	result, err := t.s.Commit(ctx, opts)
	if errors.Is(err, session.ErrNotFound) {
		return err
	} else if err != nil {
		return fmt.Errorf("%w (the session is kept as %s)", err, t.s.Name())
	}
	return a.report("committed", result, false)
}

func (a *app) askAfterRun(ctx context.Context, t target, r *session.Review) error {
	p := a.palette(a.stderr)
	key, err := a.askKey(fmt.Sprintf("commit? %s yes  %s review  %s discard  %s keep: ",
		p.paint(bold, "[y]"), p.paint(bold, "[r]"), p.paint(bold, "[d]"), p.paint(bold, "[k]")), "yrdknq")
	switch {
	case err != nil:
		return err
	case key == 'r':
		return a.review(ctx, t.w, t.s.Name())
	case key == 'd':
		return a.discard(ctx, t, session.DiscardOptions{})
	case key == 'y':
		ctx, stop := interruptible(ctx)
		defer stop()
		return a.commitAfterRun(ctx, t, session.CommitOptions{Selection: session.Picked(r.All()...)})
	}
	a.sayKept(t.s)
	return nil
}
