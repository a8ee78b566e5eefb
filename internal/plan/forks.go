package plan

import (
	"context"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/revert"
)

// surveyPastForks surveys the head's pairs, with the edits that the session shares with a fork in their bases, where
// those have landed.
func surveyPastForks(ctx context.Context, h *head.Head, pairs []base.Pair) (*Survey, error) {
	if err := h.RecordForkedEdits(ctx); err != nil {
		return nil, err
	}
	landed, err := head.MoveBasesPastForks(h, pairs)
	if err == nil && len(landed.Missing) > 0 {
		pairs, err = withParents(slices.SortedFunc(slices.Values(slices.Concat(pairs, landed.Missing)), head.ComparePairs))
	}
	if err != nil {
		return nil, err
	}
	survey, err := surveyPairs(ctx, h, pairs, h.View(), head.Now)
	if err == nil {
		survey.forks = landed
	}
	return survey, err
}

// SurveyApart is SurveyHead for changes that leave the workspace, and so cannot count on what a fork has landed here.
func SurveyApart(ctx context.Context, h *head.Head) (*Survey, error) {
	survey, err := SurveyHead(ctx, h)
	if err != nil || len(survey.forks.Moved) == 0 {
		return survey, err
	}
	touched, pairs, err := h.Pairs(ctx)
	if err != nil {
		return nil, err
	}
	if survey, err = surveyPairs(ctx, h, pairs, h.View(), head.Now); err == nil {
		survey.Touched = touched
	}
	return survey, err
}

// ForkFlag returns the take-back flag for a change that puts back what the user has removed since a fork landed it, or "".
func (survey *Survey) ForkFlag(c *change.Change) string {
	landed, isTakenBack := survey.forks.TakenBack[c.Path]
	if !isTakenBack {
		return ""
	}
	before, okBefore := contentOf(landed)
	live, okLive := contentOf(*c.Live)
	after, okAfter := contentOf(*c.Result)
	if readable := okBefore && okLive && okAfter; readable && revert.Any(before, live, after) {
		return flagTakesBack
	}
	return ""
}
