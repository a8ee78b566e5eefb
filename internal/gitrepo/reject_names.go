package gitrepo

import "slices"

// This file finds the versions of a rejected file that no edit or rename in a commit links to it, because an amend
// or a reset has replaced the commit that holds them.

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
