package gitrepo

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A relation says how a version in the session's history relates to a rejected file.
type relation uint8

const (
	// unrelated is a version of another file, or one that the session wrote after the discard.
	unrelated relation = iota
	// onSideBranch is a version from before the discard on another branch or in a stash. It may hold other work.
	onSideBranch
	// onTheWay is the rejected version, or a step on the way to it.
	onTheWay
)

// A fileAt is one version of a file, under one name.
type fileAt struct {
	path string
	fileVersion
}

// A historyAtDiscard is the session's commits as they were when the user discarded something.
type historyAtDiscard struct {
	// earlier has the commits that existed, and checkedOut those in the history of each work tree's HEAD.
	earlier    map[oid]bool
	checkedOut map[string]map[oid]bool
	// uncertain means that some of those commits are gone, so that copies of them may pass for later ones.
	uncertain bool
}

func (s *ruleSet) historyAt(h *sessionHistory, held *Holdings) *historyAtDiscard {
	tips := s.format.namesIn(strings.Join(held.Tips, " "))
	m := &historyAtDiscard{earlier: h.reachedFrom(tips), checkedOut: map[string]map[oid]bool{}}
	if held.Unread {
		m.earlier = h.named
	}
	gone := slices.DeleteFunc(tips, func(id oid) bool { return h.has(id) || h.foreign[id] })
	m.uncertain = held.Unread || len(h.existing(gone, "commit", "tag", "tree", "blob")) < len(gone)
	for _, top := range s.tops {
		m.checkedOut[string(top)] = h.reachedFrom(s.format.namesIn(held.Heads[top]))
	}
	return m
}

// A lineage says which commits made each version of a file, and which versions were made from each other.
type lineage struct {
	madeIn   map[fileAt][]oid
	versions map[string][]fileAt
	deleted  map[string][]oid
	// sources and results link the versions across edits and renames, backwards and forwards.
	sources, results map[fileAt][]fileAt
}

func lineageOf(h *sessionHistory) *lineage {
	l := &lineage{
		madeIn: map[fileAt][]oid{}, versions: map[string][]fileAt{}, deleted: map[string][]oid{},
		sources: map[fileAt][]fileAt{}, results: map[fileAt][]fileAt{},
	}
	for _, commit := range h.order {
		for _, c := range h.changes[commit] {
			from, to := fileAt{c.from, c.before}, fileAt{c.path, c.after}
			if c.after.id == "" {
				l.deleted[c.path] = append(l.deleted[c.path], commit)
				continue
			} else if l.madeIn[to] == nil {
				l.versions[c.path] = append(l.versions[c.path], to)
			}
			l.madeIn[to] = append(l.madeIn[to], commit)
			if l.madeIn[from] != nil {
				l.sources[to], l.results[from] = append(l.sources[to], from), append(l.results[from], to)
			}
		}
	}
	return l
}

// trace finds the versions that each rejection concerns, under whatever name. If no commit or index held a file
// when it was discarded, the rejection concerns no version: whatever the session committed later is a new change.
func (s *ruleSet) trace(h *sessionHistory) {
	l, histories := lineageOf(h), map[*Holdings]*historyAtDiscard{}
	var rules []*rule
	for _, r := range s.all {
		if histories[r.Held] == nil {
			histories[r.Held] = s.historyAt(h, r.Held)
		}
		if r.historyAtDiscard = histories[r.Held]; r.Before.IsDir() {
			rules = append(rules, r.forFilesBelow(l)...)
		} else {
			rules = append(rules, r)
		}
	}
	lost := map[tree.Path]map[oid][]fileAt{}
	for _, r := range rules {
		for _, v := range l.versions[r.path] {
			s.markRelated(r, l, v, r.relationOf(l.madeIn[v]))
		}
		if r.addsFile() && len(r.relations) == 0 {
			if lost[r.top] == nil {
				lost[r.top] = s.lostVersions(l, r.top)
			}
			s.traceUncommittedRename(r, l, lost[r.top])
		}
	}
	s.traceAmendedRenames(rules, l, h.alive)
	s.traceSplitRenames(rules, l, h)
	for _, r := range rules {
		s.traceEarlierNames(r, l, h.alive)
		_, wasStaged := r.Held.Staged[r.Path]
		wasCommitted := len(r.relations) > 0 || r.relationOf(l.deleted[r.path]) != unrelated
		paths := map[string]bool{}
		if wasStaged || wasCommitted || r.uncertain {
			paths[r.path] = true
		}
		for v := range r.relations {
			paths[v.path], paths[r.path] = true, true
		}
		for path := range paths {
			s.byPath[path] = append(s.byPath[path], r)
		}
	}
	for _, r := range s.rulesUnderNewNames(rules, l, h) {
		s.byPath[r.path] = append(s.byPath[r.path], r)
	}
}

// forFilesBelow turns the rejection of a new directory into one for each file that the session had committed
// there and deleted again. Such a file was no change of its own.
func (r *rule) forFilesBelow(l *lineage) (rules []*rule) {
	for path, commits := range l.deleted {
		if strings.HasPrefix(path, r.path+"/") && r.relationOf(commits) == onTheWay {
			// Before stands for a file that existed, and matches no version.
			file := Rejection{Path: r.top.Join(path), Before: tree.Node{Entry: tree.Entry{Kind: tree.Directory}}, Whole: true, InSession: r.InSession, Held: r.Held}
			rules = append(rules, &rule{Rejection: file, historyAtDiscard: r.historyAtDiscard, top: r.top, path: path, relations: map[fileAt]relation{}})
		}
	}
	return rules
}

// relationOf judges a version of the rejected file by the commits that made it.
func (r *rule) relationOf(commits []oid) (related relation) {
	for _, commit := range commits {
		if r.checkedOut[string(r.top)][commit] {
			return onTheWay
		} else if r.earlier[commit] {
			related = onSideBranch
		}
	}
	return related
}

// markRelated gives a version its relation, and follows the edits and renames that lead to it and from it.
func (s *ruleSet) markRelated(r *rule, l *lineage, v fileAt, related relation) {
	if related <= r.relations[v] {
		return
	}
	r.relations[v] = related
	for i, next := range slices.Concat(l.sources[v], l.results[v]) {
		// A file that the rejected one was renamed to is a change of its own for as long as the session has it.
		isResult := i >= len(l.sources[v]) && next.path != r.path
		if isResult && r.Whole && s.workFile(r.top, next.path).Exists() {
			continue
		}
		if next.id == v.id {
			s.markRelated(r, l, next, related)
		} else {
			s.markRelated(r, l, next, r.relationOf(l.madeIn[next]))
		}
	}
}

// lostVersions returns, by blob, the committed versions at paths that a work tree no longer has.
func (s *ruleSet) lostVersions(l *lineage, top tree.Path) map[oid][]fileAt {
	lost := map[oid][]fileAt{}
	for _, path := range slices.Sorted(maps.Keys(l.versions)) {
		if !s.workFile(top, path).Exists() {
			for _, v := range l.versions[path] {
				lost[v.id] = append(lost[v.id], v)
			}
		}
	}
	return lost
}

// traceUncommittedRename finds a rejected new file among the lost versions, by its content. Empty files are
// all alike, and a huge one would be read at every review. Among copies, those with the file's own name are preferred.
func (s *ruleSet) traceUncommittedRename(r *rule, l *lineage, lost map[oid][]fileAt) {
	if isTelling := r.Before.Size > 0 && r.Before.Size <= diff.MaxText; !isTelling || len(lost) == 0 {
		return
	}
	var alike []fileAt
	for _, id := range s.blobNames(r.Before) {
		alike = append(alike, lost[id]...)
	}
	alike = slices.DeleteFunc(alike, func(v fileAt) bool { return r.relationOf(l.madeIn[v]) != onTheWay })
	hasSameName := func(v fileAt) bool { return filepath.Base(v.path) == filepath.Base(r.path) }
	movedWithDir := slices.ContainsFunc(alike, hasSameName)
	for _, v := range alike {
		if hasSameName(v) || !movedWithDir {
			s.markRelated(r, l, v, onTheWay)
		}
	}
}
