package plan

import (
	"context"
	"fmt"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// DecideSquash is DecideCommit, and also makes one commit on the user's branch of the files that land.
// If the workspace's repository is chosen, that commit takes the place of those of the session's HEAD.
func DecideSquash(ctx context.Context, h *head.Head, survey *Survey, chosen *Chosen, choice ConflictChoice, message string) (*Decision, error) {
	top, gitDirs, inRepo := gitrepo.Discover(string(h.Workspace.Root))
	repo := survey.Repos.Own()
	switch {
	case !inRepo:
		return nil, hint.New(fmt.Sprintf("%s is not a git repository", h.Workspace.Root), "commit without --squash")
	case repo != nil && repo.Whole:
		return nil, hint.New("a squash needs a repository that both you and the session have", "commit without --squash")
	case repo != nil:
		repo.Conflict = "" // The conflict may lie in commits that do not land. The plan below finds any other again.
	}
	d, err := DecideCommit(survey, chosen, choice, "")
	if err != nil {
		return nil, err
	}
	request := &gitrepo.Squash{Top: top, Message: message}
	for _, c := range survey.Files.Changes {
		if landed := d.Land[c]; landed != nil && c.Path.Below(top) {
			request.Edits = append(request.Edits, tree.Edit{Path: c.Path, Old: *c.Live, New: *landed})
		}
	}
	switch {
	case slices.Contains(d.LandRepos, repo):
		request.Present = presentChanges(h, survey, top)
	case len(request.Edits) == 0:
		return d, nil
	default:
		// The session's commits and refs stay pending, so the plan must not see them.
		repo = &Repo{}
		if repo.Sides, err = survey.Repos.sides(ctx, gitDirs[len(gitDirs)-1]); err != nil {
			return nil, err
		}
		d.LandRepos = append(d.LandRepos, repo)
	}
	sides := repo.Sides
	sides.Landing = gitrepo.Landing{GitDir: gitDirs[0], Squash: request}
	if repo.Change, err = gitrepo.Plan(ctx, sides); err != nil {
		return nil, err
	}
	if repo.noteCleaning(&repo.Change, true); repo.holdsDiscarded() {
		return nil, hint.With(NewConflictError(h.Workspace.DisplayPath(sides.Dir), repo.Conflict), repo.howToLandDiscarded())
	} else if repo.Conflict != "" {
		return nil, hint.With(NewConflictError(h.Workspace.DisplayPath(sides.Dir), repo.Conflict), "remove the cause, pick other changes, or commit without --squash")
	}
	return d, nil
}

// presentChanges returns the session's versions of the files below top whose changes the real files have
// already, as after an earlier commit of some paths.
func presentChanges(h *head.Head, survey *Survey, top tree.Path) (edits []tree.Edit) {
	for _, c := range survey.Files.NothingToDo {
		if !c.Scratch && c.Path.Below(top) {
			edits = append(edits, tree.Edit{Path: c.Path, New: *c.Head})
		}
	}
	for _, c := range survey.Files.Unchanged {
		if h.Bases.Get(c.Path).Landed && c.Path.Below(top) {
			edits = append(edits, tree.Edit{Path: c.Path, New: *c.Head})
		}
	}
	return edits
}
