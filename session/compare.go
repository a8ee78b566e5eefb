package session

import (
	"context"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/oplog"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
)

// A Moment is a state of a session: a checkpoint or, if that is empty, the head.
type Moment struct {
	Session    *Session
	Checkpoint string
}

func (m Moment) pairs(ctx context.Context) ([]base.Pair, error) {
	h, err := m.Session.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer h.Unlock()
	return plan.PairsAt(ctx, h, m.Checkpoint, oplog.CommittedEdits)
}

// Compare returns the changes that lead from one moment to another, of one session or of two in one
// workspace. They are for reading, and leave out the internals of repositories.
func Compare(ctx context.Context, from, to Moment) (*Review, error) {
	before, err := from.pairs(ctx)
	if err != nil {
		return nil, err
	}
	after, err := to.pairs(ctx)
	if err != nil {
		return nil, err
	}
	h, err := to.Session.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer h.Unlock()
	survey, err := plan.SurveyBetween(h, before, after)
	if err != nil {
		return nil, err
	}
	return buildReview(h, survey), nil
}
