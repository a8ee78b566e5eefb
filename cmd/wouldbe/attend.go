package main

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/clock"
	"github.com/wouldbe-cli/wouldbe/internal/report"
	"github.com/wouldbe-cli/wouldbe/session"
)

const (
	// attendEvery is how often a run looks whether it has begun to wait for the user.
	attendEvery = 200 * time.Millisecond
	// settleTime is how long an agent must have waited. One that is given a single prompt exits right after its turn.
	settleTime = 1500 * time.Millisecond
	// notifyGrace is how long the end of a run waits for the notify program, so that a quick failure is seen at once.
	notifyGrace = 250 * time.Millisecond
	// describeLimit is how long a question's notification waits for the session's counts.
	describeLimit = 2 * time.Second
	// longRun is how long a run, and the silence of its keyboard, must last for its end to ring the terminal.
	longRun = 10 * time.Second
)

// An attendant tells the user when a run that this process has started needs them.
type attendant struct {
	target
	notifier session.Notifier
	// terminal is nil if there is none to ring.
	terminal *os.File
	// holder is set if the terminals that are attached to a run in the background are to be rung instead.
	holder *holder
	began  time.Time
	// before describes the session as it started, for when it ends with its run.
	before session.Info
}

// runAttended runs a command, and tells the user whenever the session stops working.
func (a *app) runAttended(ctx context.Context, t target, cmd session.Command) (session.Exit, error) {
	at := attendant{target: t, notifier: t.w.Notifier()}
	at.terminal = a.terminalToRing(at.notifier)
	if at.notifier.Bell {
		at.holder = a.holder
	}
	hasBell := at.terminal != nil || at.holder != nil
	if !at.notifier.HasProgram && !hasBell {
		return a.runCommand(ctx, t.s, cmd)
	}
	if at.notifier.HasProgram {
		at.before = t.w.Peek(t.s.Name())
	}
	watching, stop := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	cmd.Started = func() {
		at.began = time.Now()
		watcher.Go(func() { at.watch(watching) })
	}
	exit, err := a.runCommand(ctx, t.s, cmd)
	stop()
	watcher.Wait()
	if at.began.IsZero() {
		return exit, err // The command did not start, or it joined a run that another process attends.
	}
	at.tellEnd(ctx, cmd.Args, exit)
	// A failure during the run is reported only now, because it would have garbled the command's screen.
	a.reportNotifyFailure(at.notifier, at.began)
	return exit, err
}

// watch tells of each new question, and of each time that the agent begins to wait, until ctx ends.
func (at *attendant) watch(ctx context.Context) {
	var seen session.RunState
	for clock.Sleep(ctx, clock.SlowerWhenIdle(attendEvery, at.began)) {
		now := at.s.RunState()
		if now.Waiting != "" && time.Since(now.WaitingSince) < settleTime {
			continue
		}
		if now.WaitsAnew(seen) {
			at.tellWaiting(ctx, now)
		}
		seen = now
	}
}

func (at *attendant) tellWaiting(ctx context.Context, run session.RunState) {
	info := at.w.Peek(at.s.Name())
	info.Run, info.Attention = run, session.AttentionWaiting
	if at.terminal != nil {
		ring(at.terminal, report.Headline(info))
	} else if at.holder != nil {
		at.holder.held.Ring()
	}
	if !at.notifier.HasProgram {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, describeLimit)
	defer cancel()
	if counted := at.w.Describe(ctx, at.s.Name()); counted.Err == nil {
		counted.Running, counted.Run, counted.Attention = true, run, session.AttentionWaiting
		info = counted
	}
	send(at.notifier, info)
}

func (at *attendant) tellEnd(ctx context.Context, args []string, exit session.Exit) {
	isLong := time.Since(at.began) >= longRun
	rings := at.terminal != nil && isLong && keyboardIdle(at.terminal) >= longRun
	var info session.Info
	switch {
	case at.notifier.HasProgram:
		info = at.w.Describe(ctx, at.s.Name())
	case rings:
		info = at.w.Peek(at.s.Name())
	default:
		return
	}
	// The session may have ended with its run, or a script that waited for the run may have committed it already.
	isGone := exit.Ended || errors.Is(info.Err, session.ErrNotFound)
	if isGone {
		info = at.before
		info.Name, info.Workspace, info.Command = at.s.Name(), at.w.Dir(), args
		info.Run = session.RunState{Began: at.began, Ended: time.Now(), Status: exit.Status}
		info.Running, info.Attention = false, info.Run.Attention(0)
	}
	if rings {
		ring(at.terminal, report.Headline(info))
	}
	cannotBeMarked := isGone || info.Err != nil
	if at.notifier.HasProgram && (cannotBeMarked || at.notifier.IsNews(info, true)) {
		select {
		case <-send(at.notifier, info):
		case <-time.After(notifyGrace):
		}
	}
}
