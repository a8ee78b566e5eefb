// Package hint attaches a next step to an error.
package hint

import "errors"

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

// Of returns the outermost next step in err's chain, or "".
func Of(err error) string {
	if h, ok := errors.AsType[hinted](err); ok {
		return h.next
	}
	return ""
}
