package head

import (
	"context"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/checkpoint"
)

// BeginTurn stores that what the running command writes from now on answers a prompt. An empty prompt begins the
// time between two turns.
func BeginTurn(h *Head, prompt string) error {
	h.meta.Turn = checkpoint.Turn{Began: time.Now(), Prompt: prompt}
	return h.saveMeta()
}

// UnsavedTurn returns the turn that made what has changed since the last checkpoint. It is zero if no command did.
func UnsavedTurn(h *Head) checkpoint.Turn {
	if h.Running || h.meta.Due != nil {
		return h.meta.Turn
	}
	return checkpoint.Turn{}
}

// MarkReviewed notes that the user has seen the session as it is now, and makes sure that a checkpoint holds that state.
// One that is due will do, so that closing a review copies nothing.
func MarkReviewed(ctx context.Context, h *Head) error {
	if h.Running || h.meta.Due == nil {
		if _, err := h.StoreCheckpoint(ctx, checkpoint.Checkpoint{Time: time.Now(), Label: "when you last reviewed it", Automatic: true}); err != nil {
			return err
		}
	}
	h.meta.Reviewed = time.Now()
	return h.SaveMetaDurably()
}
