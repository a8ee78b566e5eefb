package gitrepo

import (
	"maps"
	"slices"
	"sync"

	"github.com/wouldbe-cli/wouldbe/diff"
)

// An indexMerger merges what the session staged into the user's index.
type indexMerger struct {
	*comparison
	edits  *editPlan
	report *report
	writer *objectWriter
	// ignoresRenames means that mergeIndex takes a rename for a deletion and an addition.
	ignoresRenames bool
}

// mergeIndex applies the session's changes to the user's index, entry by entry. before is the commit that
// the user has checked out now, and after is the commit that will be checked out once the edits land.
func (m *indexMerger) mergeIndex(c worktreeChange, before, after oid) {
	if before != after && !c.headMoved() && len(c.staged) == 0 {
		// The user has switched to a branch that the session moved and then left.
		m.followBranch(c.worktree, before, after)
	} else if len(c.staged) > 0 {
		m.applyStaged(c, m.base.index(c.worktree), m.head.index(c.worktree), before, after)
	}
}

// followBranch updates the user's index as a fast-forward from before to after would. It is used when the
// user's current branch moves, but the session's index belongs to another commit.
func (m *indexMerger) followBranch(worktree string, before, after oid) {
	base, head := indexOfFiles(m.objects.filesOf(before)), indexOfFiles(m.objects.filesOf(after))
	m.applyStaged(worktreeChange{worktree: worktree, from: before, staged: base.differences(head)}, base, head, before, after)
}

// applyStaged plans the user's index with the entries at c.staged changed from base to head. Where the
// user has changed an entry too and the two versions do not merge, the user's entry stays.
func (m *indexMerger) applyStaged(c worktreeChange, base, head index, before, after oid) {
	file, live := c.worktree+"index", m.live.index(c.worktree)
	committed := sync.OnceValue(func() map[string]fileVersion { return m.objects.filesOf(before) })
	users, sessions := indexSide{entries: live}, indexSide{head, c.staged}
	nothingStagedAt := func(p string) bool { return users.entries.holds(p, committed()[p]) }
	// An undo does not reverse an index entry that the user has committed since it landed.
	if m.Undo && before == after && m.committedSince(c.worktree) {
		sessions.changed = slices.DeleteFunc(slices.Clone(c.staged), nothingStagedAt)
	}
	// If HEAD moves on from a commit that the session did not start at, the base index is of another commit.
	// An entry that merely matches the user's commit is then no change of the user's.
	headJumps := before != after && before != c.from
	userLeft := func(p string) bool { return sameEntries(users.entries[p], base[p]) || headJumps && nothingStagedAt(p) }
	mayBeRenamed := func(p string) bool {
		isDeleted := base[p] != nil && (live[p] == nil || head[p] == nil)
		return isDeleted && !userLeft(p)
	}
	if !m.ignoresRenames && slices.ContainsFunc(sessions.changed, mayBeRenamed) {
		users.changed = slices.DeleteFunc(base.differences(live), userLeft)
		base = m.alignRenames(base, &users, &sessions)
	}
	merged, blobs := maps.Clone(users.entries), m.readStagedOnBothSides(sessions.changed, base, users.entries, sessions.entries)
	var applied, kept []string
	for _, p := range sessions.changed {
		entries := sessions.entries[p]
		if sameEntries(users.entries[p], entries) {
			continue
		}
		if !userLeft(p) {
			if entries = m.mergeStagedFile(blobs, base[p], users.entries[p], entries); entries == nil {
				kept = append(kept, p)
				continue
			}
		}
		setEntries(merged, p, entries)
		applied = append(applied, p)
	}
	kept = append(kept, removeDirFileClashes(merged, applied)...)
	if len(kept) > 0 {
		m.report.note("the index keeps your version of %s", joinNames(kept))
	}
	if len(merged.differences(live)) == 0 {
		return
	}
	m.findStagedDrops(c.worktree, merged, applied, committed)
	for _, p := range applied {
		merged[p] = slices.Clone(merged[p])
		for i, e := range merged[p] {
			merged[p][i].stat = statData{} // The file that lands has another inode and other times.
			if e.mode != modeGitlink && e.extended&intentToAdd == 0 {
				m.edits.requireObject(e.id)
			}
		}
	}
	m.edits.lock(file)
	m.edits.write(file, encodeIndex(sortedEntries(merged, m.live.stat(file).Mtime), m.format))
}

// committedSince reports, during an undo, whether the user has moved a worktree's HEAD since the session landed.
func (m *indexMerger) committedSince(worktree string) bool {
	log := worktree + "logs/HEAD"
	if m.changed[log] {
		return !m.base.sameAs(m.live, log)
	}
	return m.live.stat(log).Mtime > m.base.stat(worktree+"index").Ctime
}

// mergeStagedFile merges the user's and the session's staged versions of a text file. It returns nil if
// they do not merge. If only the user's version were kept, the user's next commit would undo the session's
// edit.
func (m *indexMerger) mergeStagedFile(blobs blobContents, base, live, head []indexEntry) []indexEntry {
	// A side that has only renamed the file has the base's version, so the other's need not be text.
	if sameEntries(base, head) {
		return slices.Clone(live)
	} else if sameEntries(base, live) {
		return slices.Clone(head)
	}
	var texts [][]byte
	for _, entries := range [][]indexEntry{base, live, head} {
		// A version that the user has pruned reads as binary.
		if !isStagedFile(entries) || !diff.IsText(blobs[entries[0].id]) {
			return nil
		}
		texts = append(texts, blobs[entries[0].id])
	}
	merged := diff.Merge(texts[0], texts[1], texts[2])
	if !merged.Clean() {
		return nil
	}
	e := live[0]
	e.id = m.writer.store("blob", merged.Bytes())
	if e.mode == base[0].mode {
		e.mode = head[0].mode
	}
	return []indexEntry{e}
}

// readStagedOnBothSides reads the three versions of each of paths that the user has staged too.
func (m *indexMerger) readStagedOnBothSides(paths []string, base, live, head index) blobContents {
	var versions []fileVersion
	for _, p := range paths {
		if sameEntries(live[p], base[p]) || sameEntries(live[p], head[p]) {
			continue
		}
		for _, e := range slices.Concat(base[p], live[p], head[p]) {
			versions = append(versions, e.fileVersion)
		}
	}
	return m.objects.readBlobs(versions)
}
