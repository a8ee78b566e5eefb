package tui

import (
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// A listPainter draws a fileList for one frame.
type listPainter struct {
	files *fileList
	theme *theme
	picks *pickSet
	// hasNote reports whether the user wrote a note on a path.
	hasNote func(path string) bool
	// pickable shows the checkboxes.
	pickable, focused bool
}

func (lp *listPainter) draw(title string, width int) []string {
	t, f := lp.theme, lp.files
	remark, s := "", t.accent.with(bold)
	if f.filter != "" {
		title, remark = "Filter: "+f.filter, withCommas(len(f.order))
	}
	if !lp.focused {
		s = t.dim
	}
	rows := []string{t.ruled(width, s, title, remark)}
	for row := f.top; row < f.top+f.height; row++ {
		l := t.cursorRow(width, row == f.cursor && f.count > 0, lp.focused)
		if row < len(f.rows) {
			lp.drawNode(l, &f.nodes[f.rows[row]])
		}
		rows = append(rows, l.String())
	}
	return rows
}

func (lp *listPainter) drawNode(l *rowBuilder, n *node) {
	t, f := lp.theme, lp.files
	if lp.pickable {
		t.checkbox(l, lp.picks.extentOf(n))
	}
	l.add(style{}, " "+strings.Repeat("  ", min(max(n.depth, 0), l.room/6)))
	if n.kind == fileNode {
		lp.drawFile(l, n)
		return
	}
	arrow, label, remark, s := "▾ ", n.label, "", style{}
	if f.isFolded(n) {
		arrow, remark = "▸ ", " "+withCommas(n.to-n.from)
		if size := " · " + roughSize(n.size); !n.move && widthOf(arrow+label+remark+size) < l.room {
			remark += size
		}
	}
	switch {
	case n.kind == sectionNode:
		s = t.tone(sections[n.section].tone).with(bold)
		if remark == "" {
			remark = " " + withCommas(n.to-n.from)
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
	if lp.picks.countsOf(n).stale > 0 && f.isFolded(n) {
		remark = " changed"
	}
	l.add(t.dim, arrow).add(s, keepEnd(label, l.room-widthOf(remark)-1)).right(t.dim, remark+" ")
}

// roughSize drops the decimal from a size that has two digits without it.
func roughSize(bytes int64) string {
	s := text.Size(bytes)
	if dot := strings.IndexByte(s, '.'); dot > 1 {
		return s[:dot] + s[dot+2:]
	}
	return s
}

func (lp *listPainter) drawFile(l *rowBuilder, n *node) {
	t, c, state := lp.theme, lp.files.at(n.from), lp.picks.states[lp.files.order[n.from]]
	label, s := n.label, style{}
	if c.isDirectory() && len(c.Summary) == 0 {
		label += "/"
	}
	var tags []phrase
	if state.stale {
		tags = append(tags, phrase{warn, " changed"})
	}
	if lp.hasNote(c.Path) {
		tags = append(tags, phrase{noted, " ✎"})
	}
	if c.Conflict != "" {
		tags = append(tags, phrase{danger, " !"})
	} else if len(c.Flags) > 0 {
		tags = append(tags, phrase{warn, " !"})
	}
	if state.viewed {
		tags, s = append(tags, phrase{dim, " ✓"}), t.dim
	}
	reserved := 1
	for _, tag := range tags {
		reserved += widthOf(tag.text)
	}
	l.add(t.status(c.Status).with(bold), string(rune(c.Status))+" ").add(s, keepEnd(label, l.room-reserved))
	if from := " ← " + c.OldPath; c.OldPath != "" && widthOf(from) <= l.room-reserved {
		l.add(t.dim, from)
	}
	l.fill(style{}, " ", reserved)
	for _, tag := range tags {
		l.add(t.tone(tag.tone), tag.text)
	}
}

// drawGroup fills the right pane for a section or a directory.
func (f *fileList) drawGroup(t *theme, n *node, width, height int) []string {
	title := n.path
	var about []phrase
	switch {
	case n.kind == sectionNode:
		title, about = n.label, []phrase{{dim, sections[n.section].description}}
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
		l := newRowBuilder(width, style{})
		if len(rows) == height && i < n.to-1 {
			l.add(t.dim, " … and "+withCommas(n.to-i)+" more, in the list")
		} else if i < n.to {
			c := f.at(i)
			l.add(t.status(c.Status).with(bold), " "+string(rune(c.Status))+" ").add(style{}, keepEnd(c.Path[len(n.path):], l.room-10))
			if c.Conflict != "" || len(c.Flags) > 0 {
				l.add(t.warn, keepStart("  "+c.Conflict+strings.Join(c.Flags, "; "), l.room))
			} else if c.hasFile() {
				l.right(t.dim, text.Size(c.size())+" ")
			}
		}
		rows = append(rows, l.String())
	}
	return rows
}
