package tui

import (
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// followers fill the rows that the diff under the cursor leaves free with the diffs of the next files.
type followers []follower

// A follower is a file, or a folded directory, that is shown below the diff under the cursor.
type follower struct {
	// row is its place in the list, and top is the row of the diff area that has its title.
	row, top int
	// pane is nil for a folded directory.
	pane *pane
}

// prepare starts to load as many of the following files as fit.
func (all *followers) prepare(b *browser) {
	earlier, f, height := *all, &b.files, b.split.diff.height
	*all = nil
	if b.pane.slack = 0; f.fileRowAfter(f.cursor, 1) >= 0 {
		b.pane.slack = height - 1
	}
	top, loaded := b.pane.count-b.pane.top, b.pane.layout != nil
	if group := f.current(); group != nil && group.kind != fileNode {
		_, about := b.describeGroup(group, b.split.diff.width)
		top, loaded = len(about)+group.to-group.from, true
	}
	// Where a file goes is not known until the one before it has loaded.
	for row := f.cursor + 1; row < len(f.rows) && top < height && loaded; row++ {
		n := &f.nodes[f.rows[row]]
		if n.kind != fileNode {
			if f.isFolded(n) {
				*all, top = append(*all, follower{row: row, top: top}), top+1
			}
			continue
		}
		c := f.at(n.from)
		p := earlier.takePane(c)
		if p == nil {
			p = &pane{anchor: -1}
		}
		p.want, p.height = b.pane.want, height
		p.load(b.app, b.lister.reader, c, b.annotator)
		p.top, p.cursor = 0, 0
		p.prepare(b.app, b.annotator)
		*all, top, loaded = append(*all, follower{row, top, p}), top+1+p.count, p.layout != nil
	}
	for _, gone := range earlier {
		if gone.pane != nil {
			gone.pane.clear()
		}
	}
}

// takePane takes away the pane of the follower that shows c, or returns nil.
func (all followers) takePane(c *Change) (p *pane) {
	i := slices.IndexFunc(all, func(f follower) bool { return f.pane != nil && f.pane.requested.path == c.Path })
	if i >= 0 {
		p, all[i].pane = all[i].pane, nil
	}
	return p
}

// handOver gives the main pane what a follower has loaded of the change that the cursor has moved to. c may be nil.
func (all followers) handOver(c *Change, main *pane) {
	if c == nil {
		return
	}
	loaded := all.takePane(c)
	if loaded == nil {
		return
	}
	if loaded.layout != nil && loaded.shown == loaded.requested && loaded.shown.fingerprint == c.Fingerprint {
		main.requested = loaded.shown
		main.install(loaded.shown, loaded.layout)
		main.colours = loaded.colours
	}
	loaded.clear()
}

// draw adds the followers to the rows of the main pane.
func (all followers) draw(b *browser, rows []string) []string {
	t, room := b.app.theme, b.split.diff
	for _, next := range all {
		if len(rows) > room.height || next.row >= len(b.files.rows) {
			break
		}
		n := &b.files.nodes[b.files.rows[next.row]]
		if next.pane != nil && n.kind == fileNode {
			rows = append(rows, b.drawFile(next.pane, n, room.height-len(rows))...)
			continue
		}
		title := b.app.shortPath(n.path)
		if n.kind == sectionNode {
			title = n.label
		}
		rows = append(rows, t.ruled(room.width, t.dim, "▸ "+title, text.Count(n.to-n.from, "change")+", folded"))
	}
	return rows
}

// rowAt returns the row of the list whose follower is at a row of the diff area.
func (all followers) rowAt(y int) (row int, found bool) {
	for _, next := range slices.Backward(all) {
		if next.top <= y {
			return next.row, true
		}
	}
	return 0, false
}

// scrollDiffs scrolls the diff, and goes on to the neighbouring file once all of this one has left the screen.
func (b *browser) scrollDiffs(by int) {
	p := &b.pane
	switch {
	case p.layout == nil:
	case p.top+by >= p.count && b.files.nextFile(1):
	case by < 0 && p.top == 0 && b.files.nextFile(-1):
		p.enterAtEnd = true
	default:
		p.scroll(by)
	}
}

// moveInDiffs moves the pane's cursor by a row, and from either end into the neighbouring file.
func (b *browser) moveInDiffs(direction int) {
	p := &b.pane
	if row := p.cursor + direction; row >= 0 && row < p.count || p.anchor >= 0 {
		p.moveTo(row)
	} else if b.files.nextFile(direction) {
		p.enterAtEnd = direction < 0
	}
}

// nextPage goes on to the first row that is not on the screen, or to the top of the file that has it. The files that
// it passes have been shown whole, so they count as viewed.
func (b *browser) nextPage() {
	p, height := &b.pane, b.split.diff.height
	if p.top+height < p.count {
		p.moveViewAndCursor(height - 1)
		return
	}
	for _, next := range b.followers {
		if next.pane == nil {
			continue
		}
		b.files.moveTo(next.row)
		if isWhole := next.pane.layout != nil && next.top+next.pane.count < height; !isWhole {
			return
		} else if !next.pane.doc.failed {
			b.picks.setViewed(&next.pane.doc.change)
		}
	}
	b.nextFile(1)
}
