package head

import (
	"slices"
	"sync"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// OverrideTree is a tree with some paths replaced. It is built when first read, which for most sessions
// is never.
type OverrideTree struct {
	Under tree.Reader
	Fill  func(put func(tree.Path, *tree.Node))

	once     sync.Once
	nodes    map[tree.Path]*tree.Node
	children map[tree.Path][]string
}

func (t *OverrideTree) build() {
	t.nodes, t.children = map[tree.Path]*tree.Node{}, map[tree.Path][]string{}
	t.Fill(func(p tree.Path, n *tree.Node) {
		if t.nodes[p] == nil && p != "/" {
			t.children[p.Dir()] = append(t.children[p.Dir()], p.Base())
		}
		t.nodes[p] = n
	})
}

// cutOff reports whether something that is no directory has been put above p.
func (t *OverrideTree) cutOff(p tree.Path) bool {
	for p != "/" {
		if p = p.Dir(); t.nodes[p] != nil {
			return !t.nodes[p].IsDir()
		}
	}
	return false
}

// Stat implements tree.Reader.
func (t *OverrideTree) Stat(p tree.Path) (tree.Node, error) {
	t.once.Do(t.build)
	n := t.nodes[p]
	switch {
	case n == nil && t.cutOff(p):
		return tree.Node{}, nil
	case n == nil:
		return t.Under.Stat(p)
	}
	return WithContent(p, *n), nil
}

// List implements tree.Reader.
func (t *OverrideTree) List(p tree.Path) ([]string, error) {
	if dir, err := t.Stat(p); err != nil || !dir.IsDir() {
		return nil, err
	}
	names, err := t.Under.List(p)
	names = append(names, t.children[p]...)
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		n := t.nodes[p.Join(name)]
		return n != nil && !n.Exists()
	}), err
}

// WithContent gives a version whose content was not kept the real file's content, if the real file
// is still that version, or has the same bytes.
func WithContent(p tree.Path, n tree.Node) tree.Node {
	if n.Kind != tree.File || n.Content != nil {
		return n
	}
	now, err := tree.Live().Stat(p)
	if err != nil {
		return n
	} else if n.Unmodified(now.Entry) {
		return now
	}
	if same, _ := tree.SameContent(n, now); same {
		n.Content = now.Content
	}
	return n
}
