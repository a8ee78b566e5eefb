package plan

import (
	"context"

	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// putBackFiles returns the files that the user has changed, and in which the session has gone back to the base from a version
// that its git has. To let go of such a file would hide that the session has taken its own version back.
func putBackFiles(ctx context.Context, h *head.Head, survey *Survey) (map[tree.Path]bool, error) {
	repo := survey.Repos.Own()
	if repo == nil || repo.Empty || repo.Whole {
		return nil, nil
	}
	checkout, found := ownCheckout(ctx, h)
	if !found {
		return nil, nil
	}
	candidates := map[tree.Path]tree.Node{}
	for _, c := range survey.Files.Unchanged {
		userEdited := c.Head.Kind == tree.File && c.Live.Kind == tree.File && !c.Base.Unmodified(c.Live.Entry)
		isWorkFile := c.Path.Below(checkout.Top) && !c.Path.In(repo.Sides.Dir)
		if userEdited && isWorkFile && !h.Bases.Get(c.Path).Landed {
			candidates[c.Path] = *c.Head
		}
	}
	if len(candidates) == 0 {
		return nil, nil
	}
	return gitrepo.PutBack(ctx, repo.own, checkout, candidates)
}
