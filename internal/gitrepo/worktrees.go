package gitrepo

import (
	"path/filepath"
	"slices"
	"strings"
)

// realWorktrees answers questions about the user's worktrees, above all which branches they are using.
type realWorktrees struct {
	*comparison
}

// usesBranch reports whether a real worktree has a branch checked out, or is rebasing or bisecting it.
func (w *realWorktrees) usesBranch(worktree, branch string) bool {
	return w.live.looseRef(worktree+"HEAD") == symbolicRef(branch) || slices.Contains(w.live.branchesInOperation(worktree), branch)
}

func (w *realWorktrees) isCheckedOut(branch string) bool {
	return slices.ContainsFunc(w.live.worktrees(), func(worktree string) bool { return w.usesBranch(worktree, branch) })
}

// checkedOutElsewhere finds the branches that a worktree is using, and that the session may have moved or
// deleted from another worktree. The index and files of the first worktree would not move along, so its
// next commit would undo the move. The result maps each such branch to that worktree.
func (w *realWorktrees) checkedOutElsewhere(moves map[string]refMove, changes []worktreeChange) map[string]string {
	if len(moves) == 0 {
		return nil
	}
	worktrees := w.live.worktrees()
	onlyOneWorktree := len(worktrees) == 1 && len(changes) == 1
	found := map[string]string{}
	for _, worktree := range worktrees {
		c := changeIn(changes, worktree)
		if w.isBare(worktree) || w.removalLands(c) {
			continue
		}
		branch, _ := w.live.looseRef(worktree + "HEAD").target()
		if move, moved := moves[branch]; moved && !onlyOneWorktree && !w.movedIn(c, branch, move) {
			found[branch] = worktree
		}
		if w.existsEverywhere(worktree) && w.operationChanged(worktree) {
			continue
		}
		for _, branch := range w.live.branchesInOperation(worktree) {
			found[branch] = worktree
		}
	}
	return found
}

// isBare reports whether worktree names the main HEAD of a bare repository, which has no files.
func (w *realWorktrees) isBare(worktree string) bool {
	return worktree == "" && slices.ContainsFunc(w.live.lines("config"), func(line string) bool {
		return strings.EqualFold(strings.Join(strings.Fields(line), ""), "bare=true")
	})
}

// movedIn reports whether the session moved a branch while working in the worktree of c, or switched that
// worktree away from the branch.
func (w *realWorktrees) movedIn(c worktreeChange, branch string, move refMove) bool {
	onBranch := symbolicRef(branch)
	if c.head.from == onBranch && c.head.to != onBranch {
		return c.head.to != ""
	}
	log := c.worktree + "logs/HEAD"
	if w.changed[log] {
		earlier, later, tip := w.base, w.head, move.to.id()
		if w.Undo {
			earlier, later, tip = w.head, w.base, move.from.id()
		}
		for _, line := range without(later.lines(log), earlier.lines(log), itself) {
			if _, to := w.format.parseLogEntry(line); to == tip {
				return true
			}
		}
	}
	// Reflogs may be turned off or expired. A commit, a merge and a reset leave other traces.
	leftTraces := w.changed[c.worktree+"COMMIT_EDITMSG"] || w.changed[c.worktree+"ORIG_HEAD"]
	return c.head.to == onBranch && (leftTraces || len(c.staged) > 0)
}

// otherUserOf finds another worktree that will still be using the branch to which the session switched in
// c. Git lets only one worktree use a branch, because a commit in either would move the branch under the
// other.
func (w *realWorktrees) otherUserOf(c worktreeChange, changes []worktreeChange) (worktree string, found bool) {
	branch, ok := c.head.to.target()
	if !ok {
		return "", false
	}
	for _, worktree := range w.live.worktrees() {
		other := changeIn(changes, worktree)
		if worktree == c.worktree || w.isBare(worktree) || w.removalLands(other) {
			continue
		}
		switchesAway := other.head.to != "" && other.head.to != other.head.from
		if !switchesAway && w.usesBranch(worktree, branch) {
			return worktree, true
		}
	}
	return "", false
}

// removalLands reports whether the session's removal of a linked worktree is to land.
func (w *realWorktrees) removalLands(c worktreeChange) bool {
	return c.head.from != "" && c.head.to == "" && !w.filesStay(c.worktree)
}

// checkNameNotReused refuses a worktree that the session added under the name of one that it had wrongly
// pruned. The new worktree would replace the HEAD and index of the user's.
func (w *realWorktrees) checkNameNotReused(worktree string) {
	if !w.changed[worktree+"gitdir"] || !w.existsEverywhere(worktree) {
		return
	}
	pointer := w.recordedPointer(w.Live, worktree)
	if pointer != w.recordedPointer(w.Head, worktree) && w.filesStay(worktree) {
		w.refuse("the session gave the name of your worktree at %s to another", filepath.Dir(pointer))
	}
}

// describeWorktree names a worktree in a note.
func describeWorktree(worktree string) string {
	if worktree == "" {
		return "the main worktree"
	}
	return "worktree " + worktreeName(worktree)
}

// worktreeName returns the NAME of "worktrees/NAME/".
func worktreeName(worktree string) string {
	return strings.Trim(strings.TrimPrefix(worktree, "worktrees"), "/")
}
