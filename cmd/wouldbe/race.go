package main

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/internal/report"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/session"
)

type raceOptions struct {
	session.RaceOptions
	check string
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
	flags.IntVarP(&opts.Attempts, "attempts", "n", 3, "the `NUMBER` of attempts")
	flags.IntVarP(&opts.Jobs, "jobs", "j", max(runtime.NumCPU(), 4), "the `NUMBER` that run at once")
	flags.StringVar(&opts.check, "check", "", "a `SHELL` command that a good attempt passes; what it writes is no change")
	flags.BoolVarP(&opts.CommitBest, "yes", "y", false, "commit the best attempt that passed")
	backendFlag(cmd, &opts.Backend)
	policyFlags(cmd, &opts.Command.Policy)
	a.jsonFlag(cmd)
	return cmd
}

func (a *app) race(ctx context.Context, w *session.Workspace, opts raceOptions, args []string) error {
	opts.Name, opts.Backend, opts.Command.Args = a.requestedName(), backendOrDefault(opts.Backend), args
	if opts.check != "" {
		opts.Check.Args = []string{"sh", "-c", opts.check}
	}
	opts.Prepare = func(attempt session.Attempt, cmd *session.Command) {
		cmd.Inside = insideServer{w, attempt.Session}.serve
	}
	opts.Notify = func(message string) { a.say("%s", message) }
	result, err := w.Race(ctx, opts.RaceOptions)
	// A person still gets the ranking if only the commit failed. With --json, the one object is the error.
	if err != nil && (result == nil || a.json) {
		return err
	}
	if err := cmp.Or(a.printRanking(result), err); err != nil {
		return err
	}
	if !result.Attempts[0].Passed {
		a.say("no attempt passed")
		return exitError{status: exitNo}
	}
	return nil
}

func (con *console) printRanking(result *session.RaceResult) error {
	if con.json {
		return con.printJSON(report.Race(result))
	}
	var rows [][]string
	for i, attempt := range result.Attempts {
		size := text.Count(attempt.Changes, "file") + ", " + text.Count(attempt.Lines, "line")
		rows = append(rows, []string{strconv.Itoa(i + 1), attempt.Session, attempt.Outcome(), size, fmt.Sprintf("%.1fs", attempt.Duration.Seconds())})
	}
	if err := printTable(con.stdout, "RANK SESSION RESULT CHANGE TIME", rows); err != nil || result.Committed == nil {
		return err
	}
	return con.printDone("committed", result.Committed, false)
}
