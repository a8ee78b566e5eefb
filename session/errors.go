package session

import (
	"errors"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
	"github.com/wouldbe-cli/wouldbe/internal/state"
	"github.com/wouldbe-cli/wouldbe/internal/store"
)

// Errors that callers can test for with errors.Is.
var (
	// ErrNotFound means that there is no such session, checkpoint or log entry.
	ErrNotFound = state.ErrNotFound
	// ErrExists means that a name is taken.
	ErrExists = state.ErrExists
	// ErrStale means that the changes are no longer those that were reviewed. Nothing was changed.
	ErrStale = errors.New("the changes are not those that were reviewed")
	// ErrCheckFailed means that a commit's check command failed. Nothing was changed.
	ErrCheckFailed = errors.New("the check failed")
	// ErrUnsynced means that the machine went down before the session's files were known to be on
	// disk. CommitOptions.AcceptUnsynced overrides it.
	ErrUnsynced = errors.New("the machine restarted before this session was synced to disk, so its files may be incomplete")
	// ErrDamaged means that a state file is not as it was written.
	ErrDamaged = store.ErrDamaged
)

// Hint returns the next step that an error of this package suggests, or "".
func Hint(err error) string {
	if next := hint.Of(err); next != "" || !errors.Is(err, ErrDamaged) {
		return next
	}
	return "no real file was touched; `wouldbe discard -s NAME` removes a damaged session"
}

// A Conflict is a path at which the user's work and the session's cannot both be kept.
type Conflict struct {
	Path   string
	Reason string
}

// A ConflictError stops a commit or an undo. Nothing was changed.
type ConflictError struct {
	Conflicts []Conflict
}

func (e *ConflictError) Error() string {
	var inner plan.ConflictError
	for _, c := range e.Conflicts {
		inner.Conflicts = append(inner.Conflicts, plan.Conflict(c))
	}
	return inner.Error()
}

func publicConflicts(conflicts []plan.Conflict) (public []Conflict) {
	for _, c := range conflicts {
		public = append(public, Conflict(c))
	}
	return public
}

// publicError lets a caller find a *ConflictError in an error that is about conflicts. The message and
// the hint stay the same.
func publicError(err error) error {
	inner, ok := errors.AsType[*plan.ConflictError](err)
	if !ok {
		return err
	}
	public := &ConflictError{publicConflicts(inner.Conflicts)}
	if next := hint.Of(err); next != "" {
		return hint.With(public, next)
	}
	return public
}
