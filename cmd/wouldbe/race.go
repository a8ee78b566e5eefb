package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/session"
)

const maxAttempts = 1000

type raceOptions struct {
	attempts, jobs int
	check, backend string
	yes            bool
	policy         session.Policy
}

// An attempt is one runner in a race, and its row in the ranking.
type attempt struct {
	Number  int    `json:"attempt"`
	Session string `json:"session"`
	Passed  bool   `json:"passed"`
	// Status is the command's exit status.
	Status  int     `json:"status"`
	Result  string  `json:"result"`
	Changes int     `json:"changes"`
	Lines   int     `json:"lines"`
	Seconds float64 `json:"seconds"`
	Log     string  `json:"log"`

	s *session.Session
}

func newRace(a *app) *cobra.Command {
	var opts raceOptions
	cmd := &cobra.Command{
		Use:   "race -n N [--check SHELL] [flags] [--] COMMAND [ARG...]",
		Short: "Run several attempts side by side, and rank them",
		Long: `Run a command N times, each in a session of its own with WOULDBE_ATTEMPT set from 1. If the session named
with -s exists, they are forks of it. An attempt passes if the command and the check exit 0; those that
pass rank first, the smallest change on top. Every attempt is kept. The exit status is 1 if none passes.`,
		Example: `  wouldbe race -n 3 --check 'make test' -- claude -p 'fix the failing test'`,
		Args:    cobra.MinimumNArgs(1),
		PreRunE: refuseEmpty("check"),
		RunE: a.onWorkspace(func(ctx context.Context, w *session.Workspace, args []string) error {
			return a.race(ctx, w, opts, args)
		}),
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.IntVarP(&opts.attempts, "attempts", "n", 3, "the `NUMBER` of attempts")
	flags.IntVarP(&opts.jobs, "jobs", "j", max(runtime.NumCPU(), 4), "the `NUMBER` that run at once")
	flags.StringVar(&opts.check, "check", "", "a `SHELL` command that a good attempt passes; what it writes is no change")
	flags.BoolVarP(&opts.yes, "yes", "y", false, "commit the best attempt that passed")
	backendFlag(cmd, &opts.backend)
	policyFlags(cmd, &opts.policy)
	a.jsonFlag(cmd)
	return cmd
}

func (a *app) race(ctx context.Context, w *session.Workspace, opts raceOptions, args []string) error {
	if opts.attempts < 1 || opts.attempts > maxAttempts || opts.jobs < 1 {
		return hint.New(fmt.Sprintf("a race takes 1 to %d attempts, and at least 1 at once", maxAttempts), "see `wouldbe race --help`")
	}
	attempts, err := a.lineUp(ctx, w, opts)
	for _, at := range attempts {
		defer at.s.Close()
	}
	if err != nil {
		for _, at := range attempts {
			err = errors.Join(err, at.s.Drop(context.WithoutCancel(ctx)))
		}
		return err
	}
	var group errgroup.Group
	group.SetLimit(opts.jobs)
	for _, at := range attempts {
		group.Go(func() error { return a.runAttempt(ctx, target{w, at.s}, at, opts, args) })
	}
	if err := cmp.Or(group.Wait(), context.Cause(ctx)); err != nil {
		return err
	}
	rank := func(at *attempt) int { return map[bool]int{true: 0, false: 1}[at.Passed] }
	slices.SortStableFunc(attempts, func(a, b *attempt) int { return cmp.Or(rank(a)-rank(b), a.Lines-b.Lines, a.Changes-b.Changes) })
	best := attempts[0]
	var result *session.Result
	if opts.yes && best.Passed {
		result, err = best.s.Commit(ctx, session.CommitOptions{Unattended: true})
	}
	if err != nil && a.json {
		return err
	}
	if err := cmp.Or(a.printRanking(attempts, result), err); err != nil || best.Passed {
		return err
	}
	a.say("no attempt passed")
	return exitError{status: exitNo}
}

// lineUp makes the attempts' sessions, under the first stem that is free for them all.
func (a *app) lineUp(ctx context.Context, w *session.Workspace, opts raceOptions) (attempts []*attempt, err error) {
	taken, err := w.Names()
	if err != nil {
		return nil, err
	}
	var parent *session.Session
	if slices.Contains(taken, a.name()) {
		if parent, err = w.Session(a.name()); err != nil {
			return nil, err
		}
		defer parent.Close()
	}
	var names []string
	for round := 1; names == nil || slices.ContainsFunc(names, func(name string) bool { return slices.Contains(taken, name) }); round++ {
		stem := cmp.Or(a.name(), "race")
		if names = nil; round > 1 {
			stem += "." + strconv.Itoa(round)
		}
		for n := range opts.attempts {
			names = append(names, fmt.Sprintf("%s-%d", stem, n+1))
		}
	}
	for i, name := range names {
		var s *session.Session
		if parent != nil {
			s, err = parent.Fork(ctx, name, "")
		} else {
			s, err = w.Create(ctx, session.CreateOptions{Name: name, Backend: cmp.Or(opts.backend, os.Getenv("WOULDBE_BACKEND"))})
		}
		if err != nil {
			return attempts, err
		}
		attempts = append(attempts, &attempt{Number: i + 1, Session: name, Log: s.LogFile(), s: s})
	}
	return attempts, nil
}

func (a *app) runAttempt(ctx context.Context, t target, at *attempt, opts raceOptions, args []string) error {
	if ctx.Err() != nil {
		return nil
	}
	log, err := os.OpenFile(at.Log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	a.say("%s: started; its output goes to %s", at.Session, at.Log)
	began := time.Now()
	cmd := a.command(t, args)
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(e string) bool { return strings.HasPrefix(e, "WOULDBE_ATTEMPT=") }), "WOULDBE_ATTEMPT="+strconv.Itoa(at.Number))
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.Policy = nil, log, log, opts.policy
	exit, err := at.s.Run(ctx, cmd)
	at.Status, at.Seconds, at.Result = exit.Status, time.Since(began).Seconds(), "passed"
	if err == nil && exit.Status != 0 {
		at.Result = fmt.Sprintf("exited %d", exit.Status)
	} else if err == nil && opts.check != "" {
		a.say("%s: checking", at.Session)
		if err = at.s.Try(ctx, session.Command{Args: []string{"sh", "-c", opts.check}, Env: cmd.Env, Stdout: log, Stderr: log}); errors.Is(err, session.ErrCheckFailed) {
			at.Result, err = "check failed", nil
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", at.Session, err)
	}
	at.Passed = at.Result == "passed"
	a.say("%s: %s", at.Session, at.Result)
	return at.measure(ctx)
}

// measure sizes the attempt's change, leaving out noise and what lies outside the workspace.
func (at *attempt) measure(ctx context.Context) error {
	r, err := at.s.Review(ctx)
	if err != nil {
		return err
	}
	for _, c := range r.Changes {
		if c.Fold != "" || filepath.IsAbs(c.Path) || c.IsRepository() {
			continue
		}
		added, deleted, _, err := lineCounts(c)
		if err != nil {
			return err
		}
		at.Changes, at.Lines = at.Changes+1, at.Lines+added+deleted
	}
	return nil
}

func (a *app) printRanking(attempts []*attempt, committed *session.Result) error {
	if a.json {
		j := struct {
			versioned
			Attempts  []*attempt `json:"attempts"`
			Committed string     `json:"committed,omitempty"`
			ID        int        `json:"id,omitempty"`
		}{Attempts: attempts}
		if committed != nil {
			j.Committed, j.ID = committed.Session, committed.ID
		}
		return a.printJSON(j)
	}
	var rows [][]string
	for i, at := range attempts {
		rows = append(rows, []string{strconv.Itoa(i + 1), at.Session, at.Result, text.Count(at.Changes, "file") + ", " + text.Count(at.Lines, "line"), fmt.Sprintf("%.1fs", at.Seconds)})
	}
	if err := printTable(a.stdout, "RANK SESSION RESULT CHANGE TIME", rows); err != nil || committed == nil {
		return err
	}
	return a.report("committed", committed, false)
}
