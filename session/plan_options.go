package session

import (
	"context"

	"github.com/wouldbe-cli/wouldbe/internal/change"
)

// planOptions returns the options for comparing a session, or an undo, with the real files.
func planOptions(_ context.Context, r *repos) change.Options {
	s := r.s
	opts := change.Options{
		Scratch: s.places.scratch, Raw: r.internal, History: s.places.history,
		Since: s.meta.Created, Undo: r.undo, Other: "the session",
	}
	if r.undo {
		opts.Other = "the undo"
	}
	return opts
}
