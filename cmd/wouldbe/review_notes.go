package main

import (
	"context"

	"github.com/wouldbe-cli/wouldbe/session"
	"github.com/wouldbe-cli/wouldbe/tui"
)

var _ tui.NoteKeeper = (*reviewSession)(nil)

func (r *reviewSession) Notes(ctx context.Context) ([]tui.Note, error) {
	kept, err := session.FeedbackOf(r.s).Notes(ctx)
	notes := make([]tui.Note, len(kept))
	for i, n := range kept {
		notes[i] = tui.Note(n)
	}
	return notes, err
}

func (r *reviewSession) AddNote(ctx context.Context, n tui.Note) (string, error) {
	return session.FeedbackOf(r.s).AddNote(ctx, session.Note(n))
}

func (r *reviewSession) RewordNote(ctx context.Context, id, text string) error {
	return session.FeedbackOf(r.s).RewordNote(ctx, id, text)
}

func (r *reviewSession) Rejections(ctx context.Context) (rejections []string, err error) {
	pending, err := session.FeedbackOf(r.s).Pending(ctx)
	for _, item := range pending.Items {
		if item.Kind == session.FeedbackRejection {
			rejections = append(rejections, item.String())
		}
	}
	return rejections, err
}
