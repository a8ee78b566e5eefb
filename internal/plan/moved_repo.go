package plan

import (
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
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

// checkExportedReposNotMoved returns a conflict if the user has moved or removed one of the repositories. The export
// would have only the files that the session wrote there, and an importer would take those for a new repository.
func (survey *Survey) checkExportedReposNotMoved(repos []*Repo) error {
	for _, repo := range repos {
		if repo.Conflict == "" || !repo.Sides.IsGone() {
			continue
		}
		oldHead, err := repo.Sides.Base.Stat(repo.Sides.Dir.Join("HEAD"))
		if err != nil {
			return err
		}
		if madeBySession := !oldHead.Exists(); !madeBySession {
			conflict := NewConflictError(survey.workspace.DisplayPath(repo.Sides.Dir), repo.Conflict)
			return hint.With(conflict, "put the repository back and export again, or leave it out with --exclude")
		}
	}
	return nil
}
