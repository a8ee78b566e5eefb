package frozen

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/overlay"
	"github.com/wouldbe-cli/wouldbe/snapshot"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// An Area is an overlay on frozen layers. As a snapshot.Area it answers for the frozen paths, and LivePart
// for the others. Both write to the same layers.
type Area struct {
	place snapshot.Place
	// own has the session's layers.
	own    snapshot.Area
	record record
	// live holds the live paths, and open the directories above them.
	live, open map[tree.Path]bool
	// ownLayers and frozen have the directories of the session's layers and of the shelf's, topmost first.
	ownLayers, frozen []string
	// mounted is the whole stack. unmasked lacks the mask, and closed lacks the real directory too.
	mounted, unmasked, closed overlay.Layers
}

// Open implements snapshot.Backend. It returns an *Area.
func (Backend) Open(at snapshot.Place) (snapshot.Area, error) { return open(at) }

func open(at snapshot.Place) (*Area, error) {
	own, err := plainOverlay().Open(at)
	if err != nil {
		return nil, err
	}
	a := &Area{place: at, own: own}
	if a.record, err = recordFormat.Read(a.recordFile()); errors.Is(err, fs.ErrNotExist) {
		err = store.Damaged(a.recordFile(), "is missing")
	}
	if err == nil {
		err = a.shelf().checkLayers(a.record.Layers)
	}
	if err != nil {
		return nil, err
	}
	return a, a.arrange()
}

func (a *Area) recordFile() string { return string(a.place.Dir.Join(recordName)) }
func (a *Area) shelf() shelf       { return shelfBeside(a.place.Dir, a.record.Shelf) }

// arrange works out the stacks from the record and the session's layers.
func (a *Area) arrange() error {
	a.live, a.open, a.frozen = map[tree.Path]bool{}, map[tree.Path]bool{}, nil
	for _, rel := range a.record.Live {
		p := a.place.Root.Join(rel)
		a.live[p] = true
		for p != a.place.Root && !a.open[p.Dir()] {
			p = p.Dir()
			a.open[p] = true
		}
	}
	for _, layer := range a.record.Layers {
		a.frozen = append(a.frozen, string(a.shelf().treeOf(layer.ID)))
	}
	m, err := a.own.Mount()
	if err != nil {
		return err
	}
	all := slices.Concat(m.Layers.Sealed, a.frozen)
	a.closed, a.unmasked = *m.Layers, *m.Layers
	a.closed.Sealed, a.closed.Lower = all[:len(all)-1], all[len(all)-1]
	a.unmasked.Sealed = all
	if a.mounted = a.closed; a.HasLivePaths() {
		a.mounted = a.unmasked
		a.mounted.Sealed = append(slices.Clip(all), string(a.place.Dir.Join(maskName)))
	}
	a.ownLayers = append([]string{m.Layers.Upper}, m.Layers.Sealed...)
	return nil
}

// HasLivePaths reports whether anything real shows in the area.
func (a *Area) HasLivePaths() bool { return len(a.live) > 0 }

// IsLive reports whether p is at or below a live path.
func (a *Area) IsLive(p tree.Path) bool {
	for ; len(p) > len(a.place.Root); p = p.Dir() {
		if a.live[p] {
			return true
		}
	}
	return false
}

// stackAt returns the stack that decides about p. Neither stack has the mask, which may be out of date
// while no command runs.
func (a *Area) stackAt(p tree.Path) *overlay.Stack {
	if a.IsLive(p) {
		return a.unmasked.Stack()
	}
	return a.closed.Stack()
}

// Mount implements snapshot.Area. Call Sweep before mounting.
func (a *Area) Mount() (snapshot.Mount, error) { return snapshot.Mount{Layers: &a.mounted}, nil }

// Head implements snapshot.Area. It reads the live paths too.
func (a *Area) Head() tree.Reader { return headReader{a} }

// Base implements snapshot.Area. It has none of the live paths.
func (a *Area) Base() tree.Reader { return baseReader{a} }

// Touched implements snapshot.Area. It lists live paths too.
func (a *Area) Touched(ctx context.Context) ([]snapshot.Touch, error) { return a.own.Touched(ctx) }

// TouchedWith implements snapshot.Layered.
func (a *Area) TouchedWith(ctx context.Context, shortcut overlay.Shortcut) ([]snapshot.Touch, error) {
	return a.own.(snapshot.Layered).TouchedWith(ctx, shortcut)
}

// Put implements snapshot.Area.
func (a *Area) Put(p tree.Path, n tree.Node) error { return a.stackAt(p).Put(p, n) }

// Forget implements snapshot.Area. Only a live path can follow the real file.
func (a *Area) Forget(p tree.Path) (bool, error) {
	if !a.IsLive(p) {
		return false, nil
	}
	return a.stackAt(p).Forget(p)
}

// Yield implements snapshot.Area. A directory can leave only where the real one will show in its place.
func (a *Area) Yield(p tree.Path, below []snapshot.Touch) (tree.Path, error) {
	if !a.IsLive(p) {
		return "", nil
	}
	return a.stackAt(p).Yield(p, below)
}

// Fork implements snapshot.Area.
func (a *Area) Fork(ctx context.Context, dir tree.Path, running bool) error {
	if err := errors.Join(a.own.Fork(ctx, dir, running), a.arrange(), makeMask(dir)); err != nil {
		return err
	}
	// Without the lock, a tidying could miss the fork, and then find that the original has ended.
	unlock, err := a.shelf().lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return recordFormat.Write(string(dir.Join(recordName)), a.record)
}

// Usage implements snapshot.Area. A frozen layer's size is divided among the areas that share it.
func (a *Area) Usage(ctx context.Context) (int64, error) {
	size, err := a.own.Usage(ctx)
	users, _ := a.shelf().users() // An area whose record cannot be read only gets no share.
	for _, layer := range a.record.Layers {
		size += layer.Bytes / int64(max(1, users[layer.ID]))
	}
	return size, err
}

// LivePart returns the area as a plain overlay that serves the live paths.
func (a *Area) LivePart() snapshot.Area { return livePart{a} }

type livePart struct{ *Area }

func (livePart) Base() tree.Reader { return nil }

func (l livePart) Touched(ctx context.Context) ([]snapshot.Touch, error) {
	return l.TouchedWith(ctx, nil)
}

// TouchedWith lists only live paths. One whose parent the session has deleted or replaced is listed as deleted
// or replaced itself.
func (l livePart) TouchedWith(ctx context.Context, shortcut overlay.Shortcut) ([]snapshot.Touch, error) {
	all, err := l.Area.TouchedWith(ctx, shortcut)
	if err != nil {
		return nil, err
	}
	var touches []snapshot.Touch
	covered := map[tree.Path]bool{}
	for _, t := range all {
		if l.IsLive(t.Path) {
			t.Covers = t.Covers || covered[t.Path]
			touches = append(touches, t)
			delete(covered, t.Path)
		} else if t.Covers && l.open[t.Path] {
			for p := range l.live {
				if p.Below(t.Path) {
					covered[p] = true
				}
			}
		}
	}
	for p := range covered {
		touches = append(touches, snapshot.Touch{Path: p, Covers: true})
	}
	slices.SortFunc(touches, func(a, b snapshot.Touch) int { return a.Path.Compare(b.Path) })
	return touches, nil
}
