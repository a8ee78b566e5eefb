package gitrepo

import (
	"maps"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// boundaries is a set of shallow boundaries. A boundary is a commit that the file "shallow" lists, and
// that git therefore treats as having no parents. A boundary is needed while one of its parents is
// missing. A boundary that is not needed hides history, which the next gc deletes.
type boundaries map[oid]bool

func (f objectFormat) parseBoundaries(data []byte) boundaries {
	set := boundaries{}
	for _, id := range strings.Fields(string(data)) {
		if f.valid(id) {
			set[oid(id)] = true
		}
	}
	return set
}

func (b boundaries) encode() []byte { return []byte(idLines(slices.Sorted(maps.Keys(b)))) }

// A shallowMerger plans the file "shallow".
type shallowMerger struct {
	*comparison
	edits  *editPlan
	report *report
}

// mergeShallow plans the session's change to the boundaries. A boundary that the session removed is
// removed only if the history behind it is complete. The boundaries that the session added all land if
// everything else lands as the session had it. Otherwise addBoundaries picks the needed ones later.
func (m *shallowMerger) mergeShallow() {
	if !m.changed["shallow"] {
		return
	}
	base, head, live := m.base.boundaries(), m.head.boundaries(), m.live.boundaries()
	needed, merged := m.neededBoundaries(), maps.Clone(live)
	var removed []oid
	passed := m.passedByDeepening(base, head, live)
	for id := range live {
		sessionRemovedIt := (base[id] || passed[id]) && !head[id]
		if sessionRemovedIt && !needed[id] {
			removed = append(removed, id)
		}
	}
	m.removeBoundaries(merged, removed, needed)
	if len(m.report.notes) == 0 && maps.Equal(base, live) {
		m.flagHiddenHistory(live, head, needed)
		maps.Copy(merged, head)
	}
	m.planBoundaries(merged)
}

// passedByDeepening returns the commits that the session has fetched behind the boundaries which both sides have
// removed. They let the deeper of the two histories land.
func (m *shallowMerger) passedByDeepening(base, head, live boundaries) map[oid]bool {
	var bothRemoved []oid
	for id := range base {
		if !head[id] && !live[id] {
			bothRemoved = append(bothRemoved, id)
		}
	}
	if m.Undo || len(bothRemoved) == 0 {
		return nil
	}
	passed := map[oid]bool{}
	commits, _ := m.objects.commitsWithin(head, idLines(bothRemoved))
	for _, id := range commits {
		passed[id] = true
	}
	return passed
}

// plannedBoundaries returns the boundaries that the real repository will have once the edits land.
func (m *shallowMerger) plannedBoundaries() boundaries {
	return m.format.parseBoundaries([]byte(m.edits.plannedText("shallow")))
}

func (m *shallowMerger) planBoundaries(b boundaries) {
	if maps.Equal(b, m.plannedBoundaries()) {
		return
	}
	m.edits.lock("shallow")
	if len(b) == 0 {
		m.edits.removeFile("shallow")
	} else {
		m.edits.write("shallow", b.encode())
		m.removeCommitGraph()
	}
}

// removeCommitGraph plans the removal of git's cache of parents. Git does not use the cache in a shallow
// repository, and `git fsck` fails if it lists parents that a boundary hides.
func (m *shallowMerger) removeCommitGraph() {
	m.edits.put("objects/info/commit-graph", tree.Node{})
	m.edits.put("objects/info/commit-graphs", tree.Node{})
}

// addBoundaries plans the boundaries at which the history of revisions ends.
func (m *shallowMerger) addBoundaries(revisions string) {
	all, planned := m.objects.allBoundaries(), m.plannedBoundaries()
	if maps.Equal(all, planned) {
		return
	}
	ends := m.neededBoundaries()
	maps.Copy(ends, planned)
	commits, complete := m.objects.commitsWithin(ends, revisions)
	// The pack that restoreObjects made stops at every known boundary, so all of them may be needed.
	if !complete || m.objects.usedFallback {
		ends = all
		commits, _ = m.objects.commitsWithin(ends, revisions)
	}
	for _, id := range commits {
		if ends[id] {
			planned[id] = true
		}
	}
	m.planBoundaries(planned)
}

// neededBoundaries returns the boundaries that the merged repository holds without one of their parents.
func (m *shallowMerger) neededBoundaries() boundaries {
	parents := m.objects.parentsOf(slices.Collect(maps.Keys(m.objects.allBoundaries())))
	present := m.objects.parentsOf(slices.Concat(slices.Collect(maps.Values(parents))...))
	needed := boundaries{}
	for id := range parents {
		if slices.ContainsFunc(parents[id], func(parent oid) bool { _, ok := present[parent]; return !ok }) {
			needed[id] = true
		}
	}
	return needed
}

// removeBoundaries deletes the boundaries in removed from merged, if the history behind them is complete.
// It then adds to merged the boundaries at which that history ends.
func (m *shallowMerger) removeBoundaries(merged boundaries, removed []oid, needed boundaries) {
	if len(removed) == 0 {
		return
	}
	ends := maps.Clone(merged)
	maps.Copy(ends, needed)
	for _, id := range removed {
		delete(ends, id)
	}
	present := slices.Collect(maps.Keys(m.objects.parentsOf(removed)))
	commits, complete := m.objects.commitsWithin(ends, idLines(present))
	// With the fallback objects, the history may be complete only thanks to objects that will not land.
	if !complete || m.objects.usedFallback {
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

// flagHiddenHistory flags new boundaries that put commits of the user's refs out of reach.
func (m *shallowMerger) flagHiddenHistory(live, head, needed boundaries) {
	hides := func(id oid) bool { return !live[id] && !needed[id] }
	if m.Undo || !slices.ContainsFunc(slices.Collect(maps.Keys(head)), hides) {
		return
	}
	tips := idLines(m.objects.realTips())
	before, _ := m.objects.commitsWithin(live, tips)
	after, _ := m.objects.commitsWithin(m.objects.allBoundaries(), tips)
	if hidden := len(before) - len(after); hidden > 0 {
		m.report.flag("cuts off history: a shallow fetch hides %s", count(hidden, "commit"))
	}
}
