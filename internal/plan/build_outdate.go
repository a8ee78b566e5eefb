package plan

import (
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/mtime"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// OutdateBuilds adjusts the amendments of a discard or a rewind, so that the session rebuilds what it
// has built from the versions that they take out. A real source that showed through again would be
// older than those products, so the head gets a copy of it with a fresh mtime. The copy is no change,
// but a commit sees it and touches the real file. For a symlink, it is a copy of what the link leads to.
//
// The amendments keep their places. Those that are appended change only mtimes, and need no undo.
func OutdateBuilds(h *head.Head, survey *Survey, amendments []head.Amendment) []head.Amendment {
	index := make(map[tree.Path]int, len(amendments))
	for i, a := range amendments {
		index[a.Record.Path] = i
	}
	follows := func(p tree.Path) bool {
		i, amended := index[p]
		if !amended {
			return false
		}
		return followsReal(amendments[i]) || removesAddition(h, amendments[i])
	}
	var dropped []tree.Edit
	for _, c := range survey.Files.Changes {
		if !follows(c.Path) || c.Scratch {
			continue
		}
		e := tree.Edit{Path: c.Path, Old: *c.Live, New: *c.Head}
		if removesAddition(h, amendments[index[c.Path]]) {
			e.Old = tree.Node{}
		}
		// What is below a directory that follows the real one has no head of its own to put a copy in.
		// An added file needs no copy.
		if !e.Old.Exists() || !follows(c.Path.Dir()) {
			dropped = append(dropped, e)
		}
	}
	links := restoredLinks(h, survey, amendments)
	if len(dropped)+len(links) == 0 {
		return amendments
	}
	roles := mtime.NewRoles(h.View(), h.Workspace.Root)
	var builds mtime.Builds
	for _, c := range survey.Files.Changes {
		if c.Head.Kind == tree.File && !follows(c.Path) {
			builds.Add(c.Path, roles.Of(c.Path, c.Head), c.Head.Mtime)
		}
	}
	var added []tree.Path
	room := copyBudget{dir: h.Dir.Path}
	for _, e := range dropped {
		switch {
		case e.Old.Kind == tree.Symlink, !builds.MayHaveUsed(roles, e):
		case !room.admits(e.Old):
			// Where no copy can be made, as on a full disk, the discard must still work.
		case e.Old.Exists():
			if a, err := h.PutAmendment(e.Path, e.Old, e.Old); err == nil {
				amendments[index[e.Path]] = a
			}
		default:
			added = append(added, e.Path)
		}
	}
	usable := func(p tree.Path) bool {
		_, amended := index[p]
		mayBeOpen := h.Running && head.FindPair(survey.Pairs, p) != nil
		return !amended && !mayBeOpen && !h.Places.Excludes(p)
	}
	others, amended := roles.Neighbours(added, usable), statAfter(h, amendments, index)
	for _, link := range links {
		if builds.MayHaveUsed(roles, link) {
			others = append(others, roles.SourcesBehind(link.Path, amended)...)
		}
	}
	slices.Sort(others)
	for _, p := range slices.Compact(others) {
		if !usable(p) {
			continue
		}
		if a, err := rewriting(h, survey, p); err == nil && room.admits(h.Blobs.Node(a.Head)) {
			amendments = append(amendments, a)
		}
	}
	return amendments
}

// rewriting returns the amendment that writes a file of the head again, as it is.
func rewriting(h *head.Head, survey *Survey, p tree.Path) (a head.Amendment, err error) {
	own, err := h.View().Stat(p)
	if err != nil {
		return a, err
	}
	if head.FindPair(survey.Pairs, p) == nil && !h.AreaOf(p).IsFrozen() {
		return h.PutAmendment(p, own, own) // the head is the real file
	}
	a = head.Amendment{Action: head.SetVersion, Record: h.Bases.Get(p)}
	a.Head, err = h.Blobs.Keep(own)
	return a, err
}

// A copyBudget admits copies into the head that can be done without, while the disk has room for them.
type copyBudget struct {
	dir tree.Path
	// admitted is what the head is yet to take.
	admitted int64
}

// admits allows for the two copies that an amendment keeps, besides the one in the head.
func (b *copyBudget) admits(n tree.Node) bool {
	if n.Size > 0 && n.Content == nil || !disk.FitsCopy(b.dir, b.admitted+3*n.Size) {
		return false
	}
	b.admitted += n.Size
	return true
}
