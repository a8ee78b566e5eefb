package gitrepo

import (
	"maps"
	"slices"
)

// This file finds the versions of a rejected file that no edit or rename in a commit links to it, because an amend
// or a reset has replaced the commit that holds them, or because a rename is split between two commits.

// isOnlyInLog reports whether no ref reaches a commit that made a version. Such a version is nobody's work.
func (l *lineage) isOnlyInLog(v fileAt, alive map[oid]bool) bool {
	return !slices.ContainsFunc(l.madeIn[v], func(commit oid) bool { return alive[commit] })
}

// traceAmendedRenames finds the old name of each rejected new file that was renamed in the course of an amend.
func (s *ruleSet) traceAmendedRenames(rules []*rule, l *lineage, alive map[oid]bool) {
	changes, rulesAt := map[string]fileChange{}, map[string][]*rule{}
	for _, r := range rules {
		if versions := l.versions[r.path]; r.addsFile() && versions != nil {
			changes[r.path], rulesAt[r.path] = fileChange{after: versions[0].fileVersion}, append(rulesAt[r.path], r)
		}
	}
	if len(changes) == 0 {
		return
	}
	for path, versions := range l.versions {
		if last := versions[len(versions)-1]; rulesAt[path] == nil && l.isOnlyInLog(last, alive) {
			changes[path] = fileChange{before: last.fileVersion}
		}
	}
	for from, to := range s.findRenames(changes, anyPath) {
		old := fileAt{from, changes[from].before}
		for _, r := range rulesAt[to] {
			if r.relationOf(l.madeIn[old]) != unrelated && !s.workFile(r.top, from).Exists() {
				s.markRelated(r, l, old, onSideBranch)
			}
		}
	}
}

// traceSplitRenames finds the old name of each rejected file that the user has renamed without a commit, if one of the session's
// commits adds the new name and another deletes the old one. Without the addition, the commits would only delete the file.
func (s *ruleSet) traceSplitRenames(rules []*rule, l *lineage, h *sessionHistory) {
	changes, rulesAt := map[string]fileChange{}, map[string][]*rule{}
	for _, r := range rules {
		if r.Whole && r.Left.Exists() && l.versions[r.path] != nil {
			rulesAt[r.path] = append(rulesAt[r.path], r)
		}
	}
	if len(rulesAt) == 0 {
		return
	}
	// A name that the session's commits have added or renamed is not the one from which the user's rename began.
	isSessionsName := map[string]bool{}
	for _, commit := range h.order {
		for _, c := range h.changes[commit] {
			switch {
			case !h.alive[commit]:
			case c.from != c.path:
				isSessionsName[c.from] = true
			case c.before.id == "" && rulesAt[c.path] != nil:
				changes[c.path] = fileChange{after: c.after}
			case c.before.id == "":
				isSessionsName[c.path] = true
			case c.after.id == "" && rulesAt[c.path] == nil && !s.isRemovedBySession(c.path):
				changes[c.path] = fileChange{before: c.before}
			}
		}
	}
	maps.DeleteFunc(changes, func(path string, _ fileChange) bool { return isSessionsName[path] })
	for from, to := range s.findRenames(changes, anyPath) {
		for _, r := range rulesAt[to] {
			r.underOldName = changes[from].before
		}
	}
}

func anyPath(string) bool { return true }

// traceEarlierNames finds the other versions under each name that a rejected file has had. On a branch, such a
// version counts only if the session made the name, no longer uses it, and had a like file there.
func (s *ruleSet) traceEarlierNames(r *rule, l *lineage, alive map[oid]bool) {
	searched := map[string]bool{r.path: true}
	// A version that is found may lead to a further name.
	for names := r.namesExcept(searched); names != nil; names = r.namesExcept(searched) {
		for _, name := range names {
			searched[name] = true
			isSessionsName := r.addsFile() && !s.wasInWorkTree(name) && !s.workFile(r.top, name).Exists()
			for _, v := range l.versions[name] {
				isMissed := r.relations[v] == unrelated && r.relationOf(l.madeIn[v]) == onSideBranch
				if !isMissed {
					continue
				}
				if l.isOnlyInLog(v, alive) || isSessionsName && s.resemblesRelated(r, l, v) {
					s.markRelated(r, l, v, onSideBranch)
				}
			}
		}
	}
}

// namesExcept returns, in order, the names that a rejected file is known to have had.
func (r *rule) namesExcept(unwanted map[string]bool) (names []string) {
	for v := range r.relations {
		if !unwanted[v.path] {
			names = append(names, v.path)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// resemblesRelated reports whether git would take a version, and one of the rejected file's under that name, for
// one file.
func (s *ruleSet) resemblesRelated(r *rule, l *lineage, v fileAt) bool {
	return slices.ContainsFunc(l.versions[v.path], func(other fileAt) bool {
		pair := map[string]fileChange{"old": {before: v.fileVersion}, "new": {after: other.fileVersion}}
		return r.relations[other] != unrelated && len(s.findRenames(pair, anyPath)) > 0
	})
}
