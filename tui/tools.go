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

// tools runs the user's programs on a session: an editor, a shell, and a check of the picks.
type tools struct {
	app     *app
	actions *actions
	picks   *pickSet
	// checkCommand is the last check that the user ran, which is offered again.
	checkCommand string
	culprits     culprits
	// onCulprits is told of the first culprit that a bisect has found.
	onCulprits func(Culprit)
	// onMarks is called when the culprits have changed.
	onMarks func()
}

// commands takes the change under the cursor, or nil.
func (tl *tools) commands(c *Change) []command {
	a, session := tl.app, tl.actions.session
	edit := bind("e", "edit the file in the session", func() {
		tl.actions.runProgram(func(t Terminal) error { return session.Edit(a.ctx, t, c.Path) })
	}).inKeyBar("edit").blockedIf(c == nil, moveToFile)
	if c != nil {
		edit = edit.blockedIf(c.Conflict != "", "Resolve the conflict first, or your own edits would be lost.").
			blockedIf(c.After.Kind != tree.File, "The session has no regular file there to edit.")
	}
	return []command{
		edit,
		bind("!", "open a shell in the session", func() {
			tl.actions.runProgram(func(t Terminal) error { return session.Shell(a.ctx, t) })
		}).inKeyBar("shell"),
		tl.checkKey(),
	}
}

func (tl *tools) checkKey() command {
	label, changes := "Check the picks with", tl.picks.list.Changes
	if tl.picks.total == 0 {
		label = "Check everything with"
	}
	check := bind("x", "run a check on the picks, or all", func() { tl.app.openInput(label, tl.checkCommand, tl.check) }).inKeyBar("check")
	if tl.picks.total > 0 {
		return check.needsCommittablePicks(tl.picks)
	}
	hasConflict := len(changes) > 0 && changes[0].Conflict != "" // Conflicts come first.
	return check.blockedIf(hasConflict, "Resolve the conflicts first, or pick what to check.")
}

// A NotCheckedError is what Session.Check may return if the command did not get to run. Any other error counts as
// the command's failure.
type NotCheckedError struct{ Err error }

func (e NotCheckedError) Error() string { return e.Err.Error() }

// check runs a shell command on what the workspace would be after a commit of the picks or, with none, of everything.
func (tl *tools) check(command string) {
	if strings.TrimSpace(command) == "" {
		return
	}
	a, session, picked := tl.app, tl.actions.session, tl.picks.picked()
	whole := len(picked) == 0
	if whole {
		picked = tl.picks.everything()
	}
	tl.checkCommand = command
	verdict, failed := phrase{good, "The check passed on " + countPicked(picked) + "."}, false
	a.runInTerminal(func(t Terminal) error {
		picks, err := makePicks(a.ctx, session, picked)
		if err != nil {
			return err
		}
		err = session.Check(a.ctx, t, picks, command)
		if notChecked, is := errors.AsType[NotCheckedError](err); is {
			return notChecked.Err
		} else if failed = err != nil; failed {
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
		if err != nil {
			a.message = phrase{}
			a.fail(err)
			return
		}
		if a.message = verdict; failed {
			tl.offerBisect(picked, whole)
		} else if whole {
			tl.setCulprits(nil)
		}
	})
}
