package gitrepo

import (
	"maps"
	"slices"
	"sync"
)

// rulesUnderNewNames repeats rules for the names that their files have got by a rebase. If the commit that is rebased onto
// has renamed a file, no commit of the session's links the two names, and the rebased commit still has the rejected lines.
func (s *ruleSet) rulesUnderNewNames(rules []*rule, l *lineage, h *sessionHistory) (more []*rule) {
	edits := slices.DeleteFunc(slices.Clone(rules), func(r *rule) bool {
		_, wasCommitted := r.lastVersion(l)
		return !wasCommitted || !r.Before.Exists() || r.addsFile()
	})
	newNames := map[*rule][]string{}
	for _, commit := range h.order {
		root := sync.OnceValue(func() oid { return s.treeOf(commit) })
		missing := map[string][]*rule{}
		for _, r := range edits {
			if r.earlier[commit] {
				continue
			}
			isThere := func(name string) bool { return s.lookUp(root(), name).id != "" }
			if !isThere(r.path) && !slices.ContainsFunc(newNames[r], isThere) {
				missing[r.path] = append(missing[r.path], r)
			}
		}
		renames := s.findRenames(s.renameCandidates(missing, h.changes[commit], l), anyPath)
		for _, from := range slices.Sorted(maps.Keys(renames)) {
			for _, r := range missing[from] {
				newNames[r] = append(newNames[r], renames[from])
				more = append(more, r.underName(renames[from]))
			}
		}
	}
	return more
}

// renameCandidates returns the rejected files that a commit lacks as deletions. As additions, it returns those files that the
// commit edits, and that were not there beside the rejected ones.
func (s *ruleSet) renameCandidates(missing map[string][]*rule, edits []pathChange, l *lineage) map[string]fileChange {
	candidates, earlierRoots := map[string]fileChange{}, map[oid]bool{}
	for path, rules := range missing {
		last, _ := rules[0].lastVersion(l)
		candidates[path], earlierRoots[s.treeOf(l.madeIn[last][0])] = fileChange{before: last.fileVersion}, true
	}
	for _, edit := range edits {
		isNewName := len(missing) > 0 && edit.before.regular() && edit.after.regular() && missing[edit.from] == nil
		for root := range earlierRoots {
			isNewName = isNewName && s.lookUp(root, edit.path).id == ""
		}
		if isNewName {
			candidates[edit.path] = fileChange{after: edit.after}
		}
	}
	return candidates
}

// lastVersion returns the latest version under the rule's own name that the rejection concerns.
func (r *rule) lastVersion(l *lineage) (v fileAt, found bool) {
	for _, v := range slices.Backward(l.versions[r.path]) {
		if r.relations[v] != unrelated {
			return v, true
		}
	}
	return fileAt{}, false
}

// underName returns a rule that rejects the same change in the file at another path.
func (r *rule) underName(path string) *rule {
	moved := *r
	moved.Path, moved.path, moved.relations = r.top.Join(path), path, map[fileAt]relation{}
	return &moved
}
