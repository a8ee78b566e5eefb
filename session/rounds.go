package session

import (
	"context"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
)

// MarkReviewed notes that a person has seen a review of the session. What was written after that review was made
// still counts as new.
func MarkReviewed(ctx context.Context, s *Session, seen *Review) error {
	h, err := s.lockAndPause(ctx)
	if err != nil {
		return err
	}
	defer h.Unlock()
	return head.MarkReviewed(ctx, h, seen.survey.Touched, seen.made)
}

// LastReviewed returns the state that MarkReviewed last noted or, if that checkpoint has been thinned, the one before.
// The error is ErrNotFound if the session has not been reviewed.
func LastReviewed(ctx context.Context, s *Session) (Moment, error) {
	meta, err := s.handle.ReadMeta()
	if err != nil {
		return Moment{}, err
	} else if meta.Reviewed.IsZero() {
		return Moment{}, hint.OfKind(ErrNotFound, s.Name()+" has not been reviewed before", "all of its changes are new")
	}
	checkpoints, err := s.Checkpoints(ctx)
	for _, cp := range slices.Backward(checkpoints) {
		if !cp.Time.After(meta.Reviewed) {
			return Moment{s, cp.Name}, nil
		}
	}
	return Moment{s, Start}, err
}

// TurnOf returns the states before and after the turn that made a checkpoint. For "" it returns the latest turn, which
// may be in progress. Where an agent has no hooks, each run is one turn.
func TurnOf(ctx context.Context, s *Session, checkpoint string) (from, to Moment, err error) {
	checkpoints, err := s.Checkpoints(ctx)
	if err != nil {
		return from, to, err
	}
	h, err := s.lock(ctx)
	if err != nil {
		return from, to, err
	}
	present := Checkpoint{Turn: head.UnsavedTurn(h).Began, Prompt: head.UnsavedTurn(h).Prompt}
	h.Unlock()
	checkpoints = append(checkpoints, present)
	at := latestTurn(checkpoints)
	if checkpoint != "" {
		at = slices.IndexFunc(checkpoints, func(cp Checkpoint) bool { return cp.Name == checkpoint })
	}
	if at < 0 {
		return from, to, hint.OfKind(ErrNotFound, s.Name()+" has no such turn", "`wouldbe checkpoints` lists what it has saved")
	}
	inTurn := func(i int) bool {
		return !checkpoints[i].Turn.IsZero() && checkpoints[i].Turn.Equal(checkpoints[at].Turn)
	}
	first, last := at, at
	for first > 0 && inTurn(first-1) {
		first--
	}
	for last+1 < len(checkpoints) && inTurn(last+1) {
		last++
	}
	return Moment{s, checkpoints[max(first-1, 0)].Name}, Moment{s, checkpoints[last].Name}, nil
}

// latestTurn returns the index of the last checkpoint that a prompt made, or else the last that a run made, or -1.
func latestTurn(checkpoints []Checkpoint) int {
	ofRun := -1
	for i, cp := range slices.Backward(checkpoints) {
		if cp.Prompt != "" {
			return i
		} else if ofRun < 0 && !cp.Turn.IsZero() {
			ofRun = i
		}
	}
	return ofRun
}
