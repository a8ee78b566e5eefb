package plan

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/blob"
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// planOptions returns the options for comparing a session, or an undo, with the real files.
func planOptions(ctx context.Context, r *Repos) change.Options {
	h := r.session
	opts := change.Options{
		Search: renameSearch(ctx, r), Scratch: h.Places.Scratch, IsRepoInternal: r.IsInternal, History: h.Places.History,
		Excluded: h.Places.Excludes, Since: h.Meta().Created, Undo: r.undo, Other: "the session",
	}
	if r.undo {
		opts.Other = "the undo"
	} else {
		opts.Detached = ofOtherBranch(ctx, h)
		opts.IsFrozen = func(p tree.Path) bool {
			area := h.AreaOf(p)
			return area != nil && area.IsFrozen()
		}
	}
	return opts
}

func renameSearch(ctx context.Context, r *Repos) change.Search {
	h := r.session
	var frozen tree.Reader
	if h.Areas[0].IsFrozen() {
		frozen = baseOf(h, nil) // A commit or a refresh has moved some bases on from the snapshot.
	}
	root, since := h.Workspace.Root, cmp.Or(h.Meta().FirstStart, h.Meta().Start)
	ignored := gitrepo.Ignored(tree.Live(), root)
	listings := sync.OnceValue(func() head.Neighbours { return head.ReadNeighbours(h.Dir) })
	return change.Search{
		Root: root, Head: r.head, Frozen: frozen,
		Skip: func(p tree.Path, isDir bool) bool {
			_, skip := ignored.Top(p, isDir)
			return skip || h.Places.Excludes(p) || h.Places.Scratch(p)
		},
		Tracked: func(gone []tree.Path) map[tree.Path]*tree.Node {
			worktree, gitDirs, ok := gitrepo.Discover(string(root))
			if !ok {
				return nil
			}
			return gitrepo.EarlierFiles(ctx, gitDirs[0], worktree, gone)
		},
		Versions:   func(p tree.Path) []tree.Node { return recordedVersions(h, p) },
		BuiltOn:    func(p tree.Path, file *tree.Node) (*tree.Node, bool) { return baseFor(h, p, file) },
		Neighbours: func(dir tree.Path) []string { return listings()[dir].Names },
		WasAbsent: func(p tree.Path) bool {
			was, known := h.WatchLog.Original(p, since)
			return known && !was.Exists()
		},
		Originals: func(wanted func(tree.Path) bool) map[tree.Path]*tree.Node {
			return h.WatchLog.OriginalFiles(since, func(p tree.Path) bool { return wanted(p) && !removalHasLanded(h, p) })
		},
	}
}

// recordedVersions returns the real versions that p has had before the session wrote it, oldest first.
func recordedVersions(h *head.Head, p tree.Path) (all []tree.Node) {
	for _, v := range h.Bases.Get(p).Versions {
		all = append(all, h.Blobs.Node(v))
	}
	return all
}

// baseFor chooses the base of p as if the session had file there.
func baseFor(h *head.Head, p tree.Path, file *tree.Node) (builtOn *tree.Node, isAmbiguous bool) {
	pair := base.Pair{Path: p, Head: file}
	h.Bases.Choose(new(h.Bases.Get(p)), &pair)
	return pair.Base, pair.Ambiguous
}

// removalHasLanded reports whether a path that once had a file is recorded as having none. Such a file
// cannot be one that the user has renamed since.
func removalHasLanded(h *head.Head, p tree.Path) bool {
	r := h.Bases.Get(p)
	return !r.Drop && !slices.ContainsFunc(r.Versions, func(v blob.Version) bool { return v.Entry.Exists() })
}
