package session

import (
	"context"
	"sync"

	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// planOptions returns the options for comparing a session, or an undo, with the real files.
func planOptions(ctx context.Context, r *repos) change.Options {
	s := r.s
	opts := change.Options{
		Search: renameSearch(ctx, s, r.head), Scratch: s.places.scratch, Raw: r.internal, History: s.places.history,
		Since: s.meta.Created, Undo: r.undo, Other: "the session",
	}
	if r.undo {
		opts.Other = "the undo"
	}
	return opts
}

func renameSearch(ctx context.Context, s *Session, head tree.Reader) change.Search {
	root := s.w.root
	ignored := gitrepo.Ignored(tree.Live(), root)
	listings := sync.OnceValue(func() neighbours { return readNeighbours(s.dir) })
	return change.Search{
		Root: root, Head: head, Frozen: s.areas[0].Base(),
		Skip: func(p tree.Path, isDir bool) bool {
			_, skip := ignored.Top(p, isDir)
			return skip || s.places.excludes(p) || s.places.scratch(p)
		},
		Tracked: func(gone []tree.Path) map[tree.Path]*tree.Node {
			worktree, gitDirs, ok := gitrepo.Discover(string(root))
			if !ok {
				return nil
			}
			return gitrepo.EarlierFiles(ctx, gitDirs[0], worktree, gone)
		},
		Versions: func(p tree.Path) (all []tree.Node) {
			for _, v := range s.ledger.Get(p).Versions {
				all = append(all, s.blobs.Node(v))
			}
			return all
		},
		Neighbours: func(dir tree.Path) []string { return listings()[dir].Names },
	}
}
