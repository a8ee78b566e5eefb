package head

import (
	"context"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/checkpoint"
	"github.com/wouldbe-cli/wouldbe/snapshot"
)

// MarkReviewed notes that the user has seen what the session had touched when it was listed. If nothing has been
// written since, it makes sure that a checkpoint holds that state. One that is due will do, so that closing a review
// copies nothing. Otherwise the last checkpoint before the listing stands for what was seen.
func MarkReviewed(ctx context.Context, h *Head, seen [][]snapshot.Touch, listed time.Time) error {
	now, err := RecordOutline(ctx, h, EveryArea)
	if err != nil {
		return err
	}
	h.meta.Reviewed = listed
	if hasUnseenWrites := now.Activity().ctime > (&Outline{Touched: seen}).Activity().ctime; hasUnseenWrites {
		return h.SaveMetaDurably()
	}
	if h.Running || h.meta.Due == nil {
		if _, err := h.StoreCheckpoint(ctx, checkpoint.Checkpoint{Time: time.Now(), Label: "when you last reviewed it", Automatic: true}); err != nil {
			return err
		}
	}
	h.meta.Reviewed = time.Now()
	return h.SaveMetaDurably()
}
