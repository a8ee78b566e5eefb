package gitrepo

import (
	"context"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// PutBack is for files of a checkout that equal their bases. It returns those of which the session has committed, checked
// out or staged another version, so that they are uncommitted work all the same.
func PutBack(ctx context.Context, sides Sides, checkout Checkout, files map[tree.Path]tree.Node) (map[tree.Path]bool, error) {
	pl := newPlanner(ctx, sides.withInferredBase())
	worktree := pl.worktreeOf(checkout.GitDir)
	pl.changedWorktrees = []string{worktree}
	c := pl.finder.worktreeChanges(pl.finder.refMoves())[0]
	inGit, index := map[string][]fileVersion{}, pl.head.index(worktree)
	for rel, change := range pl.newBranchBuilder().committedFiles(c) {
		inGit[rel] = append(inGit[rel], change.after)
	}
	for _, rel := range c.staged {
		inGit[rel] = append(inGit[rel], stagedVersion(index, rel))
	}
	putBack := map[tree.Path]bool{}
	for p, own := range files {
		rel := p.Rel(checkout.Top)
		for _, v := range inGit[rel] {
			// The index shows that a file is as it was staged, whatever filters git has run on its content.
			isAsStaged := v.id != "" && index.holds(rel, v) && index[rel][0].vouchesFor(own.Entry, pl.head.stat(worktree+"index").Mtime)
			if content, known := asCommitted(own, nil); known && !isAsStaged && pl.format.nameOf("blob", content) != v.id {
				putBack[p] = true
			}
		}
	}
	_, err := pl.outcome() // Plan reports a conflict.
	return putBack, err
}
