package frozen

import (
	"context"
	"maps"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// lockMask keeps a sweep from hiding a path that another process is making live.
func (a *Area) lockMask(ctx context.Context) (unlock func(), err error) {
	file, err := store.Lock(ctx, string(a.place.Dir.Join("mask-lock")), nil)
	if err != nil {
		return nil, err
	}
	return func() { file.Close() }, nil
}

// openDirs lists the open directories, parents first.
func (a *Area) openDirs() []tree.Path { return slices.SortedFunc(maps.Keys(a.open), tree.Path.Compare) }

// sweep makes the mask fit the real names in some open directories, and reports whether it changed the mask.
// It mends whatever a crash has left. The caller holds the mask's lock.
func (a *Area) sweep(dirs []tree.Path) (changed bool, err error) {
	for _, dir := range dirs {
		n, err := a.sweepDir(dir)
		if changed = changed || n > 0; err != nil {
			return changed, err
		}
	}
	return changed, nil
}

func (a *Area) sweepDir(p tree.Path) (edits int, err error) {
	mask := a.rootOf(string(a.place.Dir.Join(maskName)))
	dir, err := mask.OpenDir(p)
	if tree.Missing(err) {
		if err = mask.Put(p, tree.Node{Entry: tree.Entry{Kind: tree.Directory, Perm: 0o700}}); err == nil {
			dir, err = mask.OpenDir(p)
		}
		edits++
	}
	if err != nil {
		return edits, err
	}
	defer dir.Close()
	masked, err := dir.Names()
	if err != nil {
		return edits, err
	}
	real, err := tree.Live().List(p)
	if err != nil {
		return edits, err
	}
	layers := a.frozenDirsAt(p)
	defer func() {
		for _, layer := range layers {
			layer.Close()
		}
	}()
	for _, name := range real {
		child := p.Join(name)
		_, isMasked := slices.BinarySearch(masked, name)
		switch {
		case a.live[child] && isMasked:
			err = dir.RemoveAll(name)
		case a.live[child] || a.open[child]:
			continue
		case isMasked:
			// A directory in the mask is one that is no longer open.
			if e, _ := dir.Lstat(name); !e.IsDir() {
				continue
			}
			err = mask.Put(child, whiteout)
		case hidesReal(layers, name):
			continue
		default:
			err = dir.Create(name, whiteout)
		}
		if edits++; err != nil {
			return edits, err
		}
	}
	return edits, nil
}

// frozenDirsAt opens p in each frozen layer that has it.
func (a *Area) frozenDirsAt(p tree.Path) (dirs []*tree.Dir) {
	for _, layer := range a.frozen {
		if dir, err := a.rootOf(layer).OpenDir(p); err == nil {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// hidesReal reports whether a layer has something at name that ends a lookup. A directory does not: it
// would merge with the real one.
func hidesReal(layers []*tree.Dir, name string) bool {
	return slices.ContainsFunc(layers, func(layer *tree.Dir) bool {
		e, _ := layer.Lstat(name)
		return e.Exists() && !e.IsDir()
	})
}

// CanMakeLive reports whether the frozen layers have a directory for the real p to show in, and nothing in its way.
func (a *Area) CanMakeLive(p tree.Path) bool {
	if parent, err := a.Base().Stat(p.Dir()); err != nil || !parent.IsDir() {
		return false
	}
	for _, layer := range a.frozen {
		root := a.rootOf(layer)
		for at := p; at != a.place.Root; at = at.Dir() {
			n, err := root.Stat(at)
			inTheWay := n.Exists() && (at == p || !n.IsDir())
			if err != nil || inTheWay {
				return false
			}
		}
	}
	return true
}

// MakeLive lets the real files show at more paths, which CanMakeLive has allowed. A running command sees
// them only if the area had live paths when it was mounted.
func (a *Area) MakeLive(ctx context.Context, paths []tree.Path) error {
	live := slices.Clone(a.record.Live)
	for _, p := range paths {
		live = append(live, p.Rel(a.place.Root))
	}
	return a.setLive(ctx, live)
}

// Conceal takes the live paths for which hide is true out of the area, as if they had not existed.
func (a *Area) Conceal(ctx context.Context, hide func(tree.Path) bool) error {
	live := slices.DeleteFunc(slices.Clone(a.record.Live), func(rel string) bool { return hide(a.place.Root.Join(rel)) })
	return a.setLive(ctx, live)
}

func (a *Area) setLive(ctx context.Context, live []string) error {
	if slices.Equal(live, a.record.Live) {
		return nil
	}
	unlock, err := a.lockMask(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	a.record.Live = live
	if err := recordFormat.WriteDurably(a.recordFile(), a.record); err != nil {
		return err
	}
	if err := a.arrange(); err != nil {
		return err
	}
	_, err = a.sweep(a.openDirs())
	return err
}
