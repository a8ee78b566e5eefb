package overlay

import (
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

const (
	ownPrefix     = "user.overlay."
	escapedPrefix = "user.overlay.overlay."
	opaqueAttr    = "user.overlay.opaque"
	originAttr    = "user.overlay.origin"
)

// A Stack reads and edits Layers without mounting them. It is a tree.Reader of the merged view.
type Stack struct {
	root   tree.Path
	layers []*tree.Root // the upper, the sealed ones, and last the lower
}

// Stack returns the view of l.
func (l Layers) Stack() *Stack {
	s := &Stack{root: tree.Path(l.Root)}
	for _, dir := range slices.Concat([]string{l.Upper}, l.Sealed, []string{l.Lower}) {
		s.layers = append(s.layers, &tree.Root{Real: tree.Path(dir), At: s.root})
	}
	return s
}

func (s *Stack) upper() *tree.Root { return s.layers[0] }
func (s *Stack) lower() *tree.Root { return s.layers[len(s.layers)-1] }

func isWhiteout(e tree.Entry) bool { return e.Kind == tree.CharDevice && e.Rdev == 0 }

// layerFlags is what overlayfs's own xattrs say about an entry in a layer.
type layerFlags struct{ opaque, origin bool }

// fromLayer turns a layer's entry into what a mount shows of it.
func fromLayer(n tree.Node) (tree.Node, layerFlags) {
	var m layerFlags
	if isWhiteout(n.Entry) {
		return tree.Node{}, m
	}
	if !strings.Contains(string(n.Xattrs), ownPrefix) {
		return n, m
	}
	attrs := map[string]string{}
	for name, value := range n.Xattrs.All {
		if rest, ok := strings.CutPrefix(name, escapedPrefix); ok {
			attrs[ownPrefix+rest] = value
		} else if !strings.HasPrefix(name, ownPrefix) {
			attrs[name] = value
		}
		m.opaque = m.opaque || (name == opaqueAttr && value == "y")
		m.origin = m.origin || name == originAttr
	}
	n.Xattrs = tree.MakeXattrs(attrs)
	return n, m
}

// toLayer is the reverse of fromLayer: it turns a node into the entry that a layer holds for it.
func toLayer(n tree.Node, opaque bool) tree.Node {
	if !n.Exists() {
		return tree.Node{Entry: tree.Entry{Kind: tree.CharDevice}}
	}
	attrs := map[string]string{}
	for name, value := range n.Xattrs.All {
		if rest, ok := strings.CutPrefix(name, ownPrefix); ok {
			name = escapedPrefix + rest
		}
		attrs[name] = value
	}
	if opaque {
		attrs[opaqueAttr] = "y"
	}
	// A directory needs an origin, even an empty one. Without it, a directory that merges with no other
	// shows its whiteouts in listings.
	if n.IsDir() {
		attrs[originAttr] = ""
	}
	n.Xattrs = tree.MakeXattrs(attrs)
	return n
}

// lookup returns p as the layers show it and, for a directory, the layers that it merges.
func (s *Stack) lookup(p tree.Path) (top tree.Node, merged []*tree.Root, err error) {
	if !p.In(s.root) {
		return top, nil, nil
	}
	// The layers before this index are known to hide nothing.
	transparent := 0
	for i, layer := range s.layers {
		raw, err := layer.Stat(p)
		if err == nil && !raw.Exists() {
			continue
		}
		if hidden, hideErr := s.anyHides(s.layers[transparent:i], p); hidden || hideErr != nil {
			return top, merged, hideErr
		} else if err != nil {
			return top, nil, err
		}
		n, m := fromLayer(raw)
		if transparent = i; merged == nil {
			top = n
		}
		if n.IsDir() {
			merged = append(merged, layer)
		}
		if !n.IsDir() || m.opaque {
			break
		}
	}
	return top, merged, nil
}

// anyHides reports whether any of layers has something above p that hides the layers under it.
func (s *Stack) anyHides(layers []*tree.Root, p tree.Path) (bool, error) {
	if !p.Dir().Below(s.root) {
		return false, nil
	}
	for _, layer := range layers {
		top, err := layer.OpenDir(s.root)
		if tree.Missing(err) {
			continue
		} else if err != nil {
			return false, err
		}
		if hides, err := hidesAlong(top, p.Dir().Rel(s.root)); hides || err != nil {
			return hides, err
		}
	}
	return false, nil
}

// hidesAlong reports whether a relative path meets an opaque directory, or something that is none. It closes dir.
func hidesAlong(dir *tree.Dir, rel string) (bool, error) {
	defer func() { dir.Close() }()
	for name := range strings.SplitSeq(rel, "/") {
		e, err := dir.Stat(name)
		if err != nil || !e.Exists() {
			return false, err
		}
		if _, m := fromLayer(tree.Node{Entry: e}); !e.IsDir() || m.opaque {
			return true, nil
		}
		sub, err := dir.Sub(name)
		if tree.Missing(err) {
			return false, nil // A running command has removed the directory.
		} else if err != nil {
			return false, err
		}
		dir.Close()
		dir = sub
	}
	return false, nil
}

// Stat implements tree.Reader.
func (s *Stack) Stat(p tree.Path) (tree.Node, error) {
	n, err := s.upper().Stat(p)
	if err != nil || n.Exists() {
		n, _ = fromLayer(n)
		return n, err
	}
	n, _, err = s.lookup(p)
	return n, err
}

// List implements tree.Reader.
func (s *Stack) List(p tree.Path) ([]string, error) {
	_, merged, err := s.lookup(p)
	if err != nil {
		return nil, err
	}
	var shown []string
	seen := map[string]bool{}
	for _, layer := range merged {
		names, err := layer.List(p)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			var n tree.Node
			if layer != s.lower() {
				if n, err = layer.Stat(p.Join(name)); err != nil {
					return nil, err
				}
			}
			if !seen[name] && !isWhiteout(n.Entry) {
				shown = append(shown, name)
			}
			seen[name] = true
		}
	}
	slices.Sort(shown)
	return shown, nil
}
