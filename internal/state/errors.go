package state

import (
	"errors"
)

// The errors that package session makes public under the same names.
var (
	ErrNotFound = errors.New("not found")
	ErrExists   = errors.New("already exists")
)
