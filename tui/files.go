package tui

import (
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A fileList is the left pane: the nodes of an outline that are not folded away.
type fileList struct {
	scroller
	*outline
	rows []int // of nodes
	// folds holds the user's choices, which override a node's own.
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

// change returns the index of the change under the cursor, or -1.
func (f *fileList) change() int {
	if n := f.current(); n != nil && n.kind == fileNode {
		return f.order[n.from]
	}
	return -1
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

// replace shows another outline, with the cursor on the same thing and at the same height. If that
// is gone, the cursor goes to the next file that is still there.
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

// rowAfter finds the first change of old, from a position on, that is still listed. Failing that it
// gives the first file near the top.
func (f *fileList) rowAfter(old *outline, position int, byPath map[string]int) int {
	for ; position < len(old.order); position++ {
		if i, ok := byPath[old.at(position).Path]; ok && f.leaf[i] >= 0 {
			row, visible := slices.BinarySearch(f.rows, f.leaf[i])
			if !visible {
				row-- // the folded directory that holds it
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

// out folds an open directory, and otherwise moves to the parent.
func (f *fileList) out() {
	if n := f.current(); n.kind != fileNode && !f.isFolded(n) {
		f.setFold(true)
	} else if n.parent >= 0 {
		f.moveTo(f.reveal(n.parent))
	}
}

// nextFile moves to the next or previous file in view, and reports whether there was one.
func (f *fileList) nextFile(direction int) bool {
	for row := f.cursor + direction; row >= 0 && row < len(f.rows); row += direction {
		if f.nodes[f.rows[row]].kind == fileNode {
			f.moveTo(row)
			return true
		}
	}
	return false
}

// search moves to the next or previous file whose path matches. It opens folded noise only if
// nothing else does.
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

func (t *theme) checkbox(l *line, state pickState) {
	l.add([]style{t.dim, t.warn.with(bold), t.good.with(bold)}[state], []string{"[ ]", "[~]", "[x]"}[state])
}

func (r *review) drawFiles(width int) []string {
	t, f := r.app.theme, &r.files
	title, remark, s := "Changes", "", t.accent.with(bold)
	if r.readOnly {
		title = "Changes in " + r.name
	}
	if f.filter != "" {
		title, remark = "Filter: "+f.filter, digits(len(f.order))
	}
	if r.inDiff {
		s = t.dim
	}
	rows := []string{t.ruled(width, s, title, remark)}
	for row := f.top; row < f.top+f.height; row++ {
		l := t.cursorLine(width, row == f.cursor && f.count > 0, !r.inDiff)
		if row < len(f.rows) {
			r.drawNode(l, &f.nodes[f.rows[row]])
		}
		rows = append(rows, l.String())
	}
	return rows
}

func (r *review) drawNode(l *line, n *node) {
	t, f := r.app.theme, &r.files
	if !r.readOnly {
		t.checkbox(l, r.stateOf(n))
	}
	l.add(style{}, " "+strings.Repeat("  ", min(max(n.depth, 0), l.room/6)))
	if n.kind == fileNode {
		r.drawFile(l, n)
		return
	}
	arrow, label, remark, s := "▾ ", n.label, "", style{}
	if f.isFolded(n) {
		arrow, remark = "▸ ", " "+digits(n.to-n.from)
		if size := " · " + roughSize(n.size); !n.move && widthOf(arrow+label+remark+size) < l.room {
			remark += size
		}
	}
	switch {
	case n.kind == sectionNode:
		s = t.tone([]tone{danger, warn, danger, plain, plain, warn, dim}[n.section]).with(bold)
		if remark == "" {
			remark = " " + digits(n.to-n.from)
		}
		l.add(s, arrow+label).fill(style{}, " ", l.room-1).fill(t.rule, "┈", widthOf(remark)+1).add(t.dim, remark)
		return
	case n.move:
		label, s = strings.TrimPrefix(f.at(n.from).MovedFrom, f.nodes[n.parent].path)+"/ → "+label, t.accent
	case n.noise:
		s = t.dim
	case f.isFolded(n) && n.status != 0:
		s = t.status(n.status)
	}
	if r.sums[n.to].stale > r.sums[n.from].stale && f.isFolded(n) {
		remark = " changed"
	}
	l.add(t.dim, arrow).add(s, tail(label, l.room-widthOf(remark)-1)).right(t.dim, remark+" ")
}

// roughSize drops the decimal from a size that has two digits without it.
func roughSize(bytes int64) string {
	s := text.Size(bytes)
	if dot := strings.IndexByte(s, '.'); dot > 1 {
		return s[:dot] + s[dot+2:]
	}
	return s
}

func (r *review) drawFile(l *line, n *node) {
	t, c, m := r.app.theme, r.files.at(n.from), r.marks[r.files.order[n.from]]
	label, s := n.label, style{}
	if c.isDirectory() && len(c.Summary) == 0 {
		label += "/"
	}
	var tags []phrase
	if m.stale {
		tags = append(tags, phrase{warn, " changed"})
	}
	if r.hasNote(c.Path) {
		tags = append(tags, phrase{noted, " ✎"})
	}
	if c.Conflict != "" {
		tags = append(tags, phrase{danger, " !"})
	} else if len(c.Flags) > 0 {
		tags = append(tags, phrase{warn, " !"})
	}
	if m.viewed {
		tags, s = append(tags, phrase{dim, " ✓"}), t.dim
	}
	reserved := 1
	for _, tag := range tags {
		reserved += widthOf(tag.text)
	}
	l.add(t.status(c.Status).with(bold), string(rune(c.Status))+" ").add(s, tail(label, l.room-reserved))
	if from := " ← " + c.OldPath; c.OldPath != "" && widthOf(from) <= l.room-reserved {
		l.add(t.dim, from)
	}
	l.fill(style{}, " ", reserved)
	for _, tag := range tags {
		l.add(t.tone(tag.tone), tag.text)
	}
}

func (c *Change) isDirectory() bool {
	return c.After.Kind == tree.Directory || c.After.Kind == tree.Absent && c.Before.Kind == tree.Directory
}

// drawGroup fills the right pane for a section or a directory.
func (r *review) drawGroup(n *node, width, height int) []string {
	t, f, title := r.app.theme, &r.files, n.path
	var about []phrase
	switch {
	case n.kind == sectionNode:
		title, about = n.label, []phrase{{dim, n.section.about()}}
	case n.move:
		about = []phrase{{plain, "Moved from " + f.at(n.from).MovedFrom + "/"}}
	case n.noise:
		about = []phrase{{dim, "Ignored, cached or temporary files. They land like any others if you pick them."}}
	}
	if about != nil {
		about = append(wrap(about, width-2), phrase{})
	}
	rows := []string{t.ruled(width, style{attrs: bold}, title, text.Count(n.to-n.from, "change")+" · "+text.Size(n.size))}
	rows = append(rows, t.paragraphs(about, width, min(len(about), height))...)
	for i := n.from; len(rows) <= height; i++ {
		l := newLine(width, style{})
		if len(rows) == height && i < n.to-1 {
			l.add(t.dim, " … and "+digits(n.to-i)+" more, in the list")
		} else if i < n.to {
			c := f.at(i)
			l.add(t.status(c.Status).with(bold), " "+string(rune(c.Status))+" ").add(style{}, tail(c.Path[len(n.path):], l.room-10))
			if c.Conflict != "" || len(c.Flags) > 0 {
				l.add(t.warn, head("  "+c.Conflict+strings.Join(c.Flags, "; "), l.room))
			} else if c.hasFile() {
				l.right(t.dim, text.Size(c.size())+" ")
			}
		}
		rows = append(rows, l.String())
	}
	return rows
}

func (s Section) about() string {
	return [...]string{
		"These clash with your own work. Resolve them, or leave them unpicked.",
		"These can run code later, or are otherwise worth a careful look.",
		"A commit removes these. It can be undone.",
		"What the session changed in the workspace.",
		"Commits, branches and the index. Each entry is picked whole.",
		"What the session changed elsewhere on this machine.",
		"Caches and temporary files. They never conflict: the real file wins.",
	}[s]
}
