package plan

import (
	"context"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// putBackFiles returns the files that the user has changed, and in which the session has gone back to the base from a version
// that its git has. To let go of such a file would hide that the session has taken its own version back.
func putBackFiles(ctx context.Context, h *head.Head, survey *Survey) map[tree.Path]bool {
	repo := survey.Repos.Own()
	if repo == nil || repo.Empty || repo.Whole {
		return nil
	}
	candidates := slices.DeleteFunc(slices.Clone(survey.Files.Unchanged), func(c *change.Change) bool {
		userEdited := c.Head.Kind == tree.File && c.Live.Kind == tree.File && !c.Base.Unmodified(c.Live.Entry)
		return !userEdited || c.Path.In(repo.Sides.Dir) || h.Bases.Get(c.Path).Landed
	})
	if len(candidates) == 0 {
		return nil
	}
	checkout, found := ownCheckout(ctx, h)
	if !found {
		return nil
	}
	isPutBack, files := gitrepo.PutBack(ctx, repo.own, checkout), map[tree.Path]bool{}
	for _, c := range candidates {
		if isPutBack(c.Path, *c.Head) {
			files[c.Path] = true
		}
	}
	return files
}
