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

// An insideServer runs outside a session, and serves the wouldbe commands that are given inside it.
// Those commands may only show the session's status and diff, list and make checkpoints, and take feedback.
type insideServer struct {
	workspace *session.Workspace
	session   string
}

func errInside(name string) error {
	return hint.New("inside the session "+name+", wouldbe can only show its status and diff, make a checkpoint, and read feedback", "do the rest from outside it")
}

// outsideOnly marks a flag that would make an insideServer do more than read the session.
const outsideOnly = "not from inside a session"

func (s insideServer) serve(ctx context.Context, r session.Request) int {
	a := &app{console: console{stdout: r.Stdout, stderr: r.Stderr}, dir: r.Dir, inside: &s}
	if len(r.Args) > 0 && !slices.Contains([]string{"status", "diff", "checkpoint", "checkpoints", "feedback"}, r.Args[0]) {
		return a.exit(&cobra.Command{}, errInside(s.session))
	}
	return a.main(ctx, r.Args)
}

// refuseOutsideOnlyFlags refuses, in a request from inside a session, the flags that are marked outsideOnly.
func (a *app) refuseOutsideOnlyFlags(cmd *cobra.Command, _ []string) (err error) {
	if a.inside == nil {
		return nil
	}
	cmd.Flags().Visit(func(f *pflag.Flag) {
		if f.Annotations[outsideOnly] != nil {
			err = errInside(a.inside.session)
		}
	})
	return err
}

// mainInside replaces main when wouldbe runs inside a session. It sends the command line to the
// session's insideServer, unless it can answer without the session.
func (a *app) mainInside(args []string) int {
	root := a.newRoot()
	root.InitDefaultHelpCmd()
	if len(args) > 0 && args[0] == verbFlag {
		args = args[1:]
	}
	verb, rest, err := root.Find(args)
	needsNoSession := []string{"--help", "-h", "--version", cobra.ShellCompRequestCmd}
	if err == nil {
		needsNoSession = append(needsNoSession, "help", "version", "completion")
	}
	if len(args) == 0 || slices.Contains(needsNoSession, args[0]) {
		a.inside = &insideServer{session: session.Inside()}
		return a.main(context.Background(), args)
	}
	dir, _ := syscall.Getwd() // If this fails, relative paths match nothing.
	status, err := session.Ask(session.Request{Args: append([]string{verb.Name()}, rest...), Dir: dir, Stdout: a.stdout, Stderr: a.stderr})
	if err != nil {
		return a.exit(root, err)
	}
	return status
}
