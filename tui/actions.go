package tui

import (
	"context"

	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// actions runs the work that changes a session, and has the changes listed again afterwards.
type actions struct {
	app     *app
	session Session
	// pause keeps a listing from before an action from being shown after it. reload reads a new one.
	pause, reload func()
	// ended is set once a commit or a discard has left nothing pending, until that is undone.
	ended bool
}

// run runs work as a job and calls done if it succeeds. It lists the changes again either way.
func (ac *actions) run(label string, work func(context.Context, Progress) error, done func()) {
	ac.pause()
	ac.app.start(label, work, func(err error) {
		if err != nil {
			ac.app.fail(err)
		} else {
			done()
		}
		if !ac.ended {
			ac.reload()
		}
	})
}

// runProgram hands the terminal to a program that may change the session.
func (ac *actions) runProgram(program func(Terminal) error) {
	ac.pause()
	ac.app.runInTerminal(program, func(err error) {
		if err != nil {
			ac.app.fail(err)
		}
		ac.reload()
	})
}

// report tells the user what an action did, now and again in Result.Log.
func (ac *actions) report(done string) {
	ac.app.log = append(ac.app.log, text.Escape(done))
	ac.app.say(good, done)
}
