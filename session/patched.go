package session

import (
	"slices"
	"sync"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// patched is a tree with some paths replaced. It is built when first read, which for most sessions
// is never.
type patched struct {
	under tree.Reader
	fill  func(put func(tree.Path, *tree.Node))

	once     sync.Once
	nodes    map[tree.Path]*tree.Node
	children map[tree.Path][]string
}

func (t *patched) build() {
	t.nodes, t.children = map[tree.Path]*tree.Node{}, map[tree.Path][]string{}
	t.fill(func(p tree.Path, n *tree.Node) {
		if t.nodes[p] == nil && p != "/" {
			t.children[p.Dir()] = append(t.children[p.Dir()], p.Base())
		}
		t.nodes[p] = n
	})
}

// cutOff reports whether something that is no directory has been put above p.
func (t *patched) cutOff(p tree.Path) bool {
	for p != "/" {
		if p = p.Dir(); t.nodes[p] != nil {
			return !t.nodes[p].IsDir()
		}
	}
	return false
}

func (t *patched) Stat(p tree.Path) (tree.Node, error) {
	t.once.Do(t.build)
	n := t.nodes[p]
	switch {
	case n == nil && t.cutOff(p):
		return tree.Node{}, nil
	case n == nil:
		return t.under.Stat(p)
	}
	return withContent(p, *n), nil
}

func (t *patched) List(p tree.Path) ([]string, error) {
	if dir, err := t.Stat(p); err != nil || !dir.IsDir() {
		return nil, err
	}
	names, err := t.under.List(p)
	names = append(names, t.children[p]...)
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		n := t.nodes[p.Join(name)]
		return n != nil && !n.Exists()
	}), err
}

// withContent gives a version whose content was not kept the real file's content, if the real file
// is still that version, or has the same bytes.
func withContent(p tree.Path, n tree.Node) tree.Node {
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
