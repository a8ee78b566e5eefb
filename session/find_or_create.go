package session

import (
	"context"
	"errors"
)

// FindOrCreate returns the session that has opts.Name, or creates it if there is none. With no name,
// it always creates a session. If several processes ask for a new name at once, one of them creates
// the session and the others find it.
//
// A session that exists is returned whatever its back end is. Session.Uses checks that.
func (w *Workspace) FindOrCreate(ctx context.Context, opts CreateOptions) (s *Session, created bool, err error) {
	// Another process can take the name between the search and the creation, so the search is repeated.
	const maxTries = 3
	for range maxTries {
		if opts.Name != "" {
			if s, err = w.Session(opts.Name); !errors.Is(err, ErrNotFound) {
				return s, false, err
			}
		}
		if s, err = w.Create(ctx, opts); !errors.Is(err, ErrExists) {
			break
		}
	}
	return s, err == nil, err
}
