package overlay

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// The methods in this file need the layers to be unmounted, except Squash.

// Put sets p in the merged view, as tree.Root.Put does in a plain tree.
func (s *Stack) Put(p tree.Path, n tree.Node) error {
	if n.Exists() && !n.IsDir() && s.createIfFree(p, toLayer(n, false)) {
		return nil
	}
	old, err := s.Stat(p)
	if err != nil {
		return err
	}
	if !old.Exists() && !n.Exists() {
		return nil
	}
	if err := s.copyUpDir(p.Dir()); err != nil {
		return err
	}
	raw, err := s.upper().Stat(p)
	if err != nil {
		return err
	}
	// As with overlayfs's own mkdir, a directory that replaces nothing shows what the lower layer gets there later.
	_, m := fromLayer(raw)
	replacesOther := !old.IsDir() && (old.Exists() || raw.Exists())
	return s.upper().Put(p, toLayer(n, n.IsDir() && (m.opaque || replacesOther)))
}

// createIfFree is a shortcut for Put, for a name that is free in a directory of the upper layer. The
// layers below do not matter then. It reports whether that worked, and otherwise leaves no trace.
func (s *Stack) createIfFree(p tree.Path, raw tree.Node) bool {
	if !p.Below(s.root) {
		return false
	}
	dir, err := s.upper().OpenDir(p.Dir())
	if err != nil {
		return false
	}
	defer dir.Close()
	if taken, err := dir.Lstat(p.Base()); err != nil || taken.Exists() {
		return false
	}
	if err = dir.Create(p.Base(), raw); err != nil {
		_ = dir.RemoveAll(p.Base()) // Put goes on without the shortcut, and reports what is wrong.
	}
	return err == nil
}

func (s *Stack) copyUpDir(p tree.Path) error {
	if !p.Below(s.root) {
		return nil
	}
	if raw, err := s.upper().Stat(p); err != nil {
		return err
	} else if raw.IsDir() {
		if dir, m := fromLayer(raw); !m.origin {
			return s.upper().Put(p, toLayer(dir, m.opaque))
		}
		return nil
	}
	dir, err := s.Stat(p)
	if err != nil {
		return err
	} else if !dir.IsDir() {
		return fmt.Errorf("%s is not a directory in the session", p)
	}
	if err := s.copyUpDir(p.Dir()); err != nil {
		return err
	}
	return s.upper().Put(p, toLayer(dir, false))
}

// lowerWouldShow reports whether p would come from the lower layer if the upper layer did not have it.
func (s *Stack) lowerWouldShow(p tree.Path) (bool, error) {
	if !p.Below(s.root) {
		return false, nil
	}
	aboveLower := s.layers[:len(s.layers)-1]
	for _, sealed := range aboveLower[1:] {
		if raw, err := sealed.Stat(p); err != nil || raw.Exists() {
			return false, err
		}
	}
	hidden, err := s.anyHides(aboveLower, p)
	return err == nil && !hidden, err
}

// Forget lets the lower layer show at p and below. It returns false, having changed nothing, if a
// sealed layer or an opaque directory is in the way.
func (s *Stack) Forget(p tree.Path) (bool, error) {
	if ok, err := s.lowerWouldShow(p); !ok {
		return false, err
	}
	return true, s.upper().Put(p, tree.Node{})
}

// Yield strips overlayfs's own xattrs from the directory p, so that it can become a real directory, and
// returns where it is on disk. The lower layer must have nothing at p. Yield returns "" if the directory
// is more than a plain tree in the upper layer.
func (s *Stack) Yield(p tree.Path, below []Item) (tree.Path, error) {
	if ok, err := s.lowerWouldShow(p); !ok {
		return "", err
	}
	if slices.ContainsFunc(below, func(it Item) bool {
		deleted := !it.Head.Exists()
		copiedUpFile := it.CopiedUp && !it.Head.IsDir()
		hasEscapedXattr := strings.Contains(string(it.Head.Xattrs), ownPrefix)
		return deleted || copiedUpFile || hasEscapedXattr
	}) {
		return "", nil
	}
	for _, it := range below {
		if !it.Head.IsDir() {
			continue
		}
		raw, err := s.upper().Stat(it.Path)
		if err == nil && raw.Xattrs != it.Head.Xattrs {
			err = s.upper().Put(it.Path, it.Head)
		}
		if err != nil {
			return "", err
		}
	}
	return s.upper().Locate(p), nil
}

// Squash fills the empty directory dir with one layer that stands for all but the lower one. With
// link, files are hard-linked, which is only sound if no layer is ever written again.
func (s *Stack) Squash(ctx context.Context, dir tree.Path, link bool) error {
	items, err := s.Items(ctx)
	if err != nil {
		return err
	}
	into := &tree.Root{Real: dir, At: s.root}
	cursor := into.Cursor()
	defer cursor.Close()
	copied := map[uint64]tree.Path{}
	for _, it := range items[1:] {
		var source tree.Path
		if it.Head.Kind == tree.File && link {
			source, err = s.locateTopmost(it.Path)
		} else if it.Head.Kind == tree.File && it.Head.Links > 1 {
			source, copied[it.Head.Ino] = copied[it.Head.Ino], into.Locate(it.Path)
		}
		if err != nil {
			return err
		}
		if source != "" && os.Link(string(source), string(into.Locate(it.Path))) == nil {
			continue
		}
		parent, name, err := cursor.Parent(it.Path)
		if err == nil {
			err = parent.Create(name, toLayer(it.Head, false))
		}
		if err != nil {
			return err
		}
	}
	for _, it := range slices.Backward(items) {
		if it.Head.IsDir() {
			if err := into.Put(it.Path, toLayer(it.Head, it.Covers)); err != nil {
				return err
			}
		}
	}
	return nil
}

// locateTopmost returns where the topmost entry for p is on disk.
func (s *Stack) locateTopmost(p tree.Path) (tree.Path, error) {
	for _, layer := range s.layers {
		if n, err := layer.Stat(p); err != nil || n.Exists() {
			return layer.Locate(p), err
		}
	}
	return "", nil
}
