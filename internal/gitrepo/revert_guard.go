package gitrepo

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/revert"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A Workspace ties a repository to the work tree that the session was made for.
type Workspace struct {
	// GitDir is the work tree's own git directory.
	GitDir tree.Path
	// Start is the user's position when the session was made, and Followed the last one that the
	// session's files were brought up to.
	Start, Followed Position
	// Created is when the session was made.
	Created time.Time
	// File describes a path, relative to the work tree. It returns false unless the session has changed that file.
	File func(path string) (WorkFile, bool)
}

// A WorkFile is a file that the session has changed.
type WorkFile struct {
	// Base is the real version that the session built on, unless Unknown is set. Live is the real version now.
	Base, Live tree.Node
	Unknown    bool
}

// A revertGuard keeps the session's commits from undoing, by accident, the commits that the user has made
// since the session began. A nil revertGuard checks nothing.
type revertGuard struct {
	*comparison
	report   *report
	writer   *objectWriter
	rewriter *commitRewriter

	workspace *Workspace
	worktree  string
	// userCommit is the commit that the user has checked out.
	userCommit oid
}

// keepUsersCommits checks the session's commits against the user's. If commits undo the user's edits by
// accident, it mends them, updates moves and changes to match, and returns the files concerned. Commits
// that undo the user's edits on purpose are only flagged.
func (g *revertGuard) keepUsersCommits(moves map[string]refMove, changes []worktreeChange) (stalePaths []string) {
	if g == nil {
		return nil
	}
	own := slices.IndexFunc(changes, func(c worktreeChange) bool { return c.worktree == g.worktree })
	current := g.head.looseRef(g.worktree + "HEAD")
	for _, name := range sortedNames(moves) {
		isCheckedOut := own >= 0 && current == refValue("ref: "+name)
		if move := moves[name]; isCheckedOut && move.to.id() != "" {
			stalePaths = g.mendMove(name, &move)
			moves[name] = move
			g.moveToRewritten(&changes[own])
		}
		if user := g.userCommitUnder(name, moves[name]); user != "" {
			g.flagTakenBack(user, moves[name].to.id())
		}
	}
	return stalePaths
}

// mendMove takes the accidental reverts out of the commits of the session's own branch. It returns the
// files that they were in.
func (g *revertGuard) mendMove(name string, move *refMove) []string {
	tip, fromOtherBranches := g.withoutOtherBranches(move.to.id())
	move.to = refValue(tip)
	user := g.userCommitUnder(name, *move)
	if user == "" || !g.objects.isInHistory(tip, user) {
		return fromOtherBranches
	}
	tip, stale := g.restoreUsersEdits(user, tip)
	move.to = refValue(tip)
	return append(fromOtherBranches, stale...)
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
		olderParents = []oid{oid(g.workspace.Followed.Commit), oid(g.workspace.Start.Commit)}
		if crossesRename && g.objects.hasCommit(olderParents[0]) {
			c.to, olderParents = olderParents[0], olderParents[1:]
		}
	}
	tip := commitOn(c)
	for {
		if tip != "" {
			tip, _ = g.withoutOtherBranches(tip)
		}
		user := g.ifMadeDuringSession(g.lastSharedCommit(g.userCommit, tip))
		if user == "" {
			return tip
		}
		mended, clashes := g.mendCommits(user, tip, g.staleFiles(user, tip))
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

// userCommitUnder returns the user's latest commit whose content a move of a branch replaces or builds on.
// It returns "" if the user has made no such commit during the session, or is not using the branch.
func (g *revertGuard) userCommitUnder(name string, move refMove) oid {
	now, head := g.live.ref(name), refValue("ref: "+name)
	inUse := now == "" || head == refValue(g.workspace.Start.Head) || head == g.live.looseRef(g.worktree+"HEAD")
	if !strings.HasPrefix(name, branchPrefix) || !inUse || move.to.id() == "" {
		return ""
	}
	if now == "" {
		return g.ifMadeDuringSession(g.lastSharedCommit(g.userCommit, move.to.id()))
	} else if now == move.from {
		return g.ifMadeDuringSession(now.id())
	}
	return g.ifMadeDuringSession(g.lastSharedCommit(now.id(), move.to.id()))
}

// lastSharedCommit returns the latest commit in the history of user that the session's tip descends from.
// It returns "" if the user is still at the commit where the session began.
func (g *revertGuard) lastSharedCommit(user, tip oid) oid {
	if user == oid(g.workspace.Start.Commit) {
		return ""
	}
	return g.objects.mergeBase(user, tip)
}

// ifMadeDuringSession returns commit if it was made after the session began. It returns "" if the commit
// is older, or if its age cannot be told because the user has pruned the starting commit.
func (g *revertGuard) ifMadeDuringSession(commit oid) oid {
	start := oid(g.workspace.Start.Commit)
	if commit == "" || commit == start {
		return ""
	}
	if !g.objects.hasCommit(start) || g.objects.isInHistory(start, commit) {
		return ""
	}
	return commit
}

// flagTakenBack flags the files in which tip takes back lines that the user committed during the session.
func (g *revertGuard) flagTakenBack(user, tip oid) {
	edited := g.objects.changesBetween(oid(g.workspace.Start.Commit), user, "-M")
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
		if revert.Any(blobs[edited[path].before.id], blobs[c.before.id], blobs[c.after.id]) {
			g.report.addTakenBack(path)
		}
	}
}
