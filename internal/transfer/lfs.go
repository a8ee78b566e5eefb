package transfer

import (
	"context"

	"github.com/wouldbe-cli/wouldbe/internal/bundle"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// addFoundLFSObjects adds, as new files, the LFS objects that the exported commits point to and that
// the session found in the real repository. Without them the importer would get only the pointers.
func addFoundLFSObjects(ctx context.Context, entries map[tree.Path]*bundle.Item, repos []*plan.Repo) error {
	for _, repo := range repos {
		found, err := gitrepo.FoundLFSObjects(ctx, repo.Sides)
		if err != nil {
			return err
		}
		for p, n := range found {
			entries[p] = &bundle.Item{Path: p, Head: n}
		}
	}
	return nil
}
