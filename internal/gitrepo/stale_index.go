package gitrepo

import (
	"maps"
	"slices"
)

// moveToRewritten points c, and the session's index, at the rewritten commit that lands in place of c.to.
// What the session has staged beyond c.to stays staged.
func (g *revertGuard) moveToRewritten(c *worktreeChange) {
	rewritten := g.rewriter.rewrittenID(c.to)
	if rewritten == c.to {
		return
	}
	staged, before, after := g.head.index(c.worktree), index{}, index{}
	changes := g.objects.changesBetween(c.to, rewritten)
	for path, change := range changes {
		before[path], after[path] = entriesOf(path, change.before), entriesOf(path, change.after)
	}
	blobs := g.indexMerger.readStagedOnBothSides(slices.Collect(maps.Keys(changes)), before, after, staged)
	versions := map[string]fileVersion{}
	for path, change := range changes {
		if staged.holds(path, change.before) {
			versions[path] = change.after
		} else if merged := g.indexMerger.mergeStagedFile(blobs, before[path], after[path], staged[path]); merged != nil {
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
	mended, clashes := g.mendFiles(files, g.staleAmong(user, changes))
	g.stalePaths = append(g.stalePaths, clashes...)
	if len(clashes) > 0 {
		g.refuse("what the session has staged would take back your commit's changes to %s, which it had not seen", joinNames(clashes))
	}
	g.restage(c, mended)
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
