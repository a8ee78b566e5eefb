package main

import (
	"context"
	"slices"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/session"
)

// A host serves the wouldbe commands that are given inside its session. They may show the session's
// status and diff, and make a checkpoint, and nothing else.
type host struct {
	workspace *session.Workspace
	session   string
}

func errInside(name string) error {
	return hint.New("inside the session "+name+", wouldbe can only show its status and diff, and make a checkpoint", "do the rest from outside it")
}

// hostOnly marks a flag that would make the host do more than read the session.
const hostOnly = "not from inside a session"

func (h host) serve(ctx context.Context, r session.Request) int {
	a := &app{stdout: r.Stdout, stderr: r.Stderr, dir: r.Dir, host: &h}
	if len(r.Args) > 0 && !slices.Contains([]string{"status", "diff", "checkpoint", "checkpoints"}, r.Args[0]) {
		return a.exit(&cobra.Command{}, errInside(h.session))
	}
	return a.main(ctx, r.Args)
}

// checkInside refuses, in a request from inside a session, the flags that are marked hostOnly.
func (a *app) checkInside(cmd *cobra.Command, _ []string) (err error) {
	if a.host == nil {
		return nil
	}
	cmd.Flags().Visit(func(f *pflag.Flag) {
		if f.Annotations[hostOnly] != nil {
			err = errInside(a.host.session)
		}
	})
	return err
}

// askOutside is main for a wouldbe that runs inside a session.
func (a *app) askOutside(args []string) int {
	root := a.newRoot()
	root.InitDefaultHelpCmd()
	verb, rest, err := root.Find(args)
	if len(args) == 0 || slices.Contains([]string{"--help", "-h", "--version", cobra.ShellCompRequestCmd}, args[0]) || err == nil && slices.Contains([]string{"help", "version", "completion"}, args[0]) {
		a.host = &host{session: session.Inside()}
		return a.main(context.Background(), args)
	}
	dir, _ := syscall.Getwd() // without one, relative paths match nothing
	status, err := session.Ask(session.Request{Args: append([]string{verb.Name()}, rest...), Dir: dir, Stdout: a.stdout, Stderr: a.stderr})
	if err != nil {
		return a.exit(root, err)
	}
	return status
}
