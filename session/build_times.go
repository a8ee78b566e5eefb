package session

import (
	"github.com/wouldbe-cli/wouldbe/internal/mtime"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// commitEdits returns the edits of a commit, and the real files to touch after it, with the times
// that make the next build right.
func commitEdits(s *Session, d *decision) ([]tree.Edit, []mtime.Touch, error) {
	return timedEdits(s, d, mtime.Landing{Since: s.meta.Created, Frozen: s.areas[0].Base() != nil})
}

func timedEdits(s *Session, d *decision, landing mtime.Landing) (edits []tree.Edit, touches []mtime.Touch, err error) {
	plan := d.review.v.plan
	if edits, err = plan.Edits(d.land); err != nil || len(edits) == 0 {
		return nil, nil, err
	}
	landing.Edits, landing.Withheld = edits, plan.Withheld(d.land)
	landing.Roles, landing.Excluded = mtime.NewRoles(s.head(), s.w.root), s.places.excludes
	return edits, landing.Retime(), nil
}

// applyTouches runs once a commit has landed, which a file that cannot be touched does not undo.
func applyTouches(w *Workspace, touches []mtime.Touch) {
	for _, t := range touches {
		if err := t.Apply(); err != nil {
			w.notify("your next build may keep what the session built from its version of %s: %v", text.Quote(w.show(t.Path)), err)
		}
	}
}

// asEdits returns touches as edits, for a trial session.
func asEdits(touches []mtime.Touch) (edits []tree.Edit) {
	for _, t := range touches {
		if n, err := tree.Live().Stat(t.Path); err == nil {
			edits = append(edits, tree.Edit{Path: t.Path, Old: n, New: n})
		}
	}
	return edits
}
