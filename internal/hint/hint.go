// Package hint attaches a next step to an error.
package hint

import (
	"errors"
	"syscall"
)

// OpenFiles is the next step when a process has too many open files.
const OpenFiles = "raise the limit of open files, as with `ulimit -n 4096`, and try again; `ulimit -Hn` shows how high it may go"

type hinted struct {
	error
	next string
}

func (h hinted) Unwrap() error { return h.error }

// New returns an error with a message and a next step.
func New(message, next string) error { return hinted{errors.New(message), next} }

// With adds a next step to err. It returns nil for nil.
func With(err error, next string) error {
	if err == nil {
		return nil
	}
	return hinted{err, next}
}

// Of returns the outermost next step in err's chain, or "". If the process has too many open files,
// Of returns OpenFiles instead: any call can fail that way, and no other advice helps.
func Of(err error) string {
	if errors.Is(err, syscall.EMFILE) {
		return OpenFiles
	}
	if h, ok := errors.AsType[hinted](err); ok {
		return h.next
	}
	return ""
}
