package tui

import (
	"slices"
)

// A fileList is the left pane: the nodes of an outline that are not folded away.
type fileList struct {
	scroller
	*outline
	// rows has the index in nodes of each row.
	rows []int
	// folds records what the user has folded or opened, which overrides node.folded.
	folds map[nodeKey]bool
}

func (f *fileList) isFolded(n *node) bool {
	if n.kind == fileNode {
		return false
	}
	if folded, chosen := f.folds[n.nodeKey]; chosen {
		return folded
	}
	return n.folded
}

func (f *fileList) findRows() {
	f.rows = f.rows[:0]
	for i := 0; i < len(f.nodes); {
		if f.rows = append(f.rows, i); f.isFolded(&f.nodes[i]) {
			i = f.nodes[i].end
		} else {
			i++
		}
	}
	f.count = len(f.rows)
}

// current returns the node under the cursor, or nil if there are none.
func (f *fileList) current() *node {
	if len(f.rows) == 0 {
		return nil
	}
	return &f.nodes[f.rows[f.cursor]]
}

// changeIndex returns the index of the change under the cursor, or -1.
func (f *fileList) changeIndex() int {
	if n := f.current(); n != nil && n.kind == fileNode {
		return f.order[n.from]
	}
	return -1
}

// currentChange returns the change under the cursor, or nil.
func (f *fileList) currentChange() *Change {
	if i := f.changeIndex(); i >= 0 {
		return &f.changes[i]
	}
	return nil
}

// reveal opens whatever hides a node, and returns its row.
func (f *fileList) reveal(index int) int {
	opened := false
	for i := f.nodes[index].parent; i >= 0; i = f.nodes[i].parent {
		if f.isFolded(&f.nodes[i]) {
			f.folds[f.nodes[i].nodeKey], opened = false, true
		}
	}
	if opened {
		f.findRows()
	}
	row, _ := slices.BinarySearch(f.rows, index)
	return row
}

// replace shows another outline, with the cursor on the same node and at the same height. If that
// node is gone, the cursor goes to the next file that is still there.
func (f *fileList) replace(o *outline, byPath map[string]int) {
	target, height := -1, f.cursor-f.top
	if n := f.current(); n != nil {
		if n.kind != fileNode {
			target = o.find(n.nodeKey)
		} else if i, ok := byPath[n.path]; ok {
			target = o.leaf[i]
		}
	}
	old, following := f.outline, len(f.order)
	if n := f.current(); n != nil && o.filter == old.filter {
		following = n.from
	}
	f.outline = o
	f.findRows()
	if target >= 0 {
		f.cursor = f.reveal(target)
	} else {
		f.cursor = f.rowAfter(old, following, byPath)
	}
	f.setTop(f.cursor - height)
	if target < 0 && f.cursor < f.height-2 {
		f.top = 0
	}
	f.moveTo(f.cursor)
}

// rowAfter returns the row of the first change of old, from a position on, that is still listed.
// If there is none, it returns the row of the first file near the top.
func (f *fileList) rowAfter(old *outline, position int, byPath map[string]int) int {
	for ; position < len(old.order); position++ {
		if i, ok := byPath[old.at(position).Path]; ok && f.leaf[i] >= 0 {
			row, visible := slices.BinarySearch(f.rows, f.leaf[i])
			if !visible {
				row-- // This row is the folded directory that holds the change.
			}
			return row
		}
	}
	for row, i := range f.rows[:min(len(f.rows), 15)] {
		if f.nodes[i].kind == fileNode {
			return row
		}
	}
	return 1
}

// setFold folds or opens the directory under the cursor or, for a file, the one that holds it.
func (f *fileList) setFold(folded bool) {
	index := f.rows[f.cursor]
	if f.nodes[index].kind == fileNode {
		index = f.nodes[index].parent
	}
	f.folds[f.nodes[index].nodeKey] = folded
	f.findRows()
	f.moveTo(f.reveal(index))
}

func (f *fileList) toggleFold() { f.setFold(!f.isFolded(f.current())) }

// foldOrGoUp folds an open directory, and otherwise moves to the parent.
func (f *fileList) foldOrGoUp() {
	if n := f.current(); n.kind != fileNode && !f.isFolded(n) {
		f.setFold(true)
	} else if n.parent >= 0 {
		f.moveTo(f.reveal(n.parent))
	}
}

// nextFile moves to the next or previous file in view, and reports whether there was one.
func (f *fileList) nextFile(direction int) bool {
	row := f.fileRowAfter(f.cursor, direction)
	if row >= 0 {
		f.moveTo(row)
	}
	return row >= 0
}

// fileRowAfter returns the nearest row in a direction that has a file, or -1.
func (f *fileList) fileRowAfter(row, direction int) int {
	for row += direction; row >= 0 && row < len(f.rows); row += direction {
		if f.nodes[f.rows[row]].kind == fileNode {
			return row
		}
	}
	return -1
}

// search moves to the next or previous file whose path matches. It looks at ignored, cached and
// temporary files only if no other path matches.
func (f *fileList) search(q query, direction int) bool {
	if len(f.rows) == 0 {
		return false
	}
	here, inNoise := f.rows[f.cursor], -1
	for i := range around(here, len(f.nodes), direction) {
		switch n := &f.nodes[i]; {
		case n.kind != fileNode || !q.in(n.path):
		case n.noise && !f.nodes[here].noise:
			if inNoise < 0 {
				inNoise = i
			}
		case i != here || inNoise < 0:
			f.moveTo(f.reveal(i))
			return true
		}
	}
	if inNoise >= 0 {
		f.moveTo(f.reveal(inNoise))
	}
	return inNoise >= 0
}
