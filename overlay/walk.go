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

// A Shortcut is asked about each directory that a single layer has. If ok is true, the directory has only the given
// items, in their order. One with Covers set is taken as it is, and given its content. Any other needs only a Path, and is
// looked at. A Shortcut must be safe for concurrent use.
type Shortcut func(at tree.Path, dir *tree.Dir) (items []Item, ok bool)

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

// read fills in one directory's items and returns, for each that is a directory, its layers.
func (w *walker) read(ctx context.Context, b *branch, at tree.Path, layers []*tree.Root) ([][]*tree.Root, error) {
	dirs := make([]*tree.Dir, len(layers))
	for i, layer := range layers {
		dir, err := layer.OpenDir(at)
		if tree.Missing(err) {
			continue // A running command has removed the directory.
		} else if err != nil {
			return nil, err
		}
		defer dir.Close()
		dirs[i] = dir
	}
	var err error
	if b.items, err = w.list(at, dirs); err != nil {
		return nil, err
	}
	merged := make([][]*tree.Root, len(b.items))
	return merged, tree.Spread(ctx, len(b.items), func(from, to int) (err error) {
		for i := from; i < to && err == nil; i++ {
			if item := &b.items[i]; item.Covers {
				item.Head = layers[0].Node(item.Path, item.Head.Entry)
			} else {
				*item, merged[i], err = lookAt(item.Path, dirs, layers)
			}
		}
		return err
	})
}

// list returns the items of a directory, of which most have only a Path. dirs has the directory in each layer, or nil.
func (w *walker) list(at tree.Path, dirs []*tree.Dir) ([]Item, error) {
	if w.shortcut != nil && len(dirs) == 1 && dirs[0] != nil {
		if items, ok := w.shortcut(at, dirs[0]); ok {
			return items, nil
		}
	}
	var names []string
	for _, dir := range dirs {
		if dir == nil {
			continue
		}
		more, err := dir.Names()
		if err != nil && !tree.Missing(err) {
			return nil, err
		}
		names = append(names, more...)
	}
	slices.Sort(names)
	names = slices.Compact(names)
	items := make([]Item, len(names))
	for i, name := range names {
		items[i].Path = at.Join(name)
	}
	return items, nil
}

// lookAt returns the item at p, which is zero if it has just gone, and the layers that it merges if it is a directory.
func lookAt(p tree.Path, dirs []*tree.Dir, layers []*tree.Root) (item Item, merged []*tree.Root, err error) {
	for l, dir := range dirs {
		if dir == nil || item.Covers {
			continue
		}
		e, err := dir.Stat(p.Base())
		if err != nil {
			return item, nil, err
		} else if !e.Exists() {
			continue
		}
		n, m := fromLayer(layers[l].Node(p, e))
		if item.Path == "" {
			item = Item{Path: p, Head: n, CopiedUp: m.origin}
		}
		if item.Covers = !n.IsDir() || m.opaque; n.IsDir() {
			merged = append(merged, layers[l])
		}
	}
	return item, merged, nil
}
