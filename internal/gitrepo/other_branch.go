package gitrepo

import (
	"maps"
	"slices"
	"sync"

	"github.com/wouldbe-cli/wouldbe/internal/revert"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// An otherBranchGuard keeps the files of the user's other branches out of the session's commits.
// When the user switches and the session's HEAD does not follow, the files that the session has not
// written show the other branch. `git commit -a` would record those as a revert of the session's own branch.
type otherBranchGuard struct {
	*usersWorktree
	report *report
	mender *commitMender
}

// withoutOtherBranches returns tip without what the session committed of the user's other branches.
func (g *otherBranchGuard) withoutOtherBranches(tip oid) (mended oid, stalePaths []string) {
	var discarded map[tree.Path]*Rejection
	if g.checkout.Top != "" {
		discarded = g.Discarded()
	}
	switchedTo := g.commitsSwitchedTo()
	if len(switchedTo)+len(discarded) == 0 {
		return tip, nil
	}
	parent := g.parentOfOwnCommits(tip, switchedTo)
	if parent == "" {
		return tip, nil
	}
	merges := g.objects.mergesBetween(parent, tip)
	stale := g.filesFromSwitches(parent, tip, switchedTo, merges)
	if g.Frozen {
		// A discard takes a snapshot's file back to its base.
		maps.Copy(stale, g.filesFromDiscards(parent, g.startCommit(), tip, discarded))
	}
	maps.Copy(stale, g.filesFromDiscards(parent, g.userCommit, tip, discarded))
	mended, clashes := g.mender.mendCommits(parent, tip, stale)
	var afterMerge []string
	if len(clashes) == 0 && len(merges) > 0 {
		mended, afterMerge, clashes = g.mendAfterMerge(merges[0].id, tip, switchedTo)
	}
	stalePaths = slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(afterMerge, maps.Keys(stale)))))
	for _, path := range stalePaths {
		// Only its base shows where such a file came from, so it must not follow the user's next switch.
		if g.hasBase(path) {
			g.report.stale = append(g.report.stale, path)
		}
	}
	if len(clashes) > 0 {
		g.refuseClashes(clashes, stale)
	} else if mended != tip {
		g.report.note("the session's commits had taken in %s from %s, so they land without that, as %s", joinNames(stalePaths), g.describeSource(), mended.short())
	}
	return mended, stalePaths
}

// foreignFiles finds the files that the session's commits up to tip have from a branch that the user has switched to.
func (g *otherBranchGuard) foreignFiles(tip oid) map[string]staleFile {
	if tip == "" || !g.userCheckedOutOther() {
		return nil
	}
	switchedTo := g.commitsSwitchedTo()
	parent := g.parentOfOwnCommits(tip, switchedTo)
	if parent == "" {
		return nil
	}
	return g.filesFromSwitches(parent, tip, switchedTo, g.objects.mergesBetween(parent, tip))
}

// filesFromSwitches finds the files that the commits from parent to tip have from one that the user has switched to.
func (g *otherBranchGuard) filesFromSwitches(parent, tip oid, switchedTo []oid, merges []mergeCommit) map[string]staleFile {
	stale := map[string]staleFile{}
	for _, other := range switchedTo {
		if g.isOtherBranch(parent, other, tip) {
			files := g.filesFromOtherBranch(parent, other, tip)
			g.spareMergedEdits(parent, other, merges, files)
			g.allowForUsersMerges(parent, other, files)
			addNearest(stale, files)
		}
	}
	if len(stale) > 0 {
		g.spareWorkBeforeAnyMove(parent, tip, stale)
		g.spareEarlierWork(parent, tip, stale)
		g.spareUnchangedFiles(stale)
		g.spareOwnSwitches(tip, stale)
		g.allowForOwnCheckouts(parent, stale)
	}
	return stale
}

// spareUnchangedFiles takes out of stale the files that the user's new commits leave alone, if they have made no switch.
// The work tree has shown no other version of those, so what the session has committed there is its own doing.
func (g *otherBranchGuard) spareUnchangedFiles(stale map[string]staleFile) {
	if !g.userOnlyMovedOn() {
		return
	}
	edited := g.objects.changesBetween(g.startCommit(), g.userCommit)
	maps.DeleteFunc(stale, func(path string, _ staleFile) bool { return edited[path] == fileChange{} })
}

// refuseClashes stops the plan at the files in which the session's edits cannot be told from another branch's.
func (g *otherBranchGuard) refuseClashes(clashes []string, stale map[string]staleFile) {
	isInParent := func(path string) bool { return stale[path].user != fileVersion{} }
	names, source := joinNames(clashes), g.describeSource()
	switch {
	case !slices.ContainsFunc(clashes, isInParent):
		g.refuse("the session's commits edit %s from %s, which the session's own branch does not have", names, source)
	case g.userOnlyMovedOn():
		g.refuse("the session's commits edit %s next to lines from %s, which the session's own branch does not have", names, source)
	default:
		g.refuse("the session's commits hold %s as it is on %s, which would revert your commits", names, source)
	}
}

// describeSource names the branch from which the work tree has shown foreign files.
func (g *otherBranchGuard) describeSource() string {
	switch {
	case g.userOnlyMovedOn():
		return "your branch"
	case g.userStayedOnBranch():
		return "your rewritten branch"
	}
	return "a branch that you switched to"
}

// addNearest adds to stale the files that a later commit of the user's explains at least as well as an earlier one did.
func addNearest(stale, later map[string]staleFile) {
	for path, s := range later {
		if earlier, found := stale[path]; !found || s.linesApart <= earlier.linesApart {
			stale[path] = s
		}
	}
}

// isOtherBranch reports whether the files of the commit other are foreign to the session's commits from parent to tip.
func (g *otherBranchGuard) isOtherBranch(parent, other, tip oid) bool {
	isAhead := g.objects.isInHistory(other, parent) || g.divergedOnOneBranch(parent, other)
	wasMerged := g.objects.isInHistory(tip, other) && !g.objects.isInHistory(parent, other)
	isOwnStart := g.FromRevision && other == oid(g.checkout.Start.Commit)
	return !isAhead && !wasMerged && !isOwnStart
}

// bothStayedOnBranch reports whether the user and the session are both on the branch where the session began.
func (g *otherBranchGuard) bothStayedOnBranch() bool {
	first := refValue(g.checkout.Start.Head)
	return g.live.looseRef(g.worktree+"HEAD") == first && g.head.looseRef(g.worktree+"HEAD") == first
}

// onlyRewroteUsersBranch reports whether the session has rebased the branch on which it began, at the commit user, and
// both sides are still on it. That commit's files are then the session's own, although its history has only copies.
func (g *otherBranchGuard) onlyRewroteUsersBranch(user oid) bool {
	return g.bothStayedOnBranch() && user == g.startCommit() && slices.ContainsFunc(g.sessionsLog(g.worktree), logsRebaseStart)
}

// divergedOnOneBranch reports whether both sides are still on the branch where the session began, with the user at
// other, and parent is the session's own work, which an earlier commit has put on a side branch. Nobody has switched,
// unless to a new name for the same line of work.
func (g *otherBranchGuard) divergedOnOneBranch(parent, other oid) bool {
	isOwnWork := g.live.ref(branchPrefix+"wouldbe/"+g.Session).id() == parent
	return isOwnWork && other == g.userCommit && (g.bothStayedOnBranch() || g.userOnlyBranchedOff())
}

// userOnlyBranchedOff reports whether the user is at the tip of the branch where the session began, if under another name,
// while the session has stayed on that branch or has been held back.
func (g *otherBranchGuard) userOnlyBranchedOff() bool {
	first, own := refValue(g.checkout.Start.Head), g.head.looseRef(g.worktree+"HEAD")
	ownBranch, _ := own.target()
	sessionStayed := own == first || g.isHeldBackBranch(ownBranch)
	return sessionStayed && len(g.loggedSwitches()) == 0 && g.userCommit == resolveRef(first, g.live.ref)
}

// parentOfOwnCommits returns the commit on which the session made the first of tip's commits that the
// user does not have, or "" if there is none. The user's commits are not its own, even if the user has rewritten them
// since, and neither are the copies that a rebase has made of them.
func (g *otherBranchGuard) parentOfOwnCommits(tip oid, switchedTo []oid) oid {
	known := slices.Concat(switchedTo, g.usersTipsBefore(g.worktree, logsRewrite))
	if start := oid(g.checkout.Start.Commit); start != "" {
		known = append(known, start)
	}
	return g.lastCopyOfUsers(g.objects.parentOfNewCommits(tip, known), tip, known)
}

// filesFromOtherBranch finds the files in which tip differs from parent because the commit other was
// checked out in the work tree. The session either never wrote such a file, or edited that version of it.
func (g *otherBranchGuard) filesFromOtherBranch(parent, other, tip oid) map[string]staleFile {
	shown, committed := g.objects.changesBetween(parent, other), g.ownChanges(parent, tip)
	var versions []fileVersion
	for path, c := range shown {
		if own, both := committed[path]; both {
			versions = append(versions, c.before, c.after, own.after)
		} else {
			delete(shown, path)
		}
	}
	blobs := g.objects.readBlobs(versions)
	stale := map[string]staleFile{}
	isOutdated := sync.OnceValue(func() bool {
		start := g.startCommit()
		return g.objects.isInHistory(parent, other) && (start == "" || g.objects.isInHistory(other, start))
	})
	sinceStart := sync.OnceValue(func() map[string]fileChange { return g.objects.changesBetween(g.startCommit(), other) })
	for path, c := range shown {
		own := committed[path].after
		if c.after == (fileVersion{}) && !g.hasBase(path) {
			own = committed[path].atOldName()
		}
		file := shownFile{path: path, fileChange: c, blobs: blobs, isCheckedOut: other == g.userCommit, isOutdated: isOutdated, sinceStart: sinceStart}
		if g.cameFromWorkTree(file, own) {
			apart := revert.LinesApart(blobs[c.after.id], blobs[own.id])
			stale[path] = staleFile{user: c.before, base: blobs[c.after.id], baseMode: c.after.mode, linesApart: apart}
		} else if own == (fileVersion{}) && g.userDeletedOthers(file) {
			stale[path] = staleFile{user: c.before}
		}
	}
	if len(stale) == 0 {
		return stale
	}
	g.traceRenamesOnOtherBranch(parent, other, tip, committed, stale)
	// To take out only the new name of a renamed file would leave it under neither.
	for path, c := range g.objects.changesBetween(parent, tip, "-M") {
		if _, comesBack := stale[path]; !comesBack && stale[c.movedTo].user == (fileVersion{}) {
			delete(stale, c.movedTo)
		}
	}
	return stale
}

// traceRenamesOnOtherBranch finds the stale files that the session has edited under a name which the commit other gave
// them, and records where and how parent has them.
func (g *otherBranchGuard) traceRenamesOnOtherBranch(parent, other, tip oid, committed map[string]fileChange, stale map[string]staleFile) {
	// An earlier commit may have another version, even if tip has that of other.
	everModified := sync.OnceValue(func() map[string]bool { return g.objects.pathsModifiedBetween(parent, tip) })
	for oldName, rename := range g.objects.changesBetween(parent, other, "-M") {
		s, isStale := stale[rename.movedTo]
		if !isStale {
			continue
		}
		if isEdited := committed[rename.movedTo].after != rename.after || everModified()[rename.movedTo]; isEdited {
			s.user, s.usersName = rename.before, oldName
			stale[rename.movedTo] = s
		}
	}
}

// atOldName returns what a change leaves at its own path, which is nothing after a rename.
func (c fileChange) atOldName() fileVersion {
	if c.movedTo != "" {
		return fileVersion{}
	}
	return c.after
}
