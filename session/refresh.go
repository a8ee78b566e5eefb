package session

import (
	"context"

	"github.com/wouldbe-cli/wouldbe/internal/feedback"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
)

// Refreshed says what Refresh did.
type Refreshed struct {
	// Paths counts those at which the session has taken in the user's version.
	Paths int
	// Conflicts were left alone.
	Conflicts []Conflict
	// Rebased counts the session's commits that have been replayed on the user's.
	Rebased int
	// Diverged says why the session's commits and the user's stay apart, or is "".
	Diverged string
	// Notes say what the rebase has left out, or how to resolve a clash.
	Notes []string
}

// Refresh brings the user's later edits into the session, running or not: into files that the
// session has changed too, and into a frozen snapshot. It also replays the session's commits on the
// user's, if that is clean.
func (s *Session) Refresh(ctx context.Context) (r Refreshed, err error) {
	h, err := s.lockAndPause(ctx)
	if err != nil {
		return r, err
	}
	defer h.Unlock()
	done, err := refreshAndTell(ctx, h)
	r = Refreshed{Paths: done.Paths, Conflicts: publicConflicts(done.Conflicts), Rebased: done.Rebased, Diverged: done.Diverged, Notes: done.Notes}
	return r, err
}

// refreshAndTell refreshes a paused session, and leaves word of that for its agent.
func refreshAndTell(ctx context.Context, h *head.Head) (plan.Refreshed, error) {
	done, err := plan.Refresh(ctx, h)
	if err == nil {
		feedback.Refreshed(h, done.Rewritten, done.Rebased)
	}
	return done, err
}
