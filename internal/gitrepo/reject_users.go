package gitrepo

import (
	"maps"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/revert"
)

// A commitRange is what the history of to has, and that of from lacks.
type commitRange struct{ from, to oid }

// A linkToUsers says how one of the session's commits may have come by the changes of other commits.
type linkToUsers uint8

const (
	// squashedAnywhere means that the other commits have left their branch, so any commit may hold their changes.
	squashedAnywhere linkToUsers = iota
	// squashedInPlace means that the commit is on that branch, too.
	squashedInPlace
	// mergedOrCopied is certain.
	mergedOrCopied
)

// usersCommits are commits that the user has made or may pull, whose changes one of the session's may hold too.
type usersCommits struct {
	commitRange
	link linkToUsers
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
		case isWhole && users.link == mergedOrCopied && v == at.parent:
			if c.replay(users, at.commit); users.clashes[at.path] {
				return v, false
			}
			v = c.lookUp(users.replayed, at.path).asFile()
		case v == before && at.fileVersion == after, v == before && isWhole && users.link != squashedAnywhere:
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

// restoreLeftOut adds to files each change that a copy of the user's commit has left out, if the user has rejected
// that. The copy has no change of its own there to clean. cleaned has the paths that were looked at already.
func (c *commitCleaner) restoreLeftOut(commit oid, cleaned map[string]string, files map[string]fileVersion) (restoredAny bool) {
	original := c.dropped().originals[commit]
	if original == nil {
		return false
	}
	for _, path := range slices.Sorted(maps.Keys(c.compare(c.rootOf(original.from), c.rootOf(original.to)))) {
		own := c.original(commit, path)
		at := site{fileAt: fileAt{path, own}, commit: commit, parent: own}
		_, isCleaned := cleaned[path]
		if isCleaned || !c.rules.rejectsWhole(path) || c.rules.allWrittenAgain(at) {
			continue
		}
		if v, exact := c.withUsersCommits(at, own); !exact {
			c.noteInseparable(at)
		} else if v != own {
			files[path], c.paths[path], restoredAny = v, true, true
		}
	}
	return restoredAny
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
		c.usersCommits[commit] = c.mergedFromOthers(commit)
	} else {
		c.usersCommits[commit] = c.dropped().heldBy(commit)
	}
	return c.usersCommits[commit]
}

// mergedFromOthers returns the commits that a merge adds to its first parent, and that the session did not make.
func (c *commitCleaner) mergedFromOthers(merge oid) (added []usersCommits) {
	var latest []oid
	for commit, isReached := range c.reachedFrom(c.parents[merge][1:]) {
		if isReached && !c.has(commit) {
			latest = append(latest, commit)
		}
	}
	if slices.Sort(latest); len(latest) > 1 {
		args := []string{"--independent"}
		for _, id := range latest {
			args = append(args, string(id))
		}
		latest = c.objects.runMergeBase(args...)
	}
	for _, id := range latest {
		if fork := c.objects.mergeBase(c.firstParent(merge), id); fork != id {
			added = append(added, usersCommits{commitRange: commitRange{fork, id}, link: mergedOrCopied})
		}
	}
	return added
}
