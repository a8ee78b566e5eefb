package gitrepo

import (
	"context"
	"fmt"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// ActivityStamp returns a text that changes when git moves a real work tree's HEAD, writes its index or packs its refs.
func ActivityStamp(gitDirs []tree.Path) (stamp string) {
	if len(gitDirs) == 0 {
		return ""
	}
	own, common := gitDirs[0], commonDir(gitDirs)
	for _, p := range []tree.Path{own.Join("HEAD"), own.Join("index"), own.Join("logs/HEAD"), common.Join("packed-refs"), common.Join(reftableList)} {
		n, _ := tree.Live().Stat(p)
		stamp += fmt.Sprint(n.Stamp())
	}
	return stamp
}

// StillSince reports whether git has been idle in a real work tree since ActivityStamp gave before.
func StillSince(gitDirs []tree.Path, before string) bool {
	if len(gitDirs) == 0 {
		return true
	}
	lock, _ := tree.Live().Stat(gitDirs[0].Join("index.lock"))
	return !lock.Exists() && ActivityStamp(gitDirs) == before
}

// Busy reports whether a git command is under way in a work tree, either the user's or one in the session
// whose files are head. HEAD and the index may then be about to change again.
func Busy(ctx context.Context, head tree.Reader, gitDirs []tree.Path) bool {
	repo := newComparison(ctx, unchangedSides(commonDir(gitDirs), head))
	worktree := repo.worktreeOf(gitDirs[0])
	locked := func(view *repoView) bool {
		return view.stat(worktree+"index.lock").Exists() || view.stat(worktree+"HEAD.lock").Exists()
	}
	return repo.live.unfinishedOperation(worktree) != "" || locked(repo.live) || locked(repo.head)
}
