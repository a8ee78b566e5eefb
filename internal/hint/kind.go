package hint

// A sentinelError has its own message, and unwraps to a sentinel.
type sentinelError struct {
	message string
	kind    error
}

func (e sentinelError) Error() string { return e.message }

func (e sentinelError) Unwrap() error { return e.kind }

// OfKind is New for an error that errors.Is matches with kind, without having kind's words in it.
func OfKind(kind error, message, next string) error {
	return With(sentinelError{message, kind}, next)
}
