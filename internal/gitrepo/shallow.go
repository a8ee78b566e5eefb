package gitrepo

import (
	"maps"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// A boundary is a commit that the file "shallow" lists, and that git therefore takes to have no
// parents. A boundary is needed while a parent is missing. One that is not needed hides history,
// which the next gc deletes.
type boundaries map[oid]bool

func (r *review) parseBoundaries(data []byte) boundaries {
	set := boundaries{}
	for _, id := range strings.Fields(string(data)) {
		if r.format.valid(id) {
			set[oid(id)] = true
		}
	}
	return set
}

func (s *side) boundaries() boundaries { return s.review.parseBoundaries(s.read("shallow")) }

func (b boundaries) encode() []byte { return []byte(idLines(slices.Sorted(maps.Keys(b)))) }

func idLines(ids []oid) string {
	var lines strings.Builder
	for _, id := range ids {
		lines.WriteString(string(id) + "\n")
	}
	return lines.String()
}

// allBoundaries returns those of the real repository, of the session, and of the pinned objects.
func (r *review) allBoundaries() boundaries {
	all := r.live.boundaries()
	maps.Copy(all, r.head.boundaries())
	if n := r.pinned(pinnedShallow); n.Kind == tree.File {
		data, err := n.Bytes()
		r.fail(err)
		maps.Copy(all, r.parseBoundaries(data))
	}
	return all
}

// plannedBoundaries returns those that the real repository will have once the edits land.
func (r *review) plannedBoundaries() boundaries {
	edit, planned := r.edits[r.Dir.Join("shallow")]
	if !planned {
		return r.live.boundaries()
	} else if !edit.New.Exists() {
		return boundaries{}
	}
	data, err := edit.New.Bytes()
	r.fail(err)
	return r.parseBoundaries(data)
}

func (r *review) planBoundaries(b boundaries) {
	if maps.Equal(b, r.plannedBoundaries()) {
		return
	}
	r.lock("shallow")
	if len(b) == 0 {
		r.removeFile("shallow")
	} else {
		r.write("shallow", b.encode())
	}
}

// mergeShallow plans the session's change to the boundaries. One that it removed goes only if the
// history behind it is whole. Those that it added land here only if all else lands as the session had
// it. Otherwise addBoundaries picks the ones that are needed.
func (r *review) mergeShallow() {
	if !r.changed["shallow"] {
		return
	}
	base, head, live := r.base.boundaries(), r.head.boundaries(), r.live.boundaries()
	needed, merged := r.neededBoundaries(), maps.Clone(live)
	var removed []oid
	for id := range live {
		if base[id] && !head[id] && !needed[id] {
			removed = append(removed, id)
		}
	}
	r.removeBoundaries(merged, removed, needed)
	if len(r.entry.Notes) == 0 && maps.Equal(base, live) {
		r.flagHiddenHistory(live, head, needed)
		maps.Copy(merged, head)
	}
	r.planBoundaries(merged)
}

// addBoundaries plans the boundaries at which the history of revisions ends.
func (r *review) addBoundaries(revisions string) {
	all, planned := r.allBoundaries(), r.plannedBoundaries()
	if maps.Equal(all, planned) {
		return
	}
	ends := r.neededBoundaries()
	maps.Copy(ends, planned)
	commits, whole := r.historyWithin(ends, revisions)
	// Objects that were brought back end at every boundary, whatever else is at hand.
	if !whole || r.rescued {
		ends = all
		commits, _ = r.historyWithin(ends, revisions)
	}
	for _, id := range commits {
		if ends[id] {
			planned[id] = true
		}
	}
	r.planBoundaries(planned)
}

// neededBoundaries returns those that the merged repository holds without one of their parents.
func (r *review) neededBoundaries() boundaries {
	parents := r.parentsOf(slices.Collect(maps.Keys(r.allBoundaries())))
	present := r.parentsOf(slices.Concat(slices.Collect(maps.Values(parents))...))
	needed := boundaries{}
	for id := range parents {
		if slices.ContainsFunc(parents[id], func(parent oid) bool { _, ok := present[parent]; return !ok }) {
			needed[id] = true
		}
	}
	return needed
}

// parentsOf returns the parents that each commit names. It leaves out the commits that are missing.
func (r *review) parentsOf(commits []oid) map[oid][]oid {
	parents := map[oid][]oid{}
	for id, commit := range r.readObjects(idLines(commits)) {
		parents[id] = nil
		header, _, _ := strings.Cut(commit, "\n\n")
		for line := range strings.SplitSeq(header, "\n") {
			if parent, ok := strings.CutPrefix(line, "parent "); ok && r.format.valid(parent) {
				parents[id] = append(parents[id], oid(parent))
			}
		}
	}
	return parents
}

// removeBoundaries takes removed out of merged, if the history that this uncovers is whole, and adds
// the boundaries at which that history ends.
func (r *review) removeBoundaries(merged boundaries, removed []oid, needed boundaries) {
	if len(removed) == 0 {
		return
	}
	ends := maps.Clone(merged)
	maps.Copy(ends, needed)
	for _, id := range removed {
		delete(ends, id)
	}
	present := slices.Collect(maps.Keys(r.parentsOf(removed)))
	commits, whole := r.historyWithin(ends, idLines(present))
	// After a rescue, the history may be whole only thanks to objects that will not land.
	if !whole || r.rescued {
		return
	}
	for _, id := range removed {
		delete(merged, id)
	}
	for _, id := range commits {
		if ends[id] {
			merged[id] = true
		}
	}
}

// historyWithin lists the commits of revisions in a repository with the given boundaries. whole is
// false if a commit is missing.
func (r *review) historyWithin(b boundaries, revisions string) (commits []oid, whole bool) {
	if r.repo() == nil {
		return nil, false
	}
	r.fail(r.git.write("git/shallow", b.encode()))
	out, err := r.git.run(revisions, "rev-list", "--stdin")
	r.fail(r.git.write("git/shallow", r.allBoundaries().encode()))
	if !refused(err) {
		r.fail(err)
	}
	for _, id := range strings.Fields(out) {
		commits = append(commits, oid(id))
	}
	return commits, err == nil
}

// flagHiddenHistory flags new boundaries that put commits of the user's refs out of reach.
func (r *review) flagHiddenHistory(live, head, needed boundaries) {
	hides := func(id oid) bool { return !live[id] && !needed[id] }
	if r.Undo || !slices.ContainsFunc(slices.Collect(maps.Keys(head)), hides) {
		return
	}
	tips := idLines(r.intact())
	before, _ := r.historyWithin(live, tips)
	after, _ := r.historyWithin(r.allBoundaries(), tips)
	if hidden := len(before) - len(after); hidden > 0 {
		r.flag("cuts off history: a shallow fetch hides %s", count(hidden, "commit"))
	}
}
