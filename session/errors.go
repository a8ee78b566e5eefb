package session

import (
	"errors"
	"fmt"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// Errors that callers can test for with errors.Is.
var (
	// ErrNotFound means that there is no such session, checkpoint or log entry.
	ErrNotFound = errors.New("not found")
	// ErrExists means that a name is taken.
	ErrExists = errors.New("already exists")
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
	lines := make([]string, len(e.Conflicts))
	for i, c := range e.Conflicts {
		lines[i] = text.Quote(c.Path) + ": " + text.Escape(c.Reason)
	}
	if len(lines) == 1 {
		return lines[0] + "; nothing was changed"
	}
	if len(lines) > 20 {
		lines = append(lines[:20], fmt.Sprintf("and %d more", len(lines)-20))
	}
	return text.Count(len(e.Conflicts), "conflict") + "; nothing was changed\n  " + strings.Join(lines, "\n  ")
}

// kinded is an error that is one of the sentinels, in its own words.
type kinded struct {
	message string
	kind    error
}

func (e kinded) Error() string { return e.message }
func (e kinded) Unwrap() error { return e.kind }

func failure(kind error, message, next string) error { return hint.With(kinded{message, kind}, next) }
