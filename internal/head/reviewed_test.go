package head_test

import (
	"testing"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
	"github.com/wouldbe-cli/wouldbe/internal/sessiontest"
	"github.com/wouldbe-cli/wouldbe/snapshot"
)

func TestWhatIsWrittenAfterAListingIsNotReviewed(t *testing.T) {
	f := sessiontest.New(t, nil)
	f.Run("echo seen >a")
	var seen [][]snapshot.Touch
	f.Locked(func(_ *head.Head, survey *plan.Survey) { seen = survey.Touched })
	listed := time.Now()
	f.Run("echo unseen >b")
	f.Locked(func(h *head.Head, _ *plan.Survey) {
		f.Must(head.MarkReviewed(t.Context(), h, seen, listed))
		if m := h.Meta(); !m.Reviewed.Before(m.Due.Time) {
			t.Errorf("the review at %v covers the run that ended at %v", m.Reviewed, m.Due.Time)
		}
	})
}
