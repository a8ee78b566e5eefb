package report

import (
	"errors"

	"github.com/wouldbe-cli/wouldbe/session"
)

type errorJSON struct {
	Code      string         `json:"code"`
	Message   string         `json:"message"`
	Hint      string         `json:"hint,omitempty"`
	Conflicts []conflictJSON `json:"conflicts,omitempty"`
}

// Error is the object of any verb that fails.
func Error(err error) Object {
	j := errorJSON{Code: "failed", Message: err.Error(), Hint: session.Hint(err)}
	conflict, isConflict := errors.AsType[*session.ConflictError](err)
	switch {
	case isConflict:
		j.Code, j.Conflicts = "conflict", convertAll(conflict.Conflicts, conflictOf)
	case errors.Is(err, session.ErrStale):
		j.Code = "stale"
	case errors.Is(err, session.ErrCheckFailed):
		j.Code = "check_failed"
	case errors.Is(err, session.ErrNotFound):
		j.Code = "not_found"
	case errors.Is(err, session.ErrExists):
		j.Code = "exists"
	case errors.Is(err, session.ErrUnsynced):
		j.Code = "unsynced"
	case errors.Is(err, session.ErrDamaged):
		j.Code = "damaged"
	}
	return struct {
		versioned
		Error errorJSON `json:"error"`
	}{Error: j}
}
