package tui

import (
	tea "charm.land/bubbletea/v2"
)

// minWidthForBothPanes is the width under which the diff, while it has the focus, hides the list.
const minWidthForBothPanes = 110

// An annotator supplies what the user has added to changes, for a browser to show.
type annotator interface {
	hasNote(path string) bool
	annotationsOf(c *Change) annotations
}

// A browser shows the changes of any Reader: the list on the left, and the diff of one change on
// the right. It lets the user move, search and pick, and it never changes a session. A screen
// embeds a browser and adds its own commands.
type browser struct {
	app       *app
	annotator annotator
	// title heads the list.
	title string
	// pickable is false for changes that can only be read.
	pickable bool

	lister lister
	files  fileList
	pane   pane
	picks  pickSet
	search search
}

func newBrowser(a *app, title string, pickable bool, annotator annotator) *browser {
	b, empty := &browser{app: a, annotator: annotator, title: title, pickable: pickable}, newListing(Listing{})
	b.lister = lister{app: a, view: b, list: empty, loading: true}
	b.files = fileList{outline: newOutline(nil, ""), folds: map[nodeKey]bool{}}
	b.pane = pane{want: format{context: 3, wrap: true}, anchor: -1}
	b.picks = newPickSet(empty)
	b.search = search{app: a, lister: &b.lister, files: &b.files, pane: &b.pane}
	return b
}

// reload lists the changes again, and holds keys back until the list and the diff are up to date.
func (b *browser) reload() {
	b.pane.holdKeys = true
	b.lister.reload()
}

func (b *browser) showListing(list *listing, o *outline) {
	b.recordViewed()
	warnOfDroppedPicks(b.app, b.picks.moveTo(list))
	b.showOutline(list, o)
	// Keys that were meant for one file's diff must not act on another's.
	if !b.paneIsAtCursor() {
		b.pane.focused = false
	}
}

func (b *browser) showOutline(list *listing, o *outline) {
	b.files.replace(o, list.byPath)
	b.picks.countBy(o)
}

// paneIsAtCursor reports whether the pane shows, or is loading, the file under the list's cursor.
func (b *browser) paneIsAtCursor() bool {
	c := b.files.currentChange()
	return c != nil && c.Path == b.pane.requested.path
}

// recordViewed marks the file in the pane as viewed if its last row has been on the screen.
func (b *browser) recordViewed() {
	if p := &b.pane; p.doc != nil && p.sawEnd && !p.viewedSetByHand {
		b.picks.setViewed(&p.doc.change)
	}
}

// listWidth returns the width of the list, or 0 if the list is hidden.
func (b *browser) listWidth(width int) int {
	if b.pane.focused && width < minWidthForBothPanes {
		return 0
	}
	return min(max(width*3/10, 36), 56, width/2)
}

func (b *browser) paneWidth(width int) int {
	if left := b.listWidth(width); left > 0 {
		return width - left - 1
	}
	return width
}

func (b *browser) prepare(width, height int) {
	b.files.resize(len(b.files.rows), height)
	if !b.paneIsAtCursor() {
		b.recordViewed()
		b.pane.clear()
	}
	c := b.files.currentChange()
	if c == nil {
		b.pane.focused = false
		return
	}
	b.pane.want.width = b.paneWidth(width)
	if !b.lister.loading {
		b.pane.load(b.app, b.lister.reader, c, b.annotator, &b.files.scroller)
	}
	b.search.finishJump()
	b.pane.prepare(b.app, height)
}

func (b *browser) waiting() bool {
	return b.lister.waiting() || b.pane.focused && b.pane.waiting()
}

// drawPanes draws the list and the diff. If there are no changes, it draws whenEmpty instead.
func (b *browser) drawPanes(width, height int, whenEmpty []phrase) []string {
	t := b.app.theme
	if len(b.lister.list.Changes) == 0 {
		if b.lister.loading {
			whenEmpty = []phrase{{}, {dim, "Reading the changes…"}}
		}
		return t.notice(whenEmpty, width, height)
	}
	left := b.listWidth(width)
	var right []string
	switch n, w := b.files.current(), b.paneWidth(width); {
	case n == nil:
		right = t.notice([]phrase{{dim, "No path matches the filter. Esc clears it."}}, w, height)
	case n.kind == fileNode:
		painter := panePainter{pane: &b.pane, theme: t, width: w, query: b.search.query, pickable: b.pickable, listHidden: left == 0}
		right = painter.draw(n.path, b.picks.states[b.files.changeIndex()].pick, height)
	default:
		right = b.files.drawGroup(t, n, w, height)
	}
	if left == 0 {
		return right
	}
	painter := listPainter{files: &b.files, theme: t, picks: &b.picks, hasNote: b.annotator.hasNote, pickable: b.pickable, focused: !b.pane.focused}
	rows := painter.draw(b.title, left)
	divider, lowerDivider := newRowBuilder(1, t.rule).add(style{}, "┬").String(), newRowBuilder(1, t.rule).add(style{}, "│").String()
	for i := range rows {
		rows[i] += divider + right[i]
		divider = lowerDivider
	}
	return rows
}

// notice fills a pane with an untitled rule and some text.
func (t *theme) notice(text []phrase, width, height int) []string {
	return append([]string{t.ruled(width, style{}, "", "")}, t.paragraphs(text, width, height)...)
}

// mouse moves the focus and the cursor to a click. A click on a checkbox also picks.
func (b *browser) mouse(m tea.Mouse) {
	left := b.listWidth(b.app.width)
	if m.X >= left {
		if b.files.currentChange() == nil || !b.pane.mouse(m) {
			return
		}
		b.pane.focused = true
		if onCheckbox := m.X-left <= 4; onCheckbox && b.pickable && !b.pane.waiting() {
			b.app.press(tea.KeyPressMsg{Code: tea.KeySpace})
		}
		return
	}
	if !b.files.mouse(m) {
		return
	}
	b.pane.focused = false
	if n, onCheckbox := b.files.current(), m.X <= 3; onCheckbox && b.pickable {
		b.picks.toggle(n)
	} else if n.kind != fileNode {
		b.files.toggleFold()
	}
}
