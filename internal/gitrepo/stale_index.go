package gitrepo

import (
	"maps"
	"slices"
	"sync"
)

// moveToRewritten points c, and the session's index, at the rewritten commit that lands in place of c.to.
// What the session has staged beyond c.to stays staged.
func (g *revertGuard) moveToRewritten(c *worktreeChange) {
	rewritten := g.rewriter.rewrittenID(c.to)
	if rewritten == c.to {
		return
	}
	staged, before, after := g.head.index(c.worktree), indexOfFiles(g.objects.filesOf(c.to)), indexOfFiles(g.objects.filesOf(rewritten))
	mends, sessions := indexSide{after, before.differences(after)}, indexSide{staged, before.differences(staged)}
	before = g.indexMerger.alignRenames(before, &mends, &sessions)
	versions := map[string]fileVersion{}
	for _, path := range staged.differences(sessions.entries) {
		versions[path] = stagedVersion(sessions.entries, path)
	}
	blobs := g.indexMerger.readStagedOnBothSides(mends.changed, before, mends.entries, sessions.entries)
	for _, path := range mends.changed {
		if sessions.entries.holds(path, stagedVersion(before, path)) {
			versions[path] = stagedVersion(mends.entries, path)
		} else if merged := g.indexMerger.mergeStagedFile(blobs, before[path], mends.entries[path], sessions.entries[path]); merged != nil {
			versions[path] = merged[0].fileVersion
		}
	}
	c.to = rewritten
	if c.head.to.id() != "" {
		c.head.to = refValue(rewritten)
	}
	g.restage(c, versions)
}

// mendStaged puts the user's committed edits back into the stale files that the session has staged and not
// committed. The user's next commit would otherwise take those edits back.
func (g *revertGuard) mendStaged(c *worktreeChange) {
	if len(c.staged) == 0 {
		return
	}
	user := g.userCommitIn(c.to)
	if user == "" {
		return
	}
	index, committed, users := g.head.index(c.worktree), g.objects.filesOf(c.to), g.objects.filesOf(user)
	files, changes := map[string]fileVersion{}, map[string]fileChange{}
	for _, path := range c.staged {
		if entries := index[path]; isStagedFile(entries) && !index.holds(path, committed[path]) {
			files[path] = entries[0].fileVersion
			changes[path] = fileChange{before: users[path], after: files[path]}
		}
	}
	// A file is as stale under a new name as under the old one, by which the user's edit is known.
	renames := g.stagedRenamesOfEdited(c, user, committed)
	for from, to := range renames {
		changes[from] = fileChange{before: users[from], after: files[to]}
	}
	stale := g.staleFinder.staleAmong(user, changes)
	for from, to := range renames {
		if s, isStale := stale[from]; isStale {
			stale[to] = s
			delete(stale, from)
		}
	}
	mended, clashes := g.mender.mendFiles(files, stale)
	g.stalePaths = append(g.stalePaths, clashes...)
	if len(clashes) > 0 {
		g.refuse("what the session has staged would take back your commit's changes to %s, which it had not seen", joinNames(clashes))
	}
	g.restage(c, mended)
}

// stagedRenamesOfEdited maps old paths to new ones, for the files that the user has edited up to the commit user
// and whose rename the session has staged. committed holds the files of the session's commit.
func (g *revertGuard) stagedRenamesOfEdited(c *worktreeChange, user oid, committed map[string]fileVersion) map[string]string {
	staged := g.head.index(c.worktree)
	edits := sync.OnceValue(func() map[string]fileChange { return g.objects.changesBetween(g.startCommit(), user) })
	isEditedAndGone := func(path string) bool {
		isGone := staged[path] == nil && committed[path].regular()
		return isGone && edits()[path].after.regular()
	}
	if !slices.ContainsFunc(c.staged, isEditedAndGone) {
		return nil
	}
	drafts := newDraftStore(g.writer)
	defer drafts.close()
	base := indexOfFiles(committed)
	renames := drafts.stagedRenames(base, indexSide{staged, base.differences(staged)}, isEditedAndGone)
	maps.DeleteFunc(renames, func(from, to string) bool { return !isEditedAndGone(from) || !isStagedFile(staged[to]) })
	return renames
}

// checkUsersOperation refuses a stale file that the session has staged during the user's unfinished
// operation. The session's files do not follow until the operation ends, so such a file would pass for the
// resolution of a conflict that the session never saw.
func (g *revertGuard) checkUsersOperation(c worktreeChange) {
	name := g.live.unfinishedOperation(g.worktree)
	if name == "" {
		return
	}
	for _, path := range c.staged {
		if file, changed := g.workFile(path); changed && file.mayBeOutdated() {
			g.stalePaths = append(g.stalePaths, path)
			g.refuse("you are in the middle of a %s, and the session staged %s without your changes to it", name, path)
		}
	}
}

// restage changes some entries of the session's index, as far as the rest of the plan is concerned.
func (g *revertGuard) restage(c *worktreeChange, versions map[string]fileVersion) {
	if len(versions) == 0 {
		return
	}
	staged := maps.Clone(g.head.index(c.worktree))
	for path, v := range versions {
		setEntries(staged, path, entriesOf(path, v))
		g.stalePaths = append(g.stalePaths, path)
	}
	g.head.indexes[c.worktree] = staged
	c.staged = g.base.index(c.worktree).differences(staged)
}
