package tui

import (
	"context"
)

// An annotator supplies what is known of changes besides their content, for a browser to show.
type annotator interface {
	hasNote(path string) bool
	isCulprit(c *Change) bool
	annotationsOf(c *Change) annotations
	// originsOf is called in the background.
	originsOf(ctx context.Context, c *Change) []Origin
}

// A browser shows the changes of any Reader: the list, and the diffs from the one under its cursor on. It lets the
// user move, search and pick, and it never changes a session. A screen embeds a browser and adds its own commands.
type browser struct {
	app       *app
	annotator annotator
	// title heads the list.
	title string
	// pickable is false for changes that can only be read.
	pickable bool
	// listOnly gives the whole screen to the list while it has the focus.
	listOnly bool

	lister    lister
	files     fileList
	tally     tally
	pane      pane
	followers followers
	picks     pickSet
	search    search
	// wantedHunk is where the pane goes once it has loaded, or nil.
	wantedHunk *Culprit
	// split is how the screen was last divided.
	split split
}

func newBrowser(a *app, title string, pickable bool, annotator annotator) *browser {
	b, empty := &browser{app: a, annotator: annotator, title: title, pickable: pickable}, newListing(Listing{})
	b.lister = lister{app: a, view: b, list: empty, loading: true}
	b.files = fileList{outline: newOutline(nil, ""), folds: map[nodeKey]bool{}}
	b.tally.follow(empty, b.files.outline)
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
	if open, isBox := b.app.dialog.(*box); isBox && b.pickable {
		open.withdrawIfOutdated(list)
	}
}

func (b *browser) showOutline(list *listing, o *outline) {
	b.files.replace(o, list.byPath)
	b.picks.countBy(o)
	b.tally.follow(list, o)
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

func (b *browser) prepare(width, height int) {
	c := b.files.currentChange()
	b.pane.focused = b.pane.focused && c != nil
	b.split = b.divide(width, height)
	b.files.resize(len(b.files.rows), b.split.list.height)
	if !b.paneIsAtCursor() {
		b.recordViewed()
		b.pane.clear()
		b.followers.handOver(c, &b.pane)
	}
	if b.lister.loading {
		return
	}
	if b.split.diff.width > 0 {
		b.pane.want.width, b.pane.height = b.split.diff.width, b.split.diff.height
		if c != nil {
			b.pane.load(b.app, b.lister.reader, c, b.annotator)
		}
		b.search.finishJump()
		b.finishCulpritJump()
		b.followers.prepare(b)
		b.pane.prepare(b.app, b.annotator)
	}
	// The diff that the user is waiting for comes first.
	if !b.pane.waiting() {
		b.tally.readNextBatch(b.app, b.lister.reader)
	}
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
	var list, diff []string
	if b.split.list.width > 0 {
		list = listPainter{b, t}.draw(b.split.list.width)
	}
	if b.split.diff.width > 0 {
		diff = b.drawDiff(b.split.diff.width, b.split.diff.height)
	}
	if b.split.diff.left == 0 {
		return append(list, diff...)
	}
	divider, lowerDivider := newRowBuilder(1, t.rule).add(style{}, "┬").String(), newRowBuilder(1, t.rule).add(style{}, "│").String()
	for i := range list {
		list[i] += divider + diff[i]
		divider = lowerDivider
	}
	return list
}

func (b *browser) drawDiff(width, height int) []string {
	t, n := b.app.theme, b.files.current()
	if n == nil {
		return t.notice([]phrase{{dim, "No path matches the filter. Esc clears it."}}, width, height)
	}
	var rows []string
	if n.kind == fileNode {
		rows = b.drawFile(&b.pane, n, height)
	} else {
		rows = listPainter{b, t}.drawGroup(n, width, height)
	}
	rows = b.followers.draw(b, rows)
	return append(rows, t.paragraphs(nil, width, height+1-len(rows))...)
}

// drawFile draws a pane's title, and at most height of its rows.
func (b *browser) drawFile(p *pane, n *node, height int) []string {
	painter := panePainter{
		pane: p, theme: b.app.theme, width: b.split.diff.width, query: b.search.query,
		pickable: b.pickable, listHidden: b.split.list.width == 0, atCursor: p == &b.pane,
	}
	return painter.draw(b.app.shortPath(n.path), b.picks.states[b.files.order[n.from]].pick, height)
}

// notice fills a pane with an untitled rule and some text.
func (t *theme) notice(text []phrase, width, height int) []string {
	return append([]string{t.ruled(width, style{}, "", "")}, t.paragraphs(text, width, height)...)
}
