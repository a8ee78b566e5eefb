package gitrepo

import (
	"slices"
	"strings"
)

// planExactCopy plans a change that cannot be merged, for the reason why. It lands as the session has it
// if the user has not touched the repository, and is a conflict otherwise. Objects are still only added.
func (pl *planner) planExactCopy(why string) {
	pl.copiesRefs = true
	paths := pl.pathsToCopy()
	pl.describeExactCopy(why)
	if pl.report.isEmpty() {
		return
	}
	for _, rel := range slices.Concat(paths, []string{"HEAD", "packed-refs", reftableList}) {
		if pl.userChangedFile(rel) {
			pl.refuse("you and the session both changed the repository, which cannot be merged: %s", why)
		}
	}
	for _, rel := range paths {
		pl.edits.copyFromSession(rel)
		worktree, class := classify(rel)
		if rel == worktree+"gitdir" {
			pl.worktrees.checkNameNotReused(worktree)
		}
		hasLock := slices.Contains([]pathClass{indexFile, headRef, packedRefs}, class) || strings.HasSuffix(rel, reftableList)
		if hasLock {
			pl.edits.lock(rel)
		}
	}
	if pl.changed["worktrees"] && !pl.head.stat("worktrees").Exists() {
		pl.edits.removeIfEmptied("worktrees")
	}
	pl.planObjects()
}

// pathsToCopy returns the changed paths that an exact copy takes from the session.
func (pl *planner) pathsToCopy() []string {
	var paths []string
	for _, p := range pl.Changed {
		rel := p.Rel(pl.Dir)
		worktree, class := classify(rel)
		neverCopied := slices.Contains([]pathClass{temporaryFile, gitObject, lfsObject, annexObject, shallowList}, class)
		if neverCopied || pl.wronglyPruned(worktree) {
			continue
		}
		// Copying the removal of the directory "worktrees" would remove the record of every worktree.
		if rel != "worktrees" || pl.head.stat(rel).Exists() {
			paths = append(paths, rel)
		}
	}
	return paths
}

// userChangedFile reports whether the user has changed a file in a way that an exact copy must not replace.
func (pl *planner) userChangedFile(rel string) bool {
	_, class := classify(rel)
	if class == disposableFile || pl.base.sameAs(pl.live, rel) {
		return false
	}
	return class != indexFile || !indexOnlyRefreshed(pl.comparison, rel)
}

// describeExactCopy writes as much of a summary as can be had. It reads a reftable with a planner of its
// own, so that a failure to read it costs only the detail. It writes nothing if the session has only
// compacted a reftable.
func (pl *planner) describeExactCopy(why string) {
	trial := newPlanner(pl.ctx, pl.Sides)
	if pl.head.hasReftable() {
		// A reftable lands as it is, so the commits that it names cannot be replaced by mended ones.
		if stalePaths := trial.describeReftable(); len(stalePaths) > 0 {
			refuseStale(pl.comparison, stalePaths)
		}
		if trial.report.isEmpty() && onlyCompactedReftable(trial.comparison) {
			return
		}
	}
	if trial.err == nil && len(trial.report.summary) > 0 {
		*pl.report, pl.edits.requiredObjects = *trial.report, trial.edits.requiredObjects
		return
	}
	pl.report.summarize("changed, and cannot be shown in detail: %s", why)
	for _, worktree := range pl.changedWorktrees {
		pl.describer.describeOperations(worktree)
	}
	pl.describer.flagPointers()
	pl.describer.describeAnnex()
}

// describeReftable describes what changed in a reftable, and records the objects that its refs need. It
// returns the files in which the session's commits left out the user's edits.
func (pl *planner) describeReftable() (stalePaths []string) {
	loadReftables(pl.comparison)
	moves := pl.finder.refMoves()
	changes := pl.finder.worktreeChanges(moves)
	pl.describer.describe(moves, changes)
	stalePaths = pl.keepUsersCommits(moves, changes)
	after := pl.head.refs()
	after["HEAD"] = pl.head.reftableHead
	pl.newDropFinder(after).check(nil)
	pl.edits.requireObject(pl.head.reftableHead.id())
	for _, move := range moves {
		pl.edits.requireObject(move.to.id())
	}
	return stalePaths
}
