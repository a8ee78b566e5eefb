package main

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/mattn/go-shellwords"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/session"
	"github.com/wouldbe-cli/wouldbe/tui"
)

// Start splits the line itself. A shell would carry out a redirection or a substitution outside the session.
func (d *dashboard) Start(_ context.Context, workspace, commandLine string) (string, error) {
	parser := shellwords.NewParser()
	words, err := parser.Parse(commandLine)
	if hasOperator := parser.Position >= 0; err != nil || hasOperator {
		return "", hint.New("that line has an open quote, or needs a shell", "close the quote, or write sh -c '...'")
	}
	return d.runVerb(workspace, append([]string{"run", "-d"}, words...)...)
}

func (d *dashboard) Resume(_ context.Context, s tui.SessionRef) error {
	_, err := d.runVerb(s.Workspace, "resume", "-d", "-s", s.Name)
	return err
}

// runVerb runs a verb in a workspace, as a process of its own, and returns its output.
func (d *dashboard) runVerb(workspace string, args ...string) (string, error) {
	defer d.board.Peek()
	var messages strings.Builder
	cmd := ownVerb(append([]string{args[0], "--workspace", workspace}, args[1:]...)...)
	// The terminal as its input tells a new holder what size to start with.
	cmd.Dir, cmd.Stdin, cmd.Stderr = workspace, d.app.stdin, &messages
	cmd.Env = append(cmd.Environ(), "WOULDBE_SESSION=")
	output, err := cmd.Output()
	said := strings.TrimSpace(strings.ReplaceAll(messages.String(), "wouldbe: ", ""))
	if err != nil && said != "" {
		problem, next, _ := strings.Cut(said, "\nhint: ")
		return "", hint.With(errors.New(problem), next)
	} else if said != "" {
		d.postpone(said)
	}
	return strings.TrimSpace(string(output)), err
}

// inWorkspace runs an action on the workspace of a session, and then has the board show its effect.
func (d *dashboard) inWorkspace(ctx context.Context, s tui.SessionRef, action func(*session.Workspace) error) error {
	defer d.board.Peek()
	w, err := d.open(ctx, s.Workspace)
	if err != nil {
		return err
	}
	return action(w)
}

func (d *dashboard) Stop(ctx context.Context, s tui.SessionRef) error {
	return d.inWorkspace(ctx, s, func(w *session.Workspace) error {
		_, err := w.Stop(ctx, s.Name)
		return err
	})
}

func (d *dashboard) Attach(ctx context.Context, s tui.SessionRef) error {
	return d.inWorkspace(ctx, s, func(w *session.Workspace) error {
		_, err := w.Attach(ctx, s.Name, d.app.stdin, d.app.stdout.(*os.File))
		return err
	})
}

func (d *dashboard) Review(ctx context.Context, s tui.SessionRef) error {
	return d.inWorkspace(ctx, s, func(w *session.Workspace) error { return d.app.review(ctx, w, s.Name) })
}

func (d *dashboard) AnswerQuestion(ctx context.Context, ref tui.SessionRef, id string, allow, forSession bool) error {
	return d.inWorkspace(ctx, ref, func(w *session.Workspace) error {
		s, err := w.Session(ref.Name)
		if err != nil {
			return err
		}
		defer s.Close()
		return s.Answer(ctx, id, answerOf(allow, forSession))
	})
}
