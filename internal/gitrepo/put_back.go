package gitrepo

import (
	"context"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// PutBack returns a function for the files of a checkout that equal their bases. It reports whether the session has
// staged, committed or checked out another version of one, so that the file is uncommitted work all the same.
func PutBack(ctx context.Context, sides Sides, checkout Checkout) func(p tree.Path, own tree.Node) bool {
	repo := newComparison(ctx, sides.withInferredBase())
	worktree := repo.worktreeOf(checkout.GitDir)
	return func(p tree.Path, own tree.Node) bool {
		if !repo.changed[worktree+"index"] || !p.Below(checkout.Top) {
			return false
		}
		rel := p.Rel(checkout.Top)
		found, staged := repo.base.index(worktree)[rel], repo.head.index(worktree)[rel]
		if len(staged) != 1 || sameEntries(found, staged) {
			return false
		}
		// The index shows that a file is as it was staged, whatever filters git has run on its content.
		if staged[0].vouchesFor(own.Entry, repo.head.stat(worktree+"index").Mtime) {
			return false
		}
		content, known := asCommitted(own, nil)
		return known && repo.format.nameOf("blob", content) != staged[0].id
	}
}
