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
	// These are -y, -n, --rm and --new.
	commit, keep, remove, mustBeNew bool
	backend                         string
	frozen                          frozenOptions
	policy                          session.Policy
	detach                          bool
	// dir, unless empty, is where the command starts.
	dir string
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
  wouldbe run -n -s fix -- make test  run again in the session "fix"
  wouldbe run -d -- claude            start it in the background; see attach, await and stop`,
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
	flags.BoolVarP(&o.commit, "yes", "y", false, "commit if the command exits 0; otherwise keep the session")
	flags.BoolVarP(&o.keep, "no", "n", false, "keep the session without asking (the default without a terminal)")
	flags.BoolVar(&o.remove, "rm", false, "print the summary, then discard the session")
	flags.BoolVar(&o.mustBeNew, "new", false, "fail if the session exists")
	flags.BoolVarP(&o.detach, "detach", "d", false, "start in the background, and print the session's name; a new session is frozen")
	backendFlag(cmd, &o.backend)
	o.frozen.register(cmd)
	policyFlags(cmd, &o.policy)
}

func (a *app) run(ctx context.Context, opts runOptions, args []string) error {
	commitAndKeep := opts.commit && opts.keep
	removeAndOther := opts.remove && (opts.commit || opts.keep)
	switch {
	case len(args) == 0:
		return hint.New("there is no command to run", "name one, as in `wouldbe run -- make`")
	case commitAndKeep || removeAndOther:
		return hint.New("-y, -n and --rm exclude one another", "give only one")
	}
	// A holder's helper must start after the holder has its terminal.
	if !opts.detach && a.holder == nil {
		session.AnticipateRun()
	}
	w, err := a.workspace(ctx)
	if err != nil {
		return err
	}
	if a.holder != nil {
		a.sessionName, args, opts.mustBeNew = a.holder.job.Session, a.holder.job.Args, false
	}
	if args, err = a.offerEarlierSession(ctx, w, opts, args); err != nil {
		return err
	}
	s, created, err := a.sessionToRun(ctx, w, opts, args[0])
	if err != nil {
		return err
	}
	defer s.Close()
	if a.holder != nil {
		created = a.holder.job.Created
	} else if opts.detach {
		return a.detach(ctx, s, holderJob{Session: s.Name(), Created: created, Args: args})
	}
	t := target{w, s}
	cmd := a.commandOnOwnStreams(t, args)
	cmd.Policy, cmd.Dir, cmd.InheritFiles = opts.policy, opts.dir, true
	exit, err := a.runAttended(ctx, t, cmd)
	if err != nil {
		return err
	}
	if !exit.Ended {
		err = a.afterRun(ctx, t, opts, exit, created)
	} else if exit.Status == 0 && (opts.remove || a.shouldAsk(opts)) {
		a.say("nothing changed")
	}
	return cmp.Or(err, error(exitError{status: exit.Status}))
}

// commandOnOwnStreams returns a command that uses this invocation's standard streams.
func (a *app) commandOnOwnStreams(t target, args []string) session.Command {
	cmd := session.Command{Args: args, Stdin: a.stdin, Inside: insideServer{t.w, t.s.Name()}.serve}
	cmd.Stdout, _ = a.stdout.(*os.File)
	cmd.Stderr, _ = a.stderr.(*os.File)
	return cmd
}

func (a *app) sessionToRun(ctx context.Context, w *session.Workspace, opts runOptions, program string) (s *session.Session, created bool, err error) {
	create := session.CreateOptions{Name: a.requestedName(), Stem: program, Backend: backendOrDefault(opts.backend)}
	if err := opts.frozen.addTo(&create); err != nil {
		return nil, false, err
	}
	asked := create
	create.Frozen = create.Frozen || (opts.detach && !create.Live)
	if opts.mustBeNew {
		s, err = w.Create(ctx, create)
		return s, true, err
	}
	s, created, err = w.FindOrCreate(ctx, create)
	if err == nil && !created {
		// Only the flag can contradict a session that exists. The variable is just a default for new ones.
		err = cmp.Or(s.Uses(opts.backend), s.StartedAs(asked))
	}
	return s, created, err
}

// shouldAsk reports whether no flag says what to do with the changes, and there is a person to ask.
func (a *app) shouldAsk(opts runOptions) bool {
	flagDecides := opts.commit || opts.keep || opts.remove
	return !flagDecides && a.canAsk()
}

// afterRun commits, discards or keeps the session, as the flags or the user say.
func (a *app) afterRun(ctx context.Context, t target, opts runOptions, exit session.Exit, created bool) error {
	if wouldCommit := opts.commit && exit.Status == 0; wouldCommit && exit.Stopped {
		return hint.New(t.s.Name()+" was stopped, so nothing was committed", "see what it had done with `wouldbe review -s "+t.s.Name()+"`")
	}
	if opts.commit && exit.Status == 0 {
		ctx, stop := interruptible(ctx)
		defer stop()
		if exit.Joined {
			a.say("%s was running already, so this also commits what its other commands have written so far", t.s.Name())
		}
		return a.commitAfterRun(ctx, t, session.CommitOptions{Unattended: true})
	}
	// A run that joined a running session leaves the summary and the question to the run that started it.
	ask := !exit.Joined && a.shouldAsk(opts)
	showSummary := opts.remove || (!exit.Joined && isTerminal(a.stderr))
	if !showSummary {
		// A script that named the session needs to be told nothing.
		if a.requestedName() == "" || opts.commit {
			a.sayKept(t.s)
		}
		return nil
	}
	r, err := t.s.Review(ctx)
	if err == nil && ask {
		r, err = r.PreferRebase(ctx)
	}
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
		// The session held earlier work, so it is discarded, which can be undone, and not dropped.
		return a.discard(ctx, t, session.DiscardOptions{})
	case len(r.Changes) == 0:
		a.sayHeld(t.s)
		return nil
	case ask:
		return a.askAfterRun(ctx, t, r)
	}
	a.sayKept(t.s)
	return nil
}

func (con *console) sayKept(s *session.Session) {
	con.say("kept as %s: see `wouldbe review -s %[1]s`, or go on with `wouldbe resume -s %[1]s`", s.Name())
}

func (a *app) commitAfterRun(ctx context.Context, t target, opts session.CommitOptions) error {
	result, err := t.s.Commit(ctx, opts)
	if errors.Is(err, session.ErrNotFound) {
		return err
	} else if err != nil {
		return fmt.Errorf("%w (the session is kept as %s)", err, t.s.Name())
	}
	defer a.sayHeld(t.s)
	return a.printDone("committed", result, false)
}

func (a *app) askAfterRun(ctx context.Context, t target, r *session.Review) error {
	p := a.palette(a.stderr)
	question, keys := fmt.Sprintf("%s review  %s discard  %s keep: ", p.paint(bold, "[r]"), p.paint(bold, "[d]"), p.paint(bold, "[k]")), "rdknq"
	if refusal := t.s.NeedsBranch(ctx); refusal != nil {
		a.printError(refusal)
	} else {
		a.sayDestination(r)
		if outside := r.Outside(); outside > 0 && outside < len(r.Changes) {
			question, keys = p.paint(bold, "[w]")+" workspace only  "+question, "w"+keys
		}
		question, keys = "commit? "+p.paint(bold, "[y]")+" yes  "+question, "y"+keys
	}
	key, err := a.askKey(question, keys)
	switch {
	case err != nil:
		return err
	case key == 'r':
		return a.review(ctx, t.w, t.s.Name())
	case key == 'd':
		return a.discard(ctx, t, session.DiscardOptions{})
	case key == 'y' || key == 'w':
		ctx, stop := interruptible(ctx)
		defer stop()
		return a.commitAfterRun(ctx, t, session.CommitOptions{Selection: session.Picked(r.All()...), Rebase: rebaseShown(r), WorkspaceOnly: key == 'w'})
	}
	a.sayKept(t.s)
	return nil
}
