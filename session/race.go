package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
)

const maxRaceAttempts = 1000

// RaceOptions describe a race: several attempts at one command, each in a session of its own.
type RaceOptions struct {
	// Attempts is from 1 to 1,000. Jobs is how many attempts run at once, and is at least 1.
	Attempts, Jobs int
	// Name starts the names of the attempts' sessions, as in NAME-1. If it is empty, they start with
	// "race". If a session has this name, the attempts are forks of that session.
	Name string
	// Backend is as in CreateOptions. A fork keeps the back end of its original.
	Backend string
	// Command is what each attempt runs, with WOULDBE_ATTEMPT set to the attempt's number. Where its
	// Stdout or Stderr is nil, that output goes to the attempt's Log.
	Command Command
	// Check, if it has Args, runs after a Command that exits 0, on a throwaway fork of the attempt. It
	// has WOULDBE_ATTEMPT and the Log in the same way. If its Env is nil, it gets that of Command.
	Check Command
	// CommitBest commits the best attempt if that one passed, with CommitOptions.Unattended.
	CommitBest bool
	// Prepare may replace fields of an attempt's copy of Command just before it runs. Of the attempt,
	// only Number, Session and Log are set by then. Prepare may be nil, and is called from any goroutine.
	Prepare func(attempt Attempt, cmd *Command)
	// Notify is told, a line at a time, when an attempt starts, is checked and ends. It may be nil, and
	// is called from any goroutine.
	Notify func(message string)
}

// An Attempt is one run of a race's command.
type Attempt struct {
	// Number counts from 1.
	Number int
	// Session is the name of the attempt's session, and Log is that session's LogFile.
	Session, Log string
	// Passed means that the command exited 0, and so did the check if there is one.
	Passed bool
	// Status is the command's exit status, and Duration is how long the command ran.
	Status   int
	Duration time.Duration
	// Changes counts the changed files, and Lines the lines added and deleted in them. Both leave out
	// repositories, changes that have a Fold, and changes outside the workspace.
	Changes, Lines int
}

// Outcome says for people how a finished attempt ended: "passed", "exited N" or "check failed".
func (a Attempt) Outcome() string {
	switch {
	case a.Passed:
		return "passed"
	case a.Status != 0:
		return fmt.Sprintf("exited %d", a.Status)
	}
	return "check failed"
}

// A RaceResult says how a race ended.
type RaceResult struct {
	// Attempts are ranked, the best first. Those that passed come before those that did not, and within
	// each group a smaller change comes before a larger one.
	Attempts []Attempt
	// Committed is the commit of the best attempt, or nil if there was none.
	Committed *Result
}

// Race runs the attempts and ranks them. It keeps their sessions, apart from one that a commit ends.
// An attempt that does not pass is no error.
//
// If the attempts were ranked but the commit of the best one failed, Race returns both the result and
// the commit's error. With any other error the result is nil.
func (w *Workspace) Race(ctx context.Context, opts RaceOptions) (*RaceResult, error) {
	if opts.Attempts < 1 || opts.Attempts > maxRaceAttempts || opts.Jobs < 1 {
		return nil, hint.New(fmt.Sprintf("a race takes 1 to %d attempts, and at least 1 at once", maxRaceAttempts), "see `wouldbe race --help`")
	}
	if len(opts.Command.Args) == 0 {
		return nil, hint.New("there is no command to race", "set the Args of RaceOptions.Command")
	}
	attempts, err := createAttempts(ctx, w, opts)
	for _, a := range attempts {
		defer a.session.Close()
	}
	if err != nil {
		for _, a := range attempts {
			err = errors.Join(err, a.session.Drop(context.WithoutCancel(ctx)))
		}
		return nil, err
	}

	var group errgroup.Group
	group.SetLimit(opts.Jobs)
	for _, a := range attempts {
		group.Go(func() error { return a.run(ctx, opts) })
	}
	if err := cmp.Or(group.Wait(), context.Cause(ctx)); err != nil {
		return nil, err
	}

	slices.SortStableFunc(attempts, compareAttempts)
	result := &RaceResult{}
	for _, a := range attempts {
		result.Attempts = append(result.Attempts, a.Attempt)
	}
	if best := attempts[0]; opts.CommitBest && best.Passed {
		result.Committed, err = best.session.Commit(ctx, CommitOptions{Unattended: true})
	}
	return result, err
}

// An openAttempt is an attempt together with its open session.
type openAttempt struct {
	Attempt
	session *Session
}

// compareAttempts orders the better attempt first.
func compareAttempts(a, b *openAttempt) int {
	switch {
	case a.Passed && !b.Passed:
		return -1
	case b.Passed && !a.Passed:
		return 1
	}
	return cmp.Or(a.Lines-b.Lines, a.Changes-b.Changes)
}

// createAttempts makes a session for each attempt. With an error, it returns those made so far.
func createAttempts(ctx context.Context, w *Workspace, opts RaceOptions) (attempts []*openAttempt, err error) {
	taken, err := w.Names()
	if err != nil {
		return nil, err
	}
	create := func(name string) (*Session, error) {
		return w.Create(ctx, CreateOptions{Name: name, Backend: opts.Backend})
	}
	if slices.Contains(taken, opts.Name) {
		original, err := w.Session(opts.Name)
		if err != nil {
			return nil, err
		}
		defer original.Close()
		create = func(name string) (*Session, error) { return original.Fork(ctx, name, "") }
	}
	for i, name := range freeAttemptNames(cmp.Or(opts.Name, "race"), opts.Attempts, taken) {
		s, err := create(name)
		if err != nil {
			return attempts, err
		}
		attempts = append(attempts, &openAttempt{Attempt{Number: i + 1, Session: name, Log: s.LogFile()}, s})
	}
	return attempts, nil
}

// freeAttemptNames returns STEM-1 to STEM-count. If any of those names is taken, it tries STEM.2-1 to
// STEM.2-count, and so on.
func freeAttemptNames(stem string, count int, taken []string) []string {
	isTaken := func(name string) bool { return slices.Contains(taken, name) }
	names, prefix := make([]string, count), stem
	for next := 2; ; next++ {
		for i := range names {
			names[i] = fmt.Sprintf("%s-%d", prefix, i+1)
		}
		if !slices.ContainsFunc(names, isTaken) {
			return names
		}
		prefix = fmt.Sprintf("%s.%d", stem, next)
	}
}

// run runs the command and the check, and fills in the rest of the Attempt.
func (a *openAttempt) run(ctx context.Context, opts RaceOptions) error {
	if ctx.Err() != nil {
		return nil // Race reports the cancellation.
	}
	notify := func(message string) {
		if opts.Notify != nil {
			opts.Notify(a.Session + ": " + message)
		}
	}
	log, err := os.OpenFile(a.Log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()

	cmd := opts.Command
	cmd.Args = slices.Clone(cmd.Args)
	if opts.Prepare != nil {
		opts.Prepare(a.Attempt, &cmd)
	}
	cmd = a.withNumberAndLog(cmd, log)
	notify("started; its output goes to " + a.Log)
	began := time.Now()
	exit, err := a.session.Run(ctx, cmd)
	if err != nil {
		return fmt.Errorf("%s: %w", a.Session, err)
	}
	a.Status, a.Duration, a.Passed = exit.Status, time.Since(began), exit.Status == 0

	if check := opts.Check; a.Passed && len(check.Args) > 0 {
		notify("checking")
		if check.Env == nil {
			check.Env = cmd.Env
		}
		err := a.session.Try(ctx, a.withNumberAndLog(check, log))
		if err != nil && !errors.Is(err, ErrCheckFailed) {
			return fmt.Errorf("%s: %w", a.Session, err)
		}
		a.Passed = err == nil
	}
	notify(a.Outcome())
	return a.measure(ctx)
}

// withNumberAndLog returns cmd with WOULDBE_ATTEMPT set, and with log in place of nil output streams.
func (a *openAttempt) withNumberAndLog(cmd Command, log *os.File) Command {
	const variable = "WOULDBE_ATTEMPT="
	env := slices.Clone(cmd.Env)
	if env == nil {
		env = os.Environ()
	}
	env = slices.DeleteFunc(env, func(entry string) bool { return strings.HasPrefix(entry, variable) })
	cmd.Env = slices.Concat(env, []string{variable + strconv.Itoa(a.Number)})
	cmd.Stdout, cmd.Stderr = cmp.Or(cmd.Stdout, log), cmp.Or(cmd.Stderr, log)
	return cmd
}

// measure sets Changes and Lines.
func (a *openAttempt) measure(ctx context.Context) error {
	review, err := a.session.Review(ctx)
	if err != nil {
		return err
	}
	for _, c := range review.Changes {
		isNoise, isOutside := c.Fold != "", filepath.IsAbs(c.Path)
		if isNoise || isOutside || c.IsRepository() {
			continue
		}
		added, deleted, _, err := c.LineCounts()
		if err != nil {
			return err
		}
		a.Changes++
		a.Lines += added + deleted
	}
	return nil
}
