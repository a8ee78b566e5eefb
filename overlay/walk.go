package overlay

import (
	"context"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// An Item is a path that some layer above the lower one has an entry for.
type Item struct {
	Path tree.Path
	// Head is absent for a whiteout.
	Head tree.Node
	// Covers means that the lower layer does not show below Path.
	Covers bool
	// CopiedUp means that the entry began as a copy of a lower one.
	CopiedUp bool
}

type branch struct {
	items []Item
	below map[int]*branch
}

// A Shortcut is asked about each directory that a single layer has. If ok is true, only the given names are looked at
// there. It must be safe for concurrent use.
type Shortcut func(at tree.Path, dir *tree.Dir) (names []string, ok bool)

type walker struct {
	shortcut Shortcut
	group    *errgroup.Group
	count    atomic.Int64
}

// Items lists what the layers above the lower one hold, in the order of tree.Path.Compare.
func (s *Stack) Items(ctx context.Context) ([]Item, error) { return s.ItemsWith(ctx, nil) }

// ItemsWith is Items without what a shortcut leaves out. The shortcut may be nil.
func (s *Stack) ItemsWith(ctx context.Context, shortcut Shortcut) ([]Item, error) {
	root, err := s.upper().Stat(s.root)
	if err != nil {
		return nil, err
	}
	root, _ = fromLayer(root)
	w := walker{shortcut: shortcut}
	var top branch
	w.group, ctx = errgroup.WithContext(ctx)
	w.group.SetLimit(min(runtime.GOMAXPROCS(0), 16))
	w.group.Go(func() error { return w.walk(ctx, &top, s.root, s.layers[:len(s.layers)-1]) })
	if err := w.group.Wait(); err != nil {
		return nil, err
	}
	return top.flatten(append(make([]Item, 0, w.count.Load()+1), Item{Path: s.root, Head: root})), nil
}

func (b *branch) flatten(into []Item) []Item {
	for i, item := range b.items {
		if item.Path != "" {
			into = append(into, item)
		}
		if sub := b.below[i]; sub != nil {
			into = sub.flatten(into)
		}
	}
	b.items = nil
	return into
}

func (w *walker) walk(ctx context.Context, b *branch, at tree.Path, layers []*tree.Root) error {
	merged, err := w.read(ctx, b, at, layers)
	if err != nil {
		return err
	}
	w.count.Add(int64(len(b.items)))
	for i, layers := range merged {
		if layers == nil {
			continue
		}
		if b.below == nil {
			b.below = map[int]*branch{}
		}
		sub, path := &branch{}, b.items[i].Path
		b.below[i] = sub
		if visit := func() error { return w.walk(ctx, sub, path, layers) }; !w.group.TryGo(visit) {
			if err := visit(); err != nil {
				return err
			}
		}
	}
	return nil
}

// namesIn returns the names to look at in one of the count layers that a directory merges.
func (w *walker) namesIn(at tree.Path, dir *tree.Dir, count int) ([]string, error) {
	if w.shortcut != nil && count == 1 {
		if names, ok := w.shortcut(at, dir); ok {
			return names, nil
		}
	}
	return dir.Names()
}

// read fills in one directory's items and returns, for each that is a directory, its layers.
func (w *walker) read(ctx context.Context, b *branch, at tree.Path, layers []*tree.Root) ([][]*tree.Root, error) {
	var names []string
	dirs := make([]*tree.Dir, len(layers))
	for i, layer := range layers {
		dir, err := layer.OpenDir(at)
		var more []string
		if err == nil {
			defer dir.Close()
			more, err = w.namesIn(at, dir, len(layers))
		}
		if tree.Missing(err) {
			continue // A running command has removed the directory.
		} else if err != nil {
			return nil, err
		}
		dirs[i], names = dir, append(names, more...)
	}
	slices.Sort(names)
	names = slices.Compact(names)
	b.items = make([]Item, len(names))
	merged := make([][]*tree.Root, len(names))
	return merged, tree.Spread(ctx, len(names), func(from, to int) error {
		for i := from; i < to; i++ {
			item, path := &b.items[i], at.Join(names[i])
			for l, dir := range dirs {
				if dir == nil || item.Covers {
					continue
				}
				e, err := dir.Stat(names[i])
				if err != nil {
					return err
				} else if !e.Exists() {
					continue
				}
				n, m := fromLayer(layers[l].Node(path, e))
				if item.Path == "" {
					*item = Item{Path: path, Head: n, CopiedUp: m.origin}
				}
				if item.Covers = !n.IsDir() || m.opaque; n.IsDir() {
					merged[i] = append(merged[i], layers[l])
				}
			}
		}
		return nil
	})
}
