package tui

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// toolCommands reach beyond the two panes.
func (r *review) toolCommands() []command {
	a, i := r.app, r.files.change()
	return []command{
		bind("e", "edit the session's copy", func() {
			path := r.list.Changes[i].Path
			r.runProgram(func(t Terminal) error { return r.session.Edit(a.ctx, t, path) })
		}).hint("edit").unless(i < 0, moveToFile).
			unless(i >= 0 && r.list.Changes[i].Conflict != "", "Resolve the conflict first, or your own edits would be lost.").
			unless(i >= 0 && r.list.Changes[i].After.Kind != tree.File, "The session has no regular file there to edit."),
		bind("!", "open a shell in the session", func() {
			r.runProgram(func(t Terminal) error { return r.session.Shell(a.ctx, t) })
		}).hint("shell"),
		r.needsCleanPicks(bind("x", "run a check on the picks", func() { a.ask("Check with", r.checkCommand, r.check) }).hint("check")),
		bind("C", "note on this file or hunk", r.editNote).hint("note").unless(i < 0, moveToFile),
		r.feedbackCommand(),
		bind("t", "checkpoints: rewind, fork", func() { a.push(newTimeline(r)) }).hint("timeline"),
		bind("@", "hosts, programs, files used", func() { a.push(newActivityList(r)) }).hint("activity"),
		bind("R ctrl+r", "read the changes again", func() {
			r.pane.want.revision++
			r.reload()
		}),
	}
}

// runProgram hands over the terminal to something that may change the session.
func (r *review) runProgram(run func(Terminal) error) {
	r.epoch++
	r.app.release(run, func(err error) {
		if err != nil {
			r.app.fail(err)
		}
		r.reload()
	})
}

func (r *review) check(command string) {
	if strings.TrimSpace(command) == "" {
		return
	}
	a, choices := r.app, r.choices()
	r.checkCommand = command
	verdict := phrase{good, "The check passed on " + countChoices(choices) + "."}
	a.release(func(t Terminal) error {
		picks, err := makePicks(a.ctx, r.reader, choices)
		if err != nil {
			return err
		}
		if err := r.session.Check(a.ctx, t, picks, command); err != nil {
			verdict = phrase{danger, "The check failed: " + err.Error()}
		}
		// The screen would cover the output before it could be read.
		if _, err := fmt.Fprintf(t.Out, "\n%s\nPress Enter to go back. ", text.Escape(verdict.text)); err != nil {
			return err
		}
		if _, err := readLine(a.ctx, bufio.NewReader(t.In)); !errors.Is(err, io.EOF) {
			return err
		}
		return nil
	}, func(err error) {
		if a.message = verdict; err != nil {
			a.message = phrase{}
			a.fail(err)
		}
	})
}
