package tui

import (
	"cmp"
	"slices"
	"strings"
)

// A directory with more than maxUnfoldedFiles files starts folded if all were added or all deleted.
const maxUnfoldedFiles = 50

// An outline arranges the changes that pass a filter as a tree under each section. It is built off
// the event loop and never changes afterwards.
type outline struct {
	changes []Change
	filter  string
	// order holds the indexes of the changes that pass the filter. leaf holds, for each change, the
	// index of its node, or -1 if the filter hides the change.
	order, leaf []int
	nodes       []node // Each node comes before its children.
}

type nodeKind uint8

const (
	fileNode nodeKind = iota
	dirNode
	sectionNode
)

type node struct {
	nodeKey
	kind  nodeKind
	label string
	// The node's changes are order[from:to]. end is the index of the next node that is not below it.
	from, to, end int
	parent, depth int
	size          int64
	// status is the status that all of the node's changes share, or 0 if they differ.
	status Status
	// folded is how the node starts. noise marks ignored, cached or temporary files, and move marks
	// a directory that was moved.
	folded, noise, move bool
}

// A nodeKey identifies a node from one listing to the next.
type nodeKey struct {
	heading heading
	path    string // with a trailing slash for a directory, and empty for a section
	// movedFrom is set for a directory that has moved, and for those below it.
	movedFrom string
}

func newOutline(changes []Change, filter string) *outline {
	o := &outline{changes: changes, filter: filter, leaf: make([]int, len(changes)), order: make([]int, 0, len(changes))}
	for i := range changes {
		o.leaf[i] = -1
		if q := query(filter); filter == "" || q.in(changes[i].Path) || q.in(changes[i].OldPath) {
			o.order = append(o.order, i)
		}
	}
	byPlace := func(a, b int) int { return comparePlaces(&changes[a], &changes[b]) }
	if !slices.IsSortedFunc(o.order, byPlace) {
		slices.SortStableFunc(o.order, byPlace)
	}
	o.nodes = make([]node, 0, len(o.order)+len(o.order)/4+8)
	for from := 0; from < len(o.order); {
		under := headingOf(o.at(from))
		to := o.runEnd(from, len(o.order), func(c *Change) bool { return headingOf(c) == under })
		// Generated files are all that there is to read if nothing comes before them.
		folded := under == underGenerated && from > 0 && filter == ""
		o.addGroup(node{nodeKey: nodeKey{heading: under}, kind: sectionNode, label: headings[under].title, from: from, to: to, parent: -1, depth: -1, folded: folded})
		from = to
	}
	return o
}

// comparePlaces orders changes by heading, and keeps the files of each move together.
func comparePlaces(a, b *Change) int {
	under := headingOf(a)
	if order := cmp.Compare(under, headingOf(b)); order != 0 || under != underMoved {
		return order
	}
	return cmp.Or(strings.Compare(a.MovedTo, b.MovedTo), strings.Compare(a.MovedFrom, b.MovedFrom))
}

func (o *outline) at(position int) *Change { return &o.changes[o.order[position]] }

func (o *outline) runEnd(from, to int, belongs func(*Change) bool) int {
	for from < to && belongs(o.at(from)) {
		from++
	}
	return from
}

// addGroup adds a section or a directory, and all that is below it.
func (o *outline) addGroup(n node) {
	first, self := o.at(n.from), len(o.nodes)
	all := func(test func(*Change) bool) bool { return o.runEnd(n.from, n.to, test) == n.to }
	if all(func(c *Change) bool { return c.Status == first.Status }) {
		n.status = first.Status
	}
	if n.kind == dirNode {
		n.noise = all(func(c *Change) bool { return c.Fold != "" && len(c.Fold) < len(n.path) })
		uniform := n.to-n.from > maxUnfoldedFiles && (n.status == Added || n.status == Deleted)
		// A conflict or a flagged change must not disappear into a directory of noise.
		foldsAsNoise := n.noise && n.heading > underFlagged
		startsFolded := foldsAsNoise || n.move || uniform
		n.folded = o.filter == "" && startsFolded
	}
	o.nodes = append(o.nodes, n)
	for from := n.from; from < n.to; {
		child := node{nodeKey: n.nodeKey, from: from, parent: self, depth: n.depth + 1}
		if c := o.at(from); n.heading == underMoved && n.kind == sectionNode {
			child.path, child.movedFrom, child.move = c.MovedTo+"/", c.MovedFrom, true
			child.to = o.runEnd(from, n.to, func(next *Change) bool { return comparePlaces(c, next) == 0 })
		} else {
			child.path, child.to = o.directoryAt(from, n.to, len(n.path))
		}
		index := len(o.nodes)
		if child.to-from > 1 {
			child.kind, child.label = dirNode, child.path[len(n.path):]
			o.addGroup(child)
		} else {
			c := o.at(from)
			child.path, child.label, child.end = c.Path, c.Path[len(n.path):], index+1
			child.status, child.size, child.noise = c.Status, c.size(), c.Fold != ""
			o.nodes, o.leaf[o.order[from]] = append(o.nodes, child), index
		}
		o.nodes[self].size += o.nodes[index].size
		from = child.to
	}
	o.nodes[self].end = len(o.nodes)
}

// directoryAt returns the directory below a prefix that holds the change at from, and the end of
// its changes. It descends through directories that have only one child, as far as one that folds.
func (o *outline) directoryAt(from, limit, prefix int) (dir string, to int) {
	first := o.at(from)
	to = from + 1
	for prefix < len(first.Path) && !isDir(dir, first.Fold) {
		slash := strings.IndexByte(first.Path[prefix+1:], '/')
		if slash < 0 {
			break
		}
		deeper := first.Path[:prefix+slash+2]
		end := o.runEnd(from, limit, func(c *Change) bool { return strings.HasPrefix(c.Path, deeper) })
		if dir != "" && end < to {
			break
		}
		dir, to, limit, prefix = deeper, end, end, len(deeper)
	}
	return dir, to
}

// isDir reports whether withSlash is path followed by a slash.
func isDir(withSlash, path string) bool {
	return path != "" && len(withSlash) == len(path)+1 && withSlash[:len(path)] == path
}

func (o *outline) find(key nodeKey) int {
	return slices.IndexFunc(o.nodes, func(n node) bool { return n.nodeKey == key })
}
