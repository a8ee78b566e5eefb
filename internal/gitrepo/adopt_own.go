package gitrepo

import (
	"maps"
	"slices"
)

// ownCommits returns the commits that the session's reflog shows it to have made in a worktree. A commit of the session
// that it was forked from puts the same entries in the user's reflog.
func (c *comparison) ownCommits(worktree string) map[oid]bool {
	log, commits := worktree+"logs/HEAD", map[oid]bool{}
	if !c.changed[log] {
		return commits
	}
	for _, line := range without(c.head.lines(log), c.base.lines(log), itself) {
		if _, commit := c.format.parseLogEntry(line); logsCommit(line) {
			commits[commit] = true
		}
	}
	return commits
}

// userMayHaveOwnCommit reports whether the session has made commits, and the user's HEAD has moved. It runs no program.
func (c *comparison) userMayHaveOwnCommit(worktree string) bool {
	log := worktree + "logs/HEAD"
	return len(c.ownCommits(worktree)) > 0 && !slices.Equal(c.base.lines(log), c.live.lines(log))
}

// countSharedCommitInIndex moves the base of the session's index to the latest of its own commits that the user's HEAD has
// too, as from a fork. Going back on a part of that commit would otherwise look like an index that had missed it.
func (c *comparison) countSharedCommitInIndex(change worktreeChange) {
	worktree, log := change.worktree, change.worktree+"logs/HEAD"
	own := c.ownCommits(worktree)
	reachesOwn := func(line string) bool {
		_, commit := c.format.parseLogEntry(line)
		return own[commit]
	}
	if c.Undo || len(own) == 0 || !slices.ContainsFunc(without(c.live.lines(log), c.base.lines(log), itself), reachesOwn) {
		return
	}
	shared := c.objects.mergeBase(resolveRef(c.live.looseRef(worktree+"HEAD"), c.live.ref), change.to)
	if !own[shared] || !c.objects.isInHistory(shared, change.from) {
		return
	}
	base := maps.Clone(c.base.index(worktree))
	for path, edit := range c.objects.changesBetween(change.from, shared) {
		setEntries(base, path, entriesOf(path, edit.after))
	}
	c.base.indexes[worktree] = base
}

// ownCommitThatUserHas returns the latest of the session's commits that has reached the user's HEAD by another way than
// this session's landing, such as a fork's, or a push and a pull. It returns "" if there is none.
func (p *placer) ownCommitThatUserHas() oid {
	own, user := p.ownCommits(p.worktree), resolveRef(p.usersHead, p.live.ref)
	if len(own) == 0 {
		return ""
	}
	shared := p.objects.mergeBase(user, p.own.to)
	if !own[shared] || shared == user || p.objects.isInHistory(p.baseCommit(), shared) {
		return ""
	}
	return shared
}

// changedByUser returns those of the session's changes, up to its commit own, that the user's HEAD no longer has.
func (p *placer) changedByUser(own oid) map[string]fileChange {
	changes := p.changesSinceFork(own, p.own.to)
	for path := range p.keptByUser(maps.Clone(changes), own) {
		delete(changes, path)
	}
	return changes
}
