package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/wouldbe-cli/wouldbe/session"
	"github.com/wouldbe-cli/wouldbe/tui"
)

var _ tui.HistoryReader = (*reviewSession)(nil)

// readerBetween returns a Reader of the changes that lead from one moment to another.
func readerBetween(from, to session.Moment) tui.Reader {
	return &reviewReader{review: func(ctx context.Context) (*session.Review, error) { return session.Compare(ctx, from, to) }}
}

func (r *reviewSession) Origins(ctx context.Context, shown tui.Change) ([]tui.Origin, error) {
	c, err := r.current(shown)
	if err != nil {
		return nil, err
	}
	found, err := r.blame.Origins(ctx, c)
	origins := make([]tui.Origin, len(found))
	for i, o := range found {
		cp := o.Checkpoint
		origins[i] = tui.Origin{Checkpoint: cp.Name, Label: cmp.Or(cp.Prompt, cp.Label), Added: o.Added, Deleted: o.Deleted}
	}
	return origins, err
}

func (r *reviewSession) Turn(ctx context.Context, checkpoint string) (tui.Reader, error) {
	from, to, err := session.TurnOf(ctx, r.s, checkpoint)
	return readerBetween(from, to), err
}

func (r *reviewSession) SinceReview(ctx context.Context) (tui.Reader, error) {
	from, err := session.LastReviewed(ctx, r.s)
	return readerBetween(from, session.Moment{Session: r.s}), err
}

func (r *reviewSession) MarkReviewed(ctx context.Context) error {
	if err := session.MarkReviewed(ctx, r.s, r.last.Load()); !errors.Is(err, session.ErrNotFound) {
		return err
	}
	return nil // The session has been ended elsewhere.
}
