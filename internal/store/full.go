package store

import (
	"errors"

	"golang.org/x/sys/unix"
)

// IsFull reports whether err comes from a disk or a quota that has no room.
func IsFull(err error) bool { return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) }
