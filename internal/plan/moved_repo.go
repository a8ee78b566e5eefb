package plan

import (
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
)

// checkOwnRepoNotMoved returns a conflict if the session has changed the workspace's repository at a place from which
// the user has since moved it, as by renaming the main checkout of a linked worktree. That change no longer looks like
// the workspace's, so a commit that takes only the workspace's repository would leave the session's commits out.
func (survey *Survey) checkOwnRepoNotMoved() error {
	w := survey.workspace
	for _, repo := range survey.Repos.List {
		dir := repo.Sides.Dir
		if repo.Conflict == "" || !survey.IsOutside(dir) {
			continue
		}
		servedWorkspace := func(c gitrepo.Checkout) bool { return c.Common == dir && w.Root.In(c.Top) }
		if repo.Sides.IsGone() && slices.ContainsFunc(repo.Sides.Checkouts, servedWorkspace) {
			return NewConflictError(w.DisplayPath(dir), repo.Conflict)
		}
	}
	return nil
}
