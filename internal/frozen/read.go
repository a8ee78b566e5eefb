package frozen

import (
	"errors"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/overlay"
	"github.com/wouldbe-cli/wouldbe/tree"
)

func (a *Area) rootOf(layer string) *tree.Root {
	return &tree.Root{Real: tree.Path(layer), At: a.place.Root}
}

// frozenStack is the frozen layers alone. A stack needs two, so one may be both its top and its bottom.
func (a *Area) frozenStack() *overlay.Stack {
	last := len(a.frozen) - 1
	return overlay.Layers{Root: a.closed.Root, Upper: a.frozen[0], Sealed: a.frozen[min(1, last):last], Lower: a.frozen[last]}.Stack()
}

// statFrozen looks p up in the frozen layers. None of their directories is opaque, so unlike a stack it
// need not examine each directory above p.
func (a *Area) statFrozen(p tree.Path) (tree.Node, error) {
	if !p.Below(a.place.Root) {
		return a.frozenStack().Stat(p)
	}
	for _, layer := range a.frozen {
		root := a.rootOf(layer)
		dir, err := root.OpenDir(p.Dir())
		if errors.Is(err, unix.ENOENT) {
			continue
		}
		if tree.Missing(err) {
			break // A file or a whiteout has taken the place of a directory above p.
		} else if err != nil {
			return tree.Node{}, err
		}
		e, err := dir.Stat(p.Base())
		dir.Close()
		switch {
		case err != nil || e.Kind == whiteout.Kind:
			return tree.Node{}, err
		case strings.Contains(string(e.Xattrs), overlayPrefix):
			return a.frozenStack().Stat(p)
		case e.Exists():
			return root.Node(p, e), nil
		}
	}
	return tree.Node{}, nil
}

// isUntouched reports whether the session's layers have nothing in the top-level entry that holds p.
func (a *Area) isUntouched(p tree.Path) bool {
	if !p.Below(a.place.Root) {
		return false
	}
	top, _, _ := strings.Cut(p.Rel(a.place.Root), "/")
	return !slices.ContainsFunc(a.ownLayers, func(layer string) bool {
		var st unix.Stat_t
		return !errors.Is(unix.Lstat(layer+"/"+top, &st), unix.ENOENT)
	})
}

type headReader struct{ *Area }

func (r headReader) Stat(p tree.Path) (tree.Node, error) {
	if !r.IsLive(p) && r.isUntouched(p) {
		return r.statFrozen(p)
	}
	return r.stackAt(p).Stat(p)
}

func (r headReader) List(p tree.Path) ([]string, error) {
	names, err := r.stackAt(p).List(p)
	if err != nil || !r.open[p] {
		return names, err
	}
	real, err := tree.Live().List(p)
	if err != nil {
		return nil, err
	}
	for _, name := range real {
		if !r.live[p.Join(name)] {
			continue
		}
		if n, err := r.Stat(p.Join(name)); err != nil {
			return nil, err
		} else if n.Exists() {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// A baseReader reports an inode number of 0 for a copy. A linked object is the real inode.
type baseReader struct{ *Area }

func (r baseReader) Stat(p tree.Path) (tree.Node, error) {
	n, err := r.statFrozen(p)
	if linked := n.Kind == tree.File && n.Links > 1; !linked {
		n.Ino = 0
	}
	return n, err
}

func (r baseReader) List(p tree.Path) ([]string, error) {
	if len(r.frozen) == 1 {
		return r.rootOf(r.frozen[0]).List(p) // The bottom layer has no whiteouts.
	}
	return r.frozenStack().List(p)
}
