package gitrepo

import (
	"context"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// CatchUp plans the opposite of a commit, for a session that sees the user's commits and has an older
// index of its own, from which its next commit would undo them. New is the user's index with the
// session's staged changes, and Old is the user's, which becomes the base.
func CatchUp(ctx context.Context, sides Sides, index tree.Path) (edit tree.Edit, needed bool, err error) {
	pl := newPlanner(ctx, sides.withInferredBase())
	file := index.Rel(pl.Dir)
	worktree, _ := classify(file)
	pl.changedWorktrees = []string{worktree}
	c := pl.finder.worktreeChanges(pl.finder.refMoves())[0]
	now := resolveRef(pl.live.looseRef(worktree+"HEAD"), pl.live.ref)
	if c.headMoved() || !pl.existsEverywhere(worktree) || pl.head.stat(file+".lock").Exists() || pl.operationChanged(worktree) ||
		resolveRef(pl.head.looseRef(worktree+"HEAD"), pl.head.ref) != now || !pl.live.stat(file).Exists() ||
		len(pl.base.index(worktree).differences(pl.live.index(worktree))) == 0 {
		_, err := pl.finish()
		return edit, false, err
	}
	edit = tree.Edit{Path: index, Old: pl.live.stat(file)}
	edit.New = edit.Old
	pl.indexMerger.mergeIndex(c, now, now)
	if merged, ok := pl.edits.byPath[index]; ok {
		edit = merged
		delete(pl.edits.byPath, index)
	}
	// Where both staged one file, the session keeps its index: the commit sorts that out.
	clean := pl.err == nil && len(pl.edits.byPath) == 0 && len(pl.report.notes) == 0
	_, err = pl.finish()
	return edit, clean && err == nil, err
}
