package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/session"
)

// An app is one invocation: its console, and the flags that say which workspace and session it is about.
type app struct {
	console
	// dir is the current directory of a request from inside a session. It is empty otherwise.
	dir string

	workspaceDir, sessionName string
	movedFrom                 string

	// inside is set if the invocation was given inside a session.
	inside *insideServer
	// holder is set in the process that `run -d` leaves in the background. That is given commandLine, which
	// starts with the verb or its flags.
	holder      *holder
	commandLine []string
	logWatch    logWatch
}

func (a *app) workspace(ctx context.Context) (*session.Workspace, error) {
	if a.inside != nil {
		return a.inside.workspace, nil
	}
	opts := session.Options{Dir: a.workspaceDir, MovedFrom: a.movedFrom, Notify: func(message string) { a.say("%s", message) }}
	if isTerminal(a.stderr) {
		opts.Progress = func(what string, done, total int64) { a.progress.show(a.stderr, what, done, total) }
	}
	w, err := session.Open(ctx, opts)
	if err == nil {
		a.logWatch.begin(w)
	}
	return w, err
}

// requestedName returns the session's name as the user gave it, or "".
func (a *app) requestedName() string { return cmp.Or(a.sessionName, os.Getenv("WOULDBE_SESSION")) }

// A target is what a verb acts on.
type target struct {
	w *session.Workspace
	s *session.Session
}

// onWorkspace makes the run function of a verb that acts on a workspace. A first interrupt cancels the
// verb's context, so that the verb can roll back. A second one ends the process, which is safe because
// the next start recovers from the journal.
func (a *app) onWorkspace(run func(ctx context.Context, w *session.Workspace, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		if a.inside == nil {
			limitHeapGrowth()
			var stop func()
			ctx, stop = interruptible(ctx)
			defer stop()
		}
		w, err := a.workspace(ctx)
		if err != nil {
			return err
		}
		return run(ctx, w, args)
	}
}

var errInterrupted = errors.New("interrupted")

// interruptible returns a context that the first SIGINT, SIGTERM or SIGHUP cancels.
func interruptible(ctx context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	go func() {
		select {
		case <-signals:
			cancel(errInterrupted)
		case <-ctx.Done():
		}
		signal.Stop(signals)
	}()
	return ctx, func() { cancel(nil) }
}

// onSession is onWorkspace for a verb that acts on the named session, or the only one.
func (a *app) onSession(run func(ctx context.Context, t target, args []string) error) func(*cobra.Command, []string) error {
	return a.onWorkspace(func(ctx context.Context, w *session.Workspace, args []string) error {
		name := a.requestedName()
		if a.inside != nil {
			name = a.inside.session
			namesOtherSession := a.sessionName != "" && a.sessionName != name
			if namesOtherSession || a.workspaceDir != "" {
				return errInside(name)
			}
		}
		s, err := w.Session(name)
		if err != nil {
			return err
		}
		defer s.Close()
		return run(ctx, target{w, s}, args)
	})
}
