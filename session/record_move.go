package session

import (
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/blob"
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// withPartner returns a change and, if it is one end of a merged rename, the other end.
func withPartner(c *change.Change) []*change.Change {
	if other := c.Partner(); other != nil {
		return []*change.Change{c, other}
	}
	return []*change.Change{c}
}

func mergesCleanly(c *change.Change) bool {
	return !slices.ContainsFunc(withPartner(c), func(end *change.Change) bool { return end.Conflict != "" })
}

// takingIn returns the amendment that makes a change's result the head, based on the real version.
func (s *Session) takingIn(c *change.Change) (amendment, error) {
	if c.Vacated() {
		return following(follow, c.Path), nil
	}
	a, err := s.putting(c.Path, *c.Result, *c.Live)
	if !c.Result.Exists() && !c.Head.Exists() {
		a.Action = rebase
	}
	return a, err
}

// settlingPartner returns the amendments for the old path of a merged rename whose new path is given
// a head and a base anew.
func (s *Session) settlingPartner(c *change.Change) ([]amendment, error) {
	if c.Move == nil || c != c.Move.To {
		return nil, nil
	}
	a, err := s.takingIn(c.Move.From)
	return []amendment{a}, err
}

// landedMove is landed for the new path of a merged rename.
func (r *recorder) landedMove(v *survey, to *change.Change, landed *tree.Node, kept blob.Version, partly bool) error {
	from := to.Move.From
	switch {
	case !to.Untouched():
		// The session made this name. A deletion at the old one is noted as any other that lands.
		if err := r.landed(v, to, landed, kept, partly); err != nil || !from.Vacated() {
			return err
		}
		return r.landed(v, from, from.Head, blob.Version{}, false)
	case from.Vacated():
		// The session goes on with the file under its old name.
		own := &change.Change{Path: from.Path, Base: from.Base, Head: from.Head, Live: to.Live, Result: to.Result}
		noted := len(r.Priors)
		err := r.landed(v, own, landed, kept, partly)
		if len(r.Priors) > noted && r.Amendments[noted].Action == rebase {
			r.Priors[noted].MovedTo = to.Path
		}
		return err
	case v.touched == nil:
		return nil // committed from a checkpoint, so the head may not have the renamed directory
	}
	// The user's new file has followed a directory that the session renamed, and shows there too.
	a, err := r.s.putting(to.Path, *landed, *landed)
	if err != nil {
		return err
	}
	a.Record.Landed, a.Restamp = true, true
	for i := range a.Record.Versions {
		a.Record.Versions[i].Entry.Ino, a.Record.Versions[i].Entry.Btime = 0, 0
	}
	return r.add(a, to.Head, landed)
}

// spareRenamed leaves out of a discard the new paths of merged renames at which the session already
// shows the real file. An undo would otherwise put a copy of that file in the head.
func (s *Session) spareRenamed(d *decision) {
	for c := range d.drop {
		whole := c.Move != nil && c == c.Move.To && d.parts[c] == nil
		if whole && c.Untouched() && !s.touches(c.Path) {
			delete(d.drop, c)
		}
	}
}

// keepVacatedDeletions lets an undo bring back the discarded deletion of a file that the user has
// renamed. An overlay has no real file there to put a whiteout over, and without one, only a base that
// is marked as landed counts as deleted.
func (r *recorder) keepVacatedDeletions(plan *change.Plan) {
	for i := range r.Priors {
		was := &r.Priors[i].Base
		if c := plan.Find(was.Path); c == nil || !c.Vacated() || c.Head.Exists() {
			continue
		}
		if !was.Drop {
			was.From, was.Landed = was.Origin(), true
		}
	}
}
