package gitrepo

import (
	"maps"
	"slices"
	"strings"
)

// An indexSide is one side of a three-way merge of indexes.
type indexSide struct {
	entries index
	// changed lists, sorted, the paths at which this side's changes to the base take part in the merge.
	changed []string
}

// alignRenames prepares a merge of indexes that goes path by path. Where one side has renamed a file and the
// other has changed it, all three versions get the new name, at which they then merge or clash like any others.
// It updates a and b, and returns the new base. It changes none of the maps or lists that it was given.
func (m *indexMerger) alignRenames(base index, a, b *indexSide) index {
	drafts := newDraftStore(m.writer)
	defer drafts.close()
	allByA, allByB := drafts.stagedRenames(base, *a, b.hasChanged), drafts.stagedRenames(base, *b, a.hasChanged)
	if len(allByA) == 0 && len(allByB) == 0 {
		return base
	}
	byA, byB := b.renamesToFollow(allByA, allByB), a.renamesToFollow(allByB, allByA)
	a.rename(byB)
	b.rename(byA)
	return base.renamed(byA).renamed(byB)
}

func (s indexSide) hasChanged(p string) bool {
	_, found := slices.BinarySearch(s.changed, p)
	return found
}

// stagedRenames maps old paths to new ones, for the files that side has renamed. It reads no object
// unless side has deleted a path that matters, which is as in findRenames.
func (d *draftStore) stagedRenames(base index, side indexSide, matters func(source string) bool) map[string]string {
	if !slices.ContainsFunc(side.changed, func(p string) bool { return side.entries[p] == nil && matters(p) }) {
		return nil
	}
	return d.findRenames(d.renameCandidates(base, side), matters)
}

// renamesToFollow returns those of the other side's renames whose file this side has edited, or renamed alike
// according to own. It leaves out a rename whose new name this side has put to another use.
func (s indexSide) renamesToFollow(others, own map[string]string) map[string]string {
	renames := map[string]string{}
	for from, to := range others {
		isEdited := s.hasChanged(from) && hasContent(s.entries[from])
		if isEdited && s.entries[to] == nil || own[from] == to {
			renames[from] = to
		}
	}
	// A file that keeps its old name may in turn be in the way of another's new one.
	for {
		blocked := s.blockedNames(renames)
		if len(blocked) == 0 {
			return renames
		}
		maps.DeleteFunc(renames, func(_, to string) bool { return slices.Contains(blocked, to) })
	}
}

// renameCandidates returns the files that side has added or deleted. It leaves out those whose objects are
// missing, as when the user has pruned a version that was only staged, because reading one would be a conflict.
func (d *draftStore) renameCandidates(base index, side indexSide) map[string]fileChange {
	candidates := map[string]fileChange{}
	var ids []oid
	for _, p := range side.changed {
		before, after := base[p], side.entries[p]
		isDeleted, isAdded := hasContent(before) && after == nil, before == nil && hasContent(after)
		if isDeleted || isAdded {
			candidates[p] = fileChange{before: stagedVersion(base, p), after: stagedVersion(side.entries, p)}
			ids = append(ids, slices.Concat(before, after)[0].id)
		}
	}
	missing := map[oid]bool{}
	for line := range strings.Lines(d.objects.runGit(idLines(ids), "cat-file", "--buffer", "--batch-check")) {
		if id, isMissing := strings.CutSuffix(line, " missing\n"); isMissing {
			missing[oid(id)] = true
		}
	}
	isUnreadable := func(v fileVersion) bool { return v.regular() && missing[v.id] }
	maps.DeleteFunc(candidates, func(_ string, c fileChange) bool { return isUnreadable(c.before) || isUnreadable(c.after) })
	return candidates
}

// blockedNames returns the new names of renames that would be both a file and a directory, given this side's changes.
func (s indexSide) blockedNames(renames map[string]string) []string {
	changes := index{}
	for _, p := range s.changed {
		setEntries(changes, p, s.entries[p])
	}
	return removeDirFileClashes(changes.renamed(renames), slices.Collect(maps.Values(renames)))
}

// rename moves this side's changes along with the other side's renames.
func (s *indexSide) rename(renames map[string]string) {
	s.entries = s.entries.renamed(renames)
	s.changed = slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Clone(s.changed), maps.Values(renames)))))
}

// renamed returns a copy of the index with the entry at each old path moved to the new one.
func (x index) renamed(renames map[string]string) index {
	moved := maps.Clone(x)
	for from, to := range renames {
		if entries := x[from]; entries != nil {
			e := entries[0]
			e.path, e.stat = to, statData{}
			moved[to] = []indexEntry{e}
			delete(moved, from)
		}
	}
	return moved
}
