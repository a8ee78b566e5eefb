package gitrepo

import (
	"context"
	"errors"
	"path"
	"sync"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// A Tracked knows which paths of a real work tree git tracks, and which it ignores. It reads the index and
// the configuration only when first asked, and is safe for concurrent use.
type Tracked struct {
	worktree tree.Path
	// paths holds the tracked files, and the directories above them.
	paths  func() map[string]bool
	ignore func() *Ignore
}

// NewTracked returns a Tracked for the top of a work tree. If no repository is there, nothing is tracked, and
// .gitignore files still count. The relative paths in more count as tracked too. An index that cannot be read
// tracks nothing.
func NewTracked(ctx context.Context, worktree tree.Path, more ...string) *Tracked {
	gitDirs := gitDirsOf(worktree)
	paths := func() map[string]bool {
		var entries []indexEntry
		if gitDirs != nil {
			entries, _, _ = readIndexOf(ctx, tree.Live(), gitDirs)
		}
		paths := make(map[string]bool, len(entries)+len(more))
		add := func(p string) {
			for ; !paths[p]; p = path.Dir(p) {
				paths[p] = true
			}
		}
		for _, e := range entries {
			add(path.Clean(e.path))
		}
		for _, p := range more {
			add(p)
		}
		return paths
	}
	ignore := func() *Ignore {
		ignore := Ignored(tree.Live(), worktree)
		if gitDirs != nil {
			config, _ := readUserConfig(ctx, gitDirs[0]) // Without git, the file in the usual place is read.
			ignore.addUserRules(config)
		}
		return ignore
	}
	return &Tracked{worktree, sync.OnceValue(paths), sync.OnceValue(ignore)}
}

// Has reports whether git tracks p, or anything below it.
func (t *Tracked) Has(p tree.Path) bool { return t.paths()[p.Rel(t.worktree)] }

// Ignores reports whether an ignore rule covers p. Git ignores p only if it does not track it.
func (t *Tracked) Ignores(p tree.Path, isDir bool) bool {
	_, ignored := t.ignore().Top(p, isDir)
	return ignored
}

// readIndexOf returns the entries of a work tree's index as r has it, and the index's mtime.
func readIndexOf(ctx context.Context, r tree.Reader, gitDirs []tree.Path) (entries []indexEntry, written int64, err error) {
	n, err := r.Stat(gitDirs[0].Join("index"))
	if err != nil || n.Kind != tree.File || n.Size > maxMetadata {
		return nil, 0, err
	}
	data, err := n.Bytes()
	if err != nil {
		return nil, 0, err
	}
	common := commonDir(gitDirs)
	if entries, err = parseIndex(data, realFormat(common)); !errors.Is(err, errSplitOrSparse) {
		return entries, n.Mtime, err
	}
	temp, err := tempRepoBorrowing(ctx, common, "")
	if err != nil {
		return nil, 0, err
	}
	entries, err = temp.expandIndex(data, r, gitDirs[0])
	return entries, n.Mtime, errors.Join(err, temp.remove())
}
