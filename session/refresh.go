package session

import (
	"context"

	"github.com/wouldbe-cli/wouldbe/internal/plan"
)

// Refreshed says what Refresh did.
type Refreshed struct {
	// Paths counts those at which the session has taken in the user's version.
	Paths int
	// Conflicts were left alone.
	Conflicts []Conflict
}

// Refresh brings the user's later edits into the session, running or not: into files that the
// session has changed too, and into a frozen snapshot.
func (s *Session) Refresh(ctx context.Context) (r Refreshed, err error) {
	h, err := s.lockAndPause(ctx)
	if err != nil {
		return r, err
	}
	defer h.Unlock()
	done, err := plan.Refresh(ctx, h)
	return Refreshed{Paths: done.Paths, Conflicts: publicConflicts(done.Conflicts)}, err
}
