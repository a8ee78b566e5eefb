package gitrepo

import (
	"cmp"
	"container/heap"
	"maps"
	"slices"
	"strings"
)

// A historySlice holds part of the commit graph in memory, so that questions about many refs take one git
// process in all. Commits are numbered from the newest, and each comes before its parents.
type historySlice struct {
	commits  []oid
	position map[oid]int
	// parents has, for each commit, the positions of those parents that are in the slice.
	parents [][]int
}

// loadSlice returns the history of tips, without the history of any commit in hidden.
func (o *objectStore) loadSlice(tips, hidden []oid) *historySlice {
	s := &historySlice{position: map[oid]int{}}
	if len(tips) == 0 {
		return s
	}
	input := idLines(tips) + exclusionLines(hidden)
	out := o.runGit(input, "rev-list", "--date-order", "--parents", "--ignore-missing", "--stdin")
	for line := range strings.Lines(out) {
		id, _, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		s.position[oid(id)] = len(s.commits)
		s.commits = append(s.commits, oid(id))
	}
	for line := range strings.Lines(out) {
		var parents []int
		for _, parent := range strings.Fields(line)[1:] {
			if at, inSlice := s.position[oid(parent)]; inSlice {
				parents = append(parents, at)
			}
		}
		s.parents = append(s.parents, parents)
	}
	return s
}

// onlyIn lists the slice's commits that are in the history of tip and not in that of known, newest first.
// It stops as soon as every commit that is left to visit is in the history of known.
func (s *historySlice) onlyIn(tip, known oid) (commits []oid) {
	var queue positionHeap
	isKnown := map[int]bool{}
	wanted := 0 // how many commits in the queue are not known
	visit := func(at int, fromKnown bool) {
		was, queued := isKnown[at]
		switch {
		case !queued:
			heap.Push(&queue, at)
			if !fromKnown {
				wanted++
			}
		case fromKnown && !was:
			wanted--
		}
		isKnown[at] = was || fromKnown
	}
	if at, inSlice := s.position[tip]; inSlice {
		visit(at, false)
	}
	if at, inSlice := s.position[known]; inSlice {
		visit(at, true)
	}
	for wanted > 0 {
		at, _ := heap.Pop(&queue).(int)
		if !isKnown[at] {
			wanted--
			commits = append(commits, s.commits[at])
		}
		for _, parent := range s.parents[at] {
			visit(parent, isKnown[at])
		}
	}
	return commits
}

// A positionHeap holds positions in a historySlice, with the newest commit on top.
type positionHeap []int

func (p positionHeap) Len() int           { return len(p) }
func (p positionHeap) Less(i, j int) bool { return p[i] < p[j] }
func (p positionHeap) Swap(i, j int)      { p[i], p[j] = p[j], p[i] }
func (p *positionHeap) Push(x any)        { *p = append(*p, x.(int)) }

func (p *positionHeap) Pop() any {
	last := (*p)[len(*p)-1]
	*p = (*p)[:len(*p)-1]
	return last
}

// A tipGraph answers questions about any two of some commits. It holds their history down to a commit
// that they all descend from, since what is older is in the history of each.
type tipGraph struct {
	*historySlice
	tips map[oid]bool
}

func (g tipGraph) covers(a, b oid) bool { return g.tips[a] && g.tips[b] }

// minPreloaded is the number of commits from which one graph costs less than asking git about each pair.
const minPreloaded = 6

// preload lets later questions about any two of some commits be answered without git. An object that is
// missing, or is no commit, is left to git and its errors.
func (o *objectStore) preload(ids []oid) {
	wanted := map[oid]bool{}
	for _, id := range ids {
		wanted[id] = true
	}
	delete(wanted, "")
	if len(wanted) < minPreloaded {
		return
	}
	tips := map[oid]bool{}
	for line := range strings.Lines(o.runGit(idLines(slices.Collect(maps.Keys(wanted))), "cat-file", "--buffer", "--batch-check")) {
		if id, _, isCommit := strings.Cut(line, " commit "); isCommit {
			tips[oid(id)] = true
		}
	}
	sorted := slices.Sorted(maps.Keys(tips))
	var hidden []oid
	if shared := o.sharedAncestor(sorted); shared != "" {
		hidden = []oid{shared}
	}
	o.graph = tipGraph{o.loadSlice(sorted, hidden), tips}
}

// sharedAncestor returns a recent commit that all of commits descend from, or "".
func (o *objectStore) sharedAncestor(commits []oid) (shared oid) {
	const perCommandLine = 10_000
	for some := range slices.Chunk(commits, perCommandLine) {
		args := []string{"--octopus"}
		if shared != "" {
			args = append(args, string(shared))
		}
		for _, id := range some {
			args = append(args, string(id))
		}
		if shared = cmp.Or(o.runMergeBase(args...)...); shared == "" {
			break
		}
	}
	return shared
}

// commitsOnlyIn lists the commits in the history of tip that are not in that of known, newest first.
func (o *objectStore) commitsOnlyIn(tip, known oid) []oid {
	if o.graph.covers(tip, known) {
		return o.graph.onlyIn(tip, known)
	}
	return o.loadSlice([]oid{tip}, []oid{known}).commits
}

// subjectsOf returns the first line of each commit's message.
func (o *objectStore) subjectsOf(commits []oid) map[oid]string {
	subjects := map[oid]string{}
	if len(commits) == 0 {
		return subjects
	}
	for _, record := range splitAtNUL(o.runGit(idLines(commits), "log", "-z", "--format=%H %s", "--no-walk=unsorted", "--stdin")) {
		id, subject, _ := strings.Cut(record, " ")
		subjects[oid(id)] = subject
	}
	return subjects
}
