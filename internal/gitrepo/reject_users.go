package gitrepo

import (
	"maps"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/revert"
)

// A commitRange is what the history of to has, and that of from lacks.
type commitRange struct{ from, to oid }

// usersCommits are commits of the user's whose changes one of the session's commits holds too.
type usersCommits struct {
	commitRange
	// isCertain means that the session's commit merges or copies them. Otherwise it may have squashed them.
	isCertain bool
	// replayed is the cleaned parent's tree with their changes, and clashes has the paths where that fails.
	// They are set by replay.
	replayed oid
	clashes  map[string]bool
}

// withUsersCommits returns v, the cleaned version of a commit's file, with what the commit has from the user's own
// commits, by a merge, a rebase, an amend or a squash. Without those changes it would revert the user's work.
func (c *commitCleaner) withUsersCommits(at site, v fileVersion) (kept fileVersion, exact bool) {
	// After the discard of a hunk, the user may have accepted the session's change to their own lines.
	isWhole := c.rules.rejectsWhole(at.path)
	held := c.usersCommitsIn(at.commit)
	for i := range held {
		users := &held[i]
		before, after := c.original(users.from, at.path), c.original(users.to, at.path)
		switch {
		case isWhole && users.isCertain && v == at.parent:
			if c.replay(users, at.commit); users.clashes[at.path] {
				return v, false
			}
			v = c.lookUp(users.replayed, at.path).asFile()
		case v == before && (isWhole || at.fileVersion == after):
			v = after
		case c.keepsChange(before, after, at.fileVersion) && !c.keepsChange(before, after, v):
			m := &treeMerge{draftStore: c.draftStore}
			if v = m.mergeFile(at.path, before, v, after); m.clashes != nil {
				return v, false
			}
		}
	}
	return v, true
}

// replay merges the user's commits into the cleaned parent of a commit, once. It merges whole trees, to follow renames.
func (c *commitCleaner) replay(users *usersCommits, commit oid) {
	if users.clashes != nil {
		return
	}
	root, clashes := c.mergeTrees(c.rootOf(users.from), c.cleanRootOf(c.firstParent(commit)), c.rootOf(users.to))
	users.replayed, users.clashes = root, map[string]bool{}
	for _, path := range clashes {
		users.clashes[path] = true
	}
}

// keepsChange reports whether v has the change of mode and of lines that leads from before to after.
func (c *commitCleaner) keepsChange(before, after, v fileVersion) bool {
	if v == after || before == after {
		return true
	}
	keepsMode := before.mode == after.mode || v.mode == after.mode
	bothRegular := after.regular() && v.regular()
	return bothRegular && keepsMode && revert.Keeps(c.read(before.id), c.read(after.id), c.read(v.id))
}

// usersCommitsIn returns the commits of the user's whose changes a commit may hold, oldest first.
func (c *commitCleaner) usersCommitsIn(commit oid) []usersCommits {
	if _, known := c.usersCommits[commit]; known || c.stashes[commit] || c.stashParts[commit] {
		return c.usersCommits[commit]
	}
	if len(c.parents[commit]) > 1 {
		c.usersCommits[commit] = c.mergedFromUser(commit)
	} else {
		c.usersCommits[commit] = c.dropped().heldBy(commit)
	}
	return c.usersCommits[commit]
}

// mergedFromUser returns the commits of the user's branches that a merge adds to its first parent.
func (c *commitCleaner) mergedFromUser(merge oid) (added []usersCommits) {
	const perCommandLine = 10_000
	latestShared := map[oid]bool{}
	for tips := range slices.Chunk(c.usersTips(), perCommandLine) {
		for _, shared := range c.objects.runMergeBase(slices.Concat([]string{"--all", string(merge)}, tips)...) {
			latestShared[shared] = true
		}
	}
	for _, shared := range slices.Sorted(maps.Keys(latestShared)) {
		if fork := c.objects.mergeBase(c.firstParent(merge), shared); fork != shared {
			added = append(added, usersCommits{commitRange: commitRange{fork, shared}, isCertain: true})
		}
	}
	return added
}

// findUsersTips returns the commits at which the user's branches are.
func (h *sessionHistory) findUsersTips() []string {
	tips := map[string]bool{}
	for name, v := range h.live.refs() {
		if strings.HasPrefix(name, branchPrefix) && h.foreign[v.id()] {
			tips[string(v.id())] = true
		}
	}
	return slices.Sorted(maps.Keys(tips))
}
