package tui

import (
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// A listPainter draws a browser's list for one frame.
type listPainter struct {
	*browser
	theme *theme
}

func (lp listPainter) draw(width int) []string {
	t, f, focused := lp.theme, &lp.files, !lp.pane.focused
	title, remark, s := lp.title, lp.progress(), t.accent.with(bold)
	if f.filter != "" {
		title, remark = "Filter: "+f.filter, text.Number(len(f.order))
	}
	if !focused {
		s = t.dim
	}
	if widthOf(title+remark)+7 > width {
		remark = ""
	}
	rows := []string{t.ruled(width, s, title, remark)}
	for row := f.top; row < f.top+f.height; row++ {
		l := t.cursorRow(width, row == f.cursor && f.count > 0, focused)
		if row < len(f.rows) {
			lp.drawNode(l, &f.nodes[f.rows[row]])
		}
		rows = append(rows, l.String())
	}
	return rows
}

// progress returns text such as "12 of 60 viewed".
func (lp listPainter) progress() string {
	if lp.picks.toRead == 0 {
		return ""
	}
	return text.Number(lp.picks.viewed) + " of " + text.Number(lp.picks.toRead) + " viewed"
}

func (lp listPainter) drawNode(l *rowBuilder, n *node) {
	t, f := lp.theme, &lp.files
	if lp.pickable {
		t.checkbox(l, lp.picks.extentOf(n))
	}
	l.add(style{}, " "+strings.Repeat("  ", min(max(n.depth, 0), l.room/6)))
	if n.kind == fileNode {
		lp.drawFile(l, n)
		return
	}
	arrow, label, s, folded := "▾ ", lp.labelOf(n), style{}, f.isFolded(n)
	var remarks []phrase
	if folded {
		arrow = "▸ "
	}
	count := " " + text.Number(n.to-n.from)
	if folded && n.kind != sectionNode {
		remarks = []phrase{{dim, count}}
	}
	extra := lp.tally.of(n).phrases()
	if remarks != nil && extra == nil && !n.move {
		extra = []phrase{{dim, " · " + roughSize(n.size)}}
	}
	if widthOf(arrow+label)+widthOfAll(remarks)+widthOfAll(extra) < l.room {
		remarks = append(remarks, extra...)
	}
	switch {
	case n.kind == sectionNode:
		l.add(t.tone(headings[n.heading].tone).with(bold), arrow+label).add(t.dim, count+" ")
		t.addAtRight(l.fill(t.rule, "┈", widthOfAll(remarks)+1), remarks)
		return
	case n.move:
		label, s = describeMove(lp.app.shortPath(n.movedFrom+"/"), label), t.accent
	case n.noise:
		s = t.dim
	case folded && n.status != 0:
		s = t.status(n.status)
	}
	if lp.picks.countsOf(n).stale > 0 && folded {
		remarks = []phrase{{dim, " changed"}}
	}
	t.addAtRight(l.add(t.dim, arrow).add(s, keepEnd(label, l.room-widthOfAll(remarks)-1)), remarks)
}

// labelOf returns the part of a node's path that its parent does not show.
func (lp listPainter) labelOf(n *node) string {
	if n.kind == sectionNode {
		return n.label
	}
	parent := lp.files.nodes[n.parent].path
	if short := lp.app.shortPath(n.path); short != n.path && lp.app.shortPath(parent) == parent {
		return short
	}
	return n.label
}

// describeMove writes the directories that two paths share only once, as in "src/{old → new}/".
func describeMove(from, to string) string {
	shared := 0
	for i := 0; i < min(len(from), len(to))-1 && from[i] == to[i]; i++ {
		if from[i] == '/' {
			shared = i + 1
		}
	}
	if shared <= 1 {
		return from + " → " + to
	}
	return from[:shared] + "{" + from[shared:len(from)-1] + " → " + to[shared:len(to)-1] + "}/"
}

func widthOfAll(phrases []phrase) (width int) {
	for _, p := range phrases {
		width += widthOf(p.text)
	}
	return width
}

// addAtRight ends a row with phrases, and one blank column.
func (t *theme) addAtRight(l *rowBuilder, phrases []phrase) {
	l.fill(style{}, " ", widthOfAll(phrases)+1)
	for _, p := range phrases {
		l.add(t.tone(p.tone), p.text)
	}
}

// roughSize drops the decimal from a size that has two digits without it.
func roughSize(bytes int64) string {
	s := text.Size(bytes)
	if dot := strings.IndexByte(s, '.'); dot > 1 {
		return s[:dot] + s[dot+2:]
	}
	return s
}

func (lp listPainter) drawFile(l *rowBuilder, n *node) {
	index := lp.files.order[n.from]
	t, c, state, found := lp.theme, lp.files.at(n.from), lp.picks.states[index], lp.tally.files[index]
	label, s := lp.labelOf(n), style{}
	if c.isDirectory() && len(c.Summary) == 0 {
		label += "/"
	}
	if state.viewed {
		s = t.dim
	}
	l.add(t.status(c.Status).with(bold), string(rune(c.Status))+" ")
	tags := lp.tagsOf(c, state)
	// The counts give way to all but a long name.
	if counts := found.phrases(); min(widthOf(label), 20)+widthOfAll(tags)+widthOfAll(counts) < l.room {
		tags = append(tags, counts...)
	}
	reserved := widthOfAll(tags) + 1
	l.add(s, keepEnd(label, l.room-reserved))
	remark := "  " + found.packages
	if c.OldPath != "" {
		remark = " ← " + lp.app.shortPath(c.OldPath)
	}
	if widthOf(remark) <= l.room-reserved {
		l.add(t.dim, remark)
	}
	t.addAtRight(l, tags)
}

func (lp listPainter) tagsOf(c *Change, state changeState) (tags []phrase) {
	if state.stale {
		tags = append(tags, phrase{warn, " changed"})
	}
	if lp.annotator.isCulprit(c) {
		tags = append(tags, phrase{danger, " ✗"})
	}
	if lp.annotator.hasNote(c.Path) {
		tags = append(tags, phrase{noted, " ✎"})
	}
	if c.Conflict != "" {
		tags = append(tags, phrase{danger, " !"})
	} else if len(c.Flags) > 0 {
		tags = append(tags, phrase{warn, " !"})
	}
	if state.viewed {
		tags = append(tags, phrase{dim, " ✓"})
	}
	return tags
}

// describeGroup returns the title of a section or a directory, and the rows of text that go above its changes.
func (b *browser) describeGroup(n *node, width int) (title string, about []phrase) {
	title = b.app.shortPath(n.path)
	switch {
	case n.kind == sectionNode:
		title, about = n.label, []phrase{{dim, headings[n.heading].description}}
	case n.move:
		about = []phrase{{plain, "Moved from " + b.app.shortPath(n.movedFrom+"/")}}
	case n.noise:
		about = []phrase{{dim, "Ignored, cached or temporary files. They land like any others if you pick them."}}
	}
	if about != nil {
		about = append(wrap(about, width-2), phrase{})
	}
	return title, about
}

// drawGroup draws the title of a section or a directory in the diff pane, and at most height rows about it.
func (lp listPainter) drawGroup(n *node, width, height int) []string {
	t, f := lp.theme, &lp.files
	title, about := lp.describeGroup(n, width)
	rows := []string{t.ruled(width, t.accent.with(bold), title, text.Count(n.to-n.from, "change")+" · "+text.Size(n.size))}
	rows = append(rows, t.paragraphs(about, width, min(len(about), height))...)
	for i := n.from; i < n.to && len(rows) <= height; i++ {
		l := newRowBuilder(width, style{})
		if len(rows) == height && i < n.to-1 {
			l.add(t.dim, " … and "+text.Number(n.to-i)+" more, in the list")
		} else {
			lp.drawMember(l, f.at(i), lp.tally.files[f.order[i]], n.path)
		}
		rows = append(rows, l.String())
	}
	return rows
}

// drawMember draws one of the changes below a directory, for drawGroup.
func (lp listPainter) drawMember(l *rowBuilder, c *Change, found fileTally, dir string) {
	t, name, amount := lp.theme, c.Path[len(dir):], found.phrases()
	if dir == "" {
		name = lp.app.shortPath(name)
	}
	if amount == nil && c.hasFile() {
		amount = []phrase{{dim, text.Size(c.size())}}
	}
	l.add(t.status(c.Status).with(bold), " "+string(rune(c.Status))+" ").add(style{}, keepEnd(name, l.room-14))
	if c.Conflict != "" || len(c.Flags) > 0 {
		l.add(t.warn, keepStart("  "+c.Conflict+strings.Join(c.Flags, "; "), l.room))
		return
	}
	if room := l.room - widthOfAll(amount) - 1; found.packages != "" && room > 8 {
		l.add(style{}, keepStart("  "+found.packages, room))
	}
	t.addAtRight(l, amount)
}
