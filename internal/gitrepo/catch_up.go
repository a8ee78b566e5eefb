package gitrepo

import (
	"context"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// CatchUp plans to bring the user's index into a session. It is for a session that sees the user's commits
// but has an older index of its own, from which its next commit would undo them.
//
// The edit's New is the user's index with the session's staged changes added. Its Old is the user's index,
// which becomes the base.
func CatchUp(ctx context.Context, sides Sides, index tree.Path) (edit tree.Edit, needed bool, err error) {
	pl := newPlanner(ctx, sides.withInferredBase())
	file := index.Rel(pl.Dir)
	worktree, _ := classify(file)
	pl.changedWorktrees = []string{worktree}
	c := pl.finder.worktreeChanges(pl.finder.refMoves())[0]
	now := resolveRef(pl.live.looseRef(worktree+"HEAD"), pl.live.ref)
	if !indexIsBehind(pl.comparison, c, now) {
		_, err := pl.finish()
		return edit, false, err
	}
	edit = tree.Edit{Path: index, Old: pl.live.stat(file)}
	edit.New = edit.Old
	// The session's files do not move with a rename here, so its index must not either.
	pl.indexMerger.ignoresRenames = true
	pl.indexMerger.mergeIndex(c, now, now)
	if merged, ok := pl.edits.byPath[index]; ok {
		edit = merged
		delete(pl.edits.byPath, index)
	}
	// If the user and the session both staged one file, the session keeps its index. Plan merges the two later.
	clean := pl.err == nil && len(pl.edits.byPath) == 0 && len(pl.report.notes) == 0
	_, err = pl.finish()
	return edit, clean && err == nil, err
}

// indexIsBehind reports whether the user's index has changed under a session that could take the change:
// the session is at the user's commit, userCommit, without having moved HEAD itself, and its git is idle.
func indexIsBehind(repo *comparison, c worktreeChange, userCommit oid) bool {
	if c.headMoved() || !repo.existsEverywhere(c.worktree) {
		return false
	}
	file := c.worktree + "index"
	if gitIsBusy := repo.head.stat(file+".lock").Exists() || repo.operationChanged(c.worktree); gitIsBusy {
		return false
	}
	sessionCommit := resolveRef(repo.head.looseRef(c.worktree+"HEAD"), repo.head.ref)
	if sessionCommit != userCommit || !repo.live.stat(file).Exists() {
		return false
	}
	return repo.userChangedIndex(c.worktree)
}
