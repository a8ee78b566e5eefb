package session

import (
	"github.com/wouldbe-cli/wouldbe/internal/mtime"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// outdateBuilds adjusts the amendments of a discard or a rewind, so that the session rebuilds what it
// has built from the versions that they take out. A real source that showed through again would be
// older than those products, so the head gets a copy of it with a fresh mtime. The copy is no change,
// but a commit sees it and touches the real file.
//
// The amendments keep their places. Those that are appended change only mtimes, and need no undo.
func outdateBuilds(s *Session, v *survey, amendments []amendment) []amendment {
	index := make(map[tree.Path]int, len(amendments))
	for i, a := range amendments {
		index[a.Record.Path] = i
	}
	follows := func(p tree.Path) bool {
		i, amended := index[p]
		return amended && (amendments[i].Action == follow || amendments[i].Action == followAll)
	}
	var dropped []tree.Edit
	for _, c := range v.plan.Changes {
		// What is below a directory that follows the real one has no head of its own to put a copy in.
		if follows(c.Path) && !follows(c.Path.Dir()) && !c.Scratch {
			dropped = append(dropped, tree.Edit{Path: c.Path, Old: *c.Live, New: *c.Head})
		}
	}
	if len(dropped) == 0 {
		return amendments
	}
	roles := mtime.NewRoles(s.head(), s.w.root)
	var builds mtime.Builds
	for _, c := range v.plan.Changes {
		if c.Head.Kind == tree.File && !follows(c.Path) {
			builds.Add(c.Path, roles.Of(c.Path, c.Head), c.Head.Mtime)
		}
	}
	var added []tree.Path
	room := copyBudget{dir: s.dir}
	for _, e := range dropped {
		switch {
		case !builds.MayHaveUsed(roles, e):
		case !room.admits(e.Old):
			// Where no copy can be made, as on a full disk, the discard must still work.
		case e.Old.Exists():
			if a, err := s.putting(e.Path, e.Old, e.Old); err == nil {
				amendments[index[e.Path]] = a
			}
		default:
			added = append(added, e.Path)
		}
	}
	usable := func(p tree.Path) bool {
		_, amended := index[p]
		mayBeOpen := s.running && findPair(v.pairs, p) != nil
		return !amended && !mayBeOpen && !s.places.excludes(p)
	}
	for _, p := range roles.Neighbours(added, usable) {
		if a, err := rewriting(s, v, p); err == nil && room.admits(s.blobs.Node(a.Head)) {
			amendments = append(amendments, a)
		}
	}
	return amendments
}

// rewriting returns the amendment that writes a file of the head again, as it is.
func rewriting(s *Session, v *survey, p tree.Path) (a amendment, err error) {
	head, err := s.head().Stat(p)
	if err != nil {
		return a, err
	}
	if findPair(v.pairs, p) == nil && s.areaOf(p).Base() == nil {
		return s.putting(p, head, head) // the head is the real file
	}
	a = amendment{Action: put, Record: s.ledger.Get(p)}
	a.Head, err = s.blobs.Keep(head)
	return a, err
}
