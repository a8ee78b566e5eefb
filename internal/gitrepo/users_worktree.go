package gitrepo

import (
	"slices"
	"strings"
)

// A usersWorktree is one of the user's worktrees. It says what the user has done there since the session began, and
// which of its files the session has changed.
type usersWorktree struct {
	*comparison
	// checkout has no Top if the work tree's files cannot be found. Commits are then only flagged.
	checkout Checkout
	worktree string
	// userCommit is the commit that the user has checked out.
	userCommit oid
	// startChecked means that startCommit has looked for the starting commit.
	startChecked bool
}

// startCommit returns the commit at which the session began. If the user has pruned that commit, or has
// made the repository anew, it returns "", so that all of the history counts as the user's new work.
func (u *usersWorktree) startCommit() oid {
	if !u.startChecked && !u.objects.hasCommit(oid(u.checkout.Start.Commit)) {
		u.checkout.Start.Commit = ""
	}
	u.startChecked = true
	return oid(u.checkout.Start.Commit)
}

// userCommitIn returns the latest commit in the history of tip that the user has made during the session
// and still has checked out, or "". A later one on the branch where the session began takes its place, or that
// would be mended like one of the session's own.
func (u *usersWorktree) userCommitIn(tip oid) oid {
	user := u.ifMadeDuringSession(u.lastSharedCommit(u.userCommit, tip))
	if user == "" {
		return ""
	}
	if later := u.commitOnLeftBranchIn(tip); later != "" && u.objects.isInHistory(later, user) {
		return later
	}
	return user
}

// commitOnLeftBranchIn returns the latest commit in the history of tip that the user has made on the branch where
// the session began, before they switched to another. It returns "" if there is none.
func (u *usersWorktree) commitOnLeftBranchIn(tip oid) oid {
	left := resolveRef(refValue(u.checkout.Start.Head), u.live.ref)
	if left == "" || left == u.userCommit {
		return ""
	}
	return u.ifMadeDuringSession(u.lastSharedCommit(left, tip))
}

// userCommitUnder returns the user's latest commit whose content a move of a branch replaces or builds on.
// It returns "" if the user has made no such commit during the session, or is not using the branch.
func (u *usersWorktree) userCommitUnder(name string, move refMove) oid {
	now, head := u.live.ref(name), symbolicRef(name)
	inUse := now == "" || head == refValue(u.checkout.Start.Head) || head == u.live.looseRef(u.worktree+"HEAD")
	if !strings.HasPrefix(name, branchPrefix) || move.to.id() == "" {
		return ""
	} else if !inUse && !u.userAdvanced(name) {
		return ""
	}
	switch now {
	case "":
		return u.userCommitUnderNewBranch(move.to.id())
	case move.from:
		return u.ifMadeDuringSession(now.id())
	}
	return u.ifMadeDuringSession(u.lastSharedCommit(now.id(), move.to.id()))
}

// userCommitUnderNewBranch is userCommitIn, but also finds a commit on the branch that the user has left.
func (u *usersWorktree) userCommitUnderNewBranch(tip oid) oid {
	if user := u.userCommitIn(tip); user != "" || u.checkout.Start.Commit == "" {
		return user
	}
	return u.commitOnLeftBranchIn(tip)
}

// joinsFirstBranch reports whether tip has the commit where the session began, while user, which is in its history too, lacks it.
func (u *usersWorktree) joinsFirstBranch(user, tip oid) bool {
	start := u.startCommit()
	return start != "" && !u.objects.isInHistory(user, start) && u.objects.isInHistory(tip, start)
}

// userAdvanced reports whether the user has committed on a branch, or pulled or merged into it, since the session was made.
func (u *usersWorktree) userAdvanced(name string) bool {
	return slices.ContainsFunc(u.live.lines("logs/"+name), func(line string) bool {
		_, commit := u.format.parseLogEntry(line)
		isRecentAdvance := logTime(line) >= u.Began.Unix() && (logsCommit(line) || logsMerge(line))
		// The log counts whole seconds, so a commit from just before the session may pass for a recent one.
		return isRecentAdvance && u.startCommit() != commit && u.objects.isInHistory(commit, u.startCommit())
	})
}

// lastSharedCommit returns the latest commit in the history of user that the session's tip descends from.
// It returns "" if the user is still at the commit where the session began.
func (u *usersWorktree) lastSharedCommit(user, tip oid) oid {
	if user == oid(u.checkout.Start.Commit) {
		return ""
	}
	return u.objects.mergeBase(user, tip)
}

// ifMadeDuringSession returns commit if it was made after the session began, and otherwise "".
func (u *usersWorktree) ifMadeDuringSession(commit oid) oid {
	if commit == "" || commit == oid(u.checkout.Start.Commit) || u.objects.isInHistory(u.startCommit(), commit) {
		return ""
	}
	// The session has merged a branch that it did not begin on. What that branch lacks is no edit of the user's.
	if start := u.startCommit(); u.FromRevision && start != "" && !u.objects.isInHistory(commit, start) {
		return ""
	}
	return commit
}
