package main

import (
	"context"

	"github.com/wouldbe-cli/wouldbe/session"
	"github.com/wouldbe-cli/wouldbe/tui"
)

var _ tui.Bisector = (*reviewSession)(nil)

func (r *reviewSession) Bisect(ctx context.Context, picks []tui.Pick, command string, report func(string)) (found tui.Bisection, err error) {
	opts := session.BisectOptions{Check: session.Command{Args: []string{"sh", "-c", command}}, Jobs: bisectJobs, Notify: report}
	if picks != nil {
		opts.Picks = sessionPicks(picks)
	}
	result, err := r.s.Bisect(ctx, opts)
	if err != nil {
		return found, err
	}
	for _, c := range result.Culprits {
		found.Culprits = append(found.Culprits, tui.Culprit{Path: c.Path, IsHunk: c.Hunk > 0, OldStart: c.OldStart, OldLines: c.OldLines})
	}
	switch {
	case result.Outcome == session.BisectPasses:
		found.Remark = "The check passed this time, so there is nothing to find."
	case result.Outcome == session.BisectFailsAlready:
		found.Remark = "The check fails without any of the session's changes too."
	case result.Checkpoint.Name != "":
		found.Remark = "It first fails at checkpoint " + result.Checkpoint.Name + "."
	}
	return found, nil
}
