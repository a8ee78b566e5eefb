package tui

import (
	"context"
	"io"
	"sync/atomic"
	"time"

	tea "charm.land/bubbletea/v2"
)

// A job is work that changes something. Only one job runs at a time, and keys wait for it.
type job struct {
	label       string
	cancel      context.CancelFunc
	done, total atomic.Int64
	// detail, unless it is nil, says what the work is doing.
	detail atomic.Pointer[string]
	// finish is set, under app.busy, once the work is over.
	finish callback
}

// start runs work as the job, and afterwards calls then with its error on the event loop.
func (a *app) start(label string, work func(context.Context, Progress) error, then func(error)) *job {
	ctx, cancel := context.WithCancel(a.ctx)
	j := &job{label: label, cancel: cancel}
	a.job = j
	a.spawn(func() callback {
		defer cancel()
		a.busy.Lock()
		defer a.busy.Unlock()
		err := ctx.Err()
		if err == nil {
			err = work(ctx, func(done, total int) {
				j.done.Store(int64(done))
				j.total.Store(int64(total))
			})
		}
		j.finish = func() { then(err) }
		return a.finishJob
	})
	var repaint callback
	repaint = func() {
		if a.job == j {
			a.after(50*time.Millisecond, repaint)
		}
	}
	repaint()
	return j
}

// finishJob waits for the job, if it has begun, and applies its outcome. It also runs after a
// signal has closed the screen, so that Run never returns in the middle of a commit.
func (a *app) finishJob() {
	a.busy.Lock()
	defer a.busy.Unlock()
	if j := a.job; j != nil && j.finish != nil {
		a.job = nil
		j.finish()
	}
}

// runInTerminal hands the terminal to run, and afterwards calls then with its error on the event loop.
func (a *app) runInTerminal(run func(Terminal) error, then func(error)) {
	a.job = &job{cancel: func() {}}
	a.cmds = append(a.cmds, tea.Exec(&foreground{run: run}, func(err error) tea.Msg {
		return callback(func() {
			a.job = nil
			then(err)
		})
	}))
}

type foreground struct {
	terminal Terminal
	run      func(Terminal) error
}

func (f *foreground) Run() error            { return f.run(f.terminal) }
func (f *foreground) SetStdin(r io.Reader)  { f.terminal.In = r }
func (f *foreground) SetStdout(w io.Writer) { f.terminal.Out = w }
func (f *foreground) SetStderr(w io.Writer) { f.terminal.Err = w }
