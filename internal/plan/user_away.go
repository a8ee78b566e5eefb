package plan

import (
	"context"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// keptWhileUserIsAway returns the files without a pending change that the session must not let go of, if the user has left
// the branch on which the session works with git. Without a version of its own, such a file would pass for the other
// branch's, and be missing from what lands once the user is back.
func keptWhileUserIsAway(ctx context.Context, h *head.Head, survey *Survey, positions map[tree.Path]gitrepo.Position) (kept []*change.Change) {
	repo := survey.Repos.Own()
	if repo == nil || repo.Empty {
		return nil
	}
	checkout, found := ownCheckout(ctx, h)
	if !found {
		return nil
	}
	user := gitrepo.RealPosition(ctx, checkout.GitDirs())
	firstBranch := checkout.Common.Join(strings.TrimPrefix(checkout.Start.Head, "ref: "))
	movedFirstBranch := slices.ContainsFunc(repo.Internals, func(c *change.Change) bool { return c.Path == firstBranch })
	worksOnUsersBranch := user.Head == positions[checkout.GitDir].Head && !movedFirstBranch
	if user.Head == checkout.Start.Head || worksOnUsersBranch {
		return nil
	}
	for _, c := range slices.Concat(survey.Files.NothingToDo, survey.Files.Unchanged) {
		isInWorkTree := !c.Scratch && c.Path.Below(checkout.Top) && !survey.Repos.IsInternal(c.Path)
		if !isInWorkTree || c.Head.IsDir() {
			continue
		}
		if hasOwnChange(survey, c.Path) || mayBeMergedIn(h, c, checkout.Start, user) {
			kept = append(kept, c)
		}
	}
	return kept
}

// mayBeMergedIn reports whether an unchanged file may be from a commit that the session has merged. Such a file counts as
// unchanged while the user has that commit checked out, and also once they have gone on to edit it there.
func mayBeMergedIn(h *head.Head, c *change.Change, start, user gitrepo.Position) bool {
	if h.Bases.Get(c.Path).Landed {
		return false
	}
	// A file that cannot be read counts as different.
	if isUsers, _ := change.Equal(c.Head, c.Live); isUsers {
		return true
	}
	atStart, wasTracked := h.Git.Committed(start, c.Path)
	if !wasTracked {
		_, isTracked := h.Git.Committed(user, c.Path)
		return isTracked && c.Head.Exists()
	}
	if c.Head.Kind != tree.File {
		return true
	}
	isAsAtStart, _ := tree.SameContent(likeWorkFile(atStart, *c.Head), *c.Head)
	return !isAsAtStart
}
