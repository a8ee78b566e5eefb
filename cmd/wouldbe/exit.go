package main

import (
	"errors"
	"fmt"
	"strconv"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/internal/report"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/session"
)

// These are wouldbe's own exit statuses.
const (
	// exitNo is a negative answer and no failure: files differ, or a check or a race did not pass.
	exitNo       = 1
	exitFailure  = 2
	exitConflict = 3
	// exitRun is a failure of wouldbe itself in a verb that is marked runsCommand.
	exitRun  = 125
	exitPipe = 128 + int(syscall.SIGPIPE)
)

// An exitError sets the exit status. If it wraps no error, no message is printed.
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

// runsCommand marks the verbs that exit with their command's status. They report wouldbe's own failures
// as exitRun, which a command is unlikely to use.
const runsCommand = "runs a command"

// exit reports an error, and is the one place that maps errors to exit statuses.
func (con *console) exit(cmd *cobra.Command, err error) int {
	if err == nil {
		return 0
	}
	status := exitFailure
	_, isConflict := errors.AsType[*session.ConflictError](err)
	switch {
	case errors.Is(err, syscall.EPIPE):
		return exitPipe
	case isConflict, errors.Is(err, session.ErrStale):
		status = exitConflict
	case errors.Is(err, session.ErrCheckFailed):
		status = exitNo
	}
	if cmd.Annotations[runsCommand] != "" {
		status = exitRun
	}
	if exit, ok := errors.AsType[exitError](err); ok {
		if status = exit.status; exit.err == nil {
			return status
		}
	}
	con.printError(err)
	if con.json {
		_ = con.printJSON(report.Error(err)) // If this fails, the exit status still shows the error.
	}
	return status
}

func (con *console) printError(err error) {
	con.say("%v", err)
	if next := session.Hint(err); next != "" {
		fmt.Fprintln(con.stderr, "hint: "+text.EscapeLines(next))
	}
}
