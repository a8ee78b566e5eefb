package session

import (
	"context"

	"github.com/wouldbe-cli/wouldbe/internal/bundle"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// addFoundLFSObjects adds, as new files, the LFS objects that the exported commits point to and that
// the session found in the real repository. Without them the importer would get only the pointers.
func addFoundLFSObjects(ctx context.Context, entries map[tree.Path]*bundle.Entry, repos []*repo) error {
	for _, one := range repos {
		found, err := gitrepo.FoundLFSObjects(ctx, one.sides)
		if err != nil {
			return err
		}
		for p, n := range found {
			entries[p] = &bundle.Entry{Path: p, Head: n}
		}
	}
	return nil
}
