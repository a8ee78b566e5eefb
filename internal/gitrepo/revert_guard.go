package gitrepo

import (
	"maps"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/revert"
)

// A revertGuard keeps the session's commits from undoing, by accident, the commits that the user has made
// in one worktree since the session began. A nil revertGuard checks nothing.
type revertGuard struct {
	*usersWorktree
	report      *report
	writer      *objectWriter
	rewriter    *commitRewriter
	indexMerger *indexMerger
	submodules  *submodules

	staleFinder   *staleFinder
	mender        *commitMender
	otherBranches *otherBranchGuard
	halfRenames   *halfRenameGuard
	withdrawals   *withdrawalGuard

	// stalePaths lists the files that mend has found stale, whether or not it could mend them.
	stalePaths []string
}

// mend takes the accidental reverts out of the commits that the session has checked out, and out of its
// index. It updates moves and c to match.
func (g *revertGuard) mend(moves map[string]refMove, c *worktreeChange) {
	if !g.existsEverywhere(g.worktree) {
		return
	}
	g.checkUsersOperation(*c)
	g.recordMendedSubmodules(c)
	current := g.head.looseRef(g.worktree + "HEAD")
	branch, attached := current.target()
	if move := moves[branch]; attached && move.to.id() != "" {
		tip := g.mendTip(move.to.id(), func(tip oid) oid { return g.userCommitUnder(branch, refMove{move.from, refValue(tip)}) })
		moves[branch] = refMove{move.from, refValue(g.settleWithdrawals(*c, tip))}
	} else if !attached && c.headMoved() {
		g.settleWithdrawals(*c, g.mendTip(c.to, g.userCommitIn))
	}
	g.mendEarlierBranches(moves, branch)
	g.mendLeftBranches(moves, branch)
	g.moveToRewritten(c)
	g.mendStaged(c)
	g.withdrawals.flagStaged(*c)
}

// settleWithdrawals checks tip, where c leaves the session, for what the user has thrown away, and returns the new tip.
func (g *revertGuard) settleWithdrawals(c worktreeChange, tip oid) oid {
	if g.checkout.Top == "" || !slices.ContainsFunc(c.staged, g.withdrawals.mayBeWithdrawn) {
		return tip
	}
	return g.withdrawals.settle(tip)
}

// mendEarlierBranches mends the branches, other than current, whose last commit the session made in this worktree.
// Like a commit on current, such a commit may hold the files of a branch that the user had switched to.
func (g *revertGuard) mendEarlierBranches(moves map[string]refMove, current string) {
	committedHere := g.committedFromFiles()
	for _, name := range sortedNames(moves) {
		move, tip := moves[name], moves[name].to.id()
		isOtherBranch := name != current && strings.HasPrefix(name, branchPrefix)
		if isOtherBranch && committedHere[tip] {
			mended, stale := g.otherBranches.withoutOtherBranches(g.rewriter.rewrittenID(tip))
			mended = g.halfRenames.restoreOldNames(mended)
			moves[name], g.stalePaths = refMove{move.from, refValue(mended)}, append(g.stalePaths, stale...)
		}
	}
}

// mendLeftBranches mends the branches, other than current, on which both sides have committed. The session was on
// such a branch while it saw the user's HEAD, and left the branch when the user did.
func (g *revertGuard) mendLeftBranches(moves map[string]refMove, current string) {
	for _, name := range sortedNames(moves) {
		move, tip := moves[name], moves[name].to.id()
		isOtherBranch := name != current && strings.HasPrefix(name, branchPrefix)
		if !isOtherBranch || tip == "" || !g.userAdvanced(name) {
			continue
		}
		if user := g.userCommitUnder(name, move); user != "" && g.objects.isInHistory(tip, user) {
			mended, stale := g.restoreUsersEdits(user, tip)
			moves[name], g.stalePaths = refMove{move.from, refValue(mended)}, append(g.stalePaths, stale...)
		}
	}
}

// mendTip takes the accidental reverts out of the commits that lead to tip, and returns the new tip.
// userCommitFor finds the user's commit that a tip builds on.
func (g *revertGuard) mendTip(tip oid, userCommitFor func(tip oid) oid) oid {
	tip, stale := g.otherBranches.withoutOtherBranches(g.rewriter.rewrittenID(tip))
	g.stalePaths = append(g.stalePaths, stale...)
	if user := userCommitFor(tip); user != "" && g.objects.isInHistory(tip, user) {
		tip, stale = g.restoreUsersEdits(user, tip)
		g.stalePaths = append(g.stalePaths, stale...)
	}
	return g.halfRenames.restoreOldNames(tip)
}

// restoreUsersEdits puts the user's edits back into each of the session's commits that left them out by
// accident, and returns the new tip and the files concerned. The accident happens when the session commits
// just after the user, or writes back a file that it read earlier. Edits that do not merge are a conflict.
func (g *revertGuard) restoreUsersEdits(user, tip oid) (restored oid, stalePaths []string) {
	stale := g.staleFinder.staleFiles(user, tip)
	stalePaths = slices.Sorted(maps.Keys(stale))
	g.report.stale = append(g.report.stale, stalePaths...)
	restored, clashes := g.mender.mendCommits(user, tip, stale)
	if len(clashes) > 0 {
		refuseStale(g.comparison, clashes)
	} else if restored != tip {
		g.report.note("the session's commits had left out your commit's changes to %s, so those are put back, in %s",
			joinNames(stalePaths), restored.short())
	}
	return restored, stalePaths
}

// refuseStale records the conflict for stale files that cannot be mended.
func refuseStale(repo *comparison, paths []string) {
	repo.refuse("the session's commits would take back your commit's changes to %s, which it had not seen", joinNames(paths))
}

// flagMoves flags the moves of branches, and of a detached HEAD, that take back the user's lines.
func (g *revertGuard) flagMoves(moves map[string]refMove, c worktreeChange) {
	for _, name := range sortedNames(moves) {
		if user := g.userCommitUnder(name, moves[name]); user != "" {
			g.flagTakenBack(user, moves[name].to.id())
		}
	}
	if c.head.to.id() == "" || !c.headMoved() {
		return
	}
	if user := g.userCommitIn(c.to); user != "" {
		g.flagTakenBack(user, c.to)
	}
}

// branchTip returns the commit for a new branch. commitOn makes that commit from the session's work. If
// the user's later commits do not merge with the work, the branch starts from before those commits.
// So it does if the work crosses a rename, because here the two are merged only path by path.
func (g *revertGuard) branchTip(c worktreeChange, crossesRename bool, commitOn func(worktreeChange) oid) oid {
	if g == nil {
		return commitOn(c)
	}
	var olderParents []oid
	if !c.headMoved() {
		olderParents = []oid{oid(g.checkout.Followed.Commit), oid(g.checkout.Start.Commit)}
		// The session may have made a commit and discarded it, or the user may have pruned one.
		olderParents = slices.DeleteFunc(olderParents, func(id oid) bool { return id != "" && !g.objects.hasCommit(id) })
		if crossesRename && len(olderParents) > 0 && olderParents[0] != "" {
			c.to, olderParents = olderParents[0], olderParents[1:]
		}
	} else if c.to != "" {
		// The uncommitted work may put a file right again, and so hide that a commit below it holds another branch's.
		c.to, _ = g.otherBranches.withoutOtherBranches(c.to)
		c.to = g.settleWithdrawals(c, g.halfRenames.restoreOldNames(c.to))
	}
	tip := commitOn(c)
	for {
		if tip != c.to {
			tip = g.withdrawals.takeOut(c.to, tip, g.withdrawals.withdrawnFiles(c.to, tip))
		}
		if tip != "" {
			tip, _ = g.otherBranches.withoutOtherBranches(tip)
		}
		user := g.userCommitUnderNewBranch(tip)
		if user == "" || g.wasMergedIn(c, user) {
			return tip
		}
		mended, clashes := g.mender.mendCommits(user, tip, g.staleFinder.staleFiles(user, tip))
		if len(clashes) == 0 {
			g.flagTakenBack(user, mended)
			return mended
		} else if len(olderParents) == 0 {
			refuseStale(g.comparison, clashes)
			return tip
		}
		c.to, olderParents = olderParents[0], olderParents[1:]
		tip = commitOn(c)
	}
}

// wasMergedIn reports whether the session has stayed on its first branch, and has itself merged or rebased on
// user, a commit of the branch that the user has switched to. What that branch lacks is no edit of the user's.
func (g *revertGuard) wasMergedIn(c worktreeChange, user oid) bool {
	first, start := refValue(g.checkout.Start.Head), g.startCommit()
	stayed := c.head.from == first && c.head.to == first && c.headMoved()
	userLeft := g.live.looseRef(g.worktree+"HEAD") != first
	return stayed && userLeft && !g.objects.isInHistory(user, start)
}

// flagTakenBack flags the files in which tip takes back lines that the user committed during the session.
func (g *revertGuard) flagTakenBack(user, tip oid) {
	since := g.startCommit()
	if g.joinsFirstBranch(user, tip) {
		// The user has not removed what their commit never had.
		since = g.objects.mergeBase(since, user)
	}
	edited := g.objects.changesBetween(since, user, "-M")
	for path, c := range maps.Clone(edited) {
		if c.movedTo != "" {
			delete(edited, path)
			edited[c.movedTo] = c
		}
	}
	changes := g.objects.changesBetween(user, tip, "-M")
	var versions []fileVersion
	for path, c := range changes {
		if edit, both := edited[path]; both {
			versions = append(versions, edit.before, c.before, c.after)
		} else {
			delete(changes, path)
		}
	}
	blobs := g.objects.readBlobs(versions)
	for _, path := range slices.Sorted(maps.Keys(changes)) {
		c := changes[path]
		if c.before.mode == modeGitlink && c.after.mode == modeGitlink {
			if g.submodules.leavesOut(g.checkout.Top, path, c) {
				g.report.addTakenBack(path)
			}
		} else if revert.Any(blobs[edited[path].before.id], blobs[c.before.id], blobs[c.after.id]) {
			g.report.addTakenBack(path)
		}
	}
}
