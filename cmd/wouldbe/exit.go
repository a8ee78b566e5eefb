package main

import (
	"errors"
	"fmt"
	"strconv"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/session"
)

// The exit statuses, apart from a command's own.
const (
	exitNo       = 1
	exitFailure  = 2
	exitConflict = 3
	exitRun      = 125
	exitPipe     = 128 + int(syscall.SIGPIPE)
)

// An exitError sets the exit status. If it wraps no error, nothing is said.
type exitError struct {
	status int
	err    error
}

func (e exitError) Error() string {
	if e.err == nil {
		return "exit status " + strconv.Itoa(e.status)
	}
	return e.err.Error()
}

func (e exitError) Unwrap() error { return e.err }

// runsCommand marks the verbs that exit with their command's status, and so with 125 for our own failures.
const runsCommand = "runs a command"

type errorJSON struct {
	Code      string         `json:"code"`
	Message   string         `json:"message"`
	Hint      string         `json:"hint,omitempty"`
	Conflicts []conflictJSON `json:"conflicts,omitempty"`
}

// exit reports an error, and is the one place that maps errors to exit statuses.
func (a *app) exit(cmd *cobra.Command, err error) int {
	if err == nil {
		return 0
	}
	status, report := exitFailure, errorJSON{Code: "failed", Message: err.Error(), Hint: session.Hint(err)}
	conflict, isConflict := errors.AsType[*session.ConflictError](err)
	switch {
	case errors.Is(err, syscall.EPIPE):
		return exitPipe
	case isConflict:
		status, report.Code, report.Conflicts = exitConflict, "conflict", conflictsJSON(conflict.Conflicts)
	case errors.Is(err, session.ErrStale):
		status, report.Code = exitConflict, "stale"
	case errors.Is(err, session.ErrCheckFailed):
		status, report.Code = exitNo, "check_failed"
	case errors.Is(err, session.ErrNotFound):
		report.Code = "not_found"
	case errors.Is(err, session.ErrExists):
		report.Code = "exists"
	case errors.Is(err, session.ErrUnsynced):
		report.Code = "unsynced"
	case errors.Is(err, session.ErrDamaged):
		report.Code = "damaged"
	}
	if cmd.Annotations[runsCommand] != "" {
		status = exitRun
	}
	if exit, ok := errors.AsType[exitError](err); ok {
		if status = exit.status; exit.err == nil {
			return status
		}
	}
	a.complain(err)
	if a.json {
		_ = a.printJSON(struct {
			versioned
			Error errorJSON `json:"error"`
		}{Error: report}) // the status says it too
	}
	return status
}

func (a *app) complain(err error) {
	a.say("%v", err)
	if next := session.Hint(err); next != "" {
		fmt.Fprintln(a.stderr, "hint: "+text.EscapeLines(next))
	}
}
