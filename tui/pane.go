package tui

import (
	"context"
	"slices"

	"github.com/wouldbe-cli/wouldbe/diff"
)

// A pane is the right-hand side: one document, with a cursor in it.
type pane struct {
	scroller
	// focused is set while the keys go to the pane, and not to the list.
	focused bool
	// want is the format that the user has chosen.
	want format
	// requested is the latest request to load a file, and shown is the request that layout was built for. They
	// differ while a load is under way.
	requested, shown request
	cancel           context.CancelFunc
	// holdKeys makes keys wait until a new version of the file has loaded. It is set only when the user's own
	// action changed the file. If the session changed it, keys that had waited would pick lines that the user has
	// not seen.
	holdKeys bool

	doc    *document
	layout *layout
	// split holds the places of the split hunks. A layout that is being built may be reading the
	// slice, so it is never changed in place.
	split []int32

	// anchor is the row at which the user began a range, whose other end is the cursor. It is -1 if there is no
	// range.
	anchor int
	// shift is how many columns are scrolled off to the left.
	shift int
	// cursorPosition is where the cursor last was in a layout that had hunks.
	cursorPosition cursorPosition

	// enterAtEnd puts the cursor on the last row of the next file that loads.
	enterAtEnd bool

	// sawEnd means that the document's last row has been in view. viewedSetByHand means that the user has set
	// whether the file counts as viewed.
	sawEnd, viewedSetByHand bool
	// words and colours cache the changed words of each line and the syntax tokens of each block.
	words   map[int32][]diff.Span
	colours map[block][][]token
	// colouring is set while tokens are being found in the background.
	colouring bool
	// origins are those of doc's lines. They are asked for once.
	origins       []Origin
	askedOrigins  bool
	cancelOrigins context.CancelFunc
}

// A request identifies a version of a change and a format. The pane loads again whenever its request differs.
type request struct {
	path, fingerprint, conflict string
	flags                       int
	format
}

// A cursorPosition locates the cursor in terms that stay the same when the format changes: the place of its line,
// whether it is on the header of that line's hunk, and how many rows it is below the top of the pane.
type cursorPosition struct {
	place  int32
	header bool
	height int
}

// A block is the unit of syntax colouring: the index'th run of blockLines lines, in the text before the change
// (side 0) or after it (side 1).
type block struct{ side, index int }

// clear forgets the file, and keeps the user's choice of format.
func (p *pane) clear() {
	if p.cancel != nil {
		p.cancel()
	}
	height := p.height
	*p = pane{want: p.want, focused: p.focused, anchor: -1, colouring: p.colouring, enterAtEnd: p.enterAtEnd}
	p.height = height
}

// invalidate makes the pane lay its document out again, as it must when the annotations change.
func (p *pane) invalidate() { p.want.revision++ }

// outdated reports whether the pane shows a version of the file that has been replaced.
func (p *pane) outdated() bool {
	return p.layout != nil && p.shown.fingerprint != p.requested.fingerprint
}

// waiting reports whether keys must wait for a load to end.
func (p *pane) waiting() bool { return p.shown != p.requested && (p.holdKeys || !p.outdated()) }

// load starts to load c in the wanted format, unless the pane shows that already or is loading it.
func (p *pane) load(a *app, reader Reader, c *Change, annotator annotator) {
	req := request{c.Path, c.Fingerprint, c.Conflict, len(c.Flags), p.want}
	if req == p.requested {
		p.holdKeys = p.holdKeys && p.shown != req
		return
	}
	doc, extra := p.doc, annotator.annotationsOf(c)
	extra.split = p.split
	current := p.shown
	// The loaded document is used again only if nothing but the format has changed.
	if current.format = req.format; current != req || doc != nil && doc.failed {
		doc, extra.split = nil, nil
	}
	if p.cancel != nil {
		p.cancel()
	}
	ctx, cancel := context.WithCancel(a.ctx)
	p.requested, p.cancel = req, cancel
	a.spawn(func() callback {
		if doc == nil {
			doc, _ = loadDocument(ctx, reader, *c) // The document shows the error in place of the diff.
		}
		if ctx.Err() != nil {
			return func() {}
		}
		l := newLayout(doc, req.format, extra)
		return func() {
			if ctx.Err() == nil {
				p.install(req, l)
			}
		}
	})
}

// install shows a layout, with the cursor where it was in the last one.
func (p *pane) install(req request, l *layout) {
	if old := p.layout; old != nil && len(old.hunks) > 0 {
		at := old.rows[p.cursor]
		p.cursorPosition = cursorPosition{at.place, at.kind == headerRow, p.cursor - p.top}
		if p.cursorPosition.header {
			p.cursorPosition.place = old.hunks[at.hunk].place
		}
	}
	atTop := p.top == 0
	if l.doc != p.doc {
		p.doc, p.split, p.sawEnd, p.colours = l.doc, nil, false, map[block][][]token{}
		if p.askedOrigins {
			p.cancelOrigins()
		}
		p.origins, p.askedOrigins = nil, false
	}
	p.layout, p.shown, p.holdKeys, p.anchor, p.words = l, req, false, -1, map[int32][]diff.Span{}
	p.count, p.cursor = len(l.rows), 0
	switch {
	case p.enterAtEnd:
		p.cursor, p.enterAtEnd = max(p.count-1, 0), false
	case len(l.hunks) == 0:
	case p.cursorPosition.place == 0:
		p.cursor = min(l.hunks[0].from, max(p.height-3, 0))
	default:
		if p.cursor = l.rowAt(p.cursorPosition.place); p.cursorPosition.header {
			p.cursor = l.hunks[l.rows[p.cursor].hunk].from
		}
	}
	if p.setTop(p.cursor - p.cursorPosition.height); atTop {
		p.top = 0
	}
	p.moveTo(p.cursor)
}

// prepare keeps the cursor within the pane's height, and starts to colour the lines that come into view.
func (p *pane) prepare(a *app, annotator annotator) {
	if p.layout == nil {
		return
	}
	if p.cursor >= p.top+p.height {
		p.moveTo(p.cursor)
	}
	p.setTop(p.top)
	p.sawEnd = p.sawEnd || p.top+p.height >= p.count && !p.doc.failed
	if !p.colouring && a.theme.syntax != nil && p.doc.merged == nil {
		p.colour(a)
	}
	if doc := p.doc; !p.askedOrigins && doc.wholeOnly() == "" {
		ctx, cancel := context.WithCancel(a.ctx)
		p.askedOrigins, p.cancelOrigins = true, cancel
		a.spawn(func() callback {
			origins := annotator.originsOf(ctx, &doc.change)
			return func() {
				if p.doc == doc {
					p.origins = origins
				}
			}
		})
	}
}

// colour finds the tokens of the lines in view, in the background.
func (p *pane) colour(a *app) {
	var missing []block
	for _, r := range p.layout.rows[p.top:min(p.top+p.height, p.count)] {
		for _, s := range r.segments {
			if r.kind != codeRow || s.line < 0 {
				continue
			}
			b, _ := blockOf(p.layout.lines[s.line].Line)
			if _, have := p.colours[b]; !have && !slices.Contains(missing, b) {
				missing = append(missing, b)
			}
		}
	}
	if missing == nil {
		return
	}
	doc, colours := p.doc, p.colours
	p.colouring = true
	a.spawn(func() callback {
		found := make([][][]token, len(missing))
		for i, b := range missing {
			found[i] = doc.highlight(doc.sides[b.side], b.index)
		}
		return func() {
			for i, b := range missing {
				colours[b] = found[i]
			}
			p.colouring = false
		}
	})
}

// blockOf returns the block that holds a line, and the line's index in that block.
func blockOf(line diff.Line) (b block, offset int) {
	side, n := 1, line.New-1
	if line.Kind == diff.Deleted {
		side, n = 0, line.Old-1
	}
	return block{side, n / blockLines}, n % blockLines
}

// hunk returns the index of the hunk under the cursor, or -1.
func (p *pane) hunk() int {
	if p.layout == nil || p.count == 0 {
		return -1
	}
	return int(p.layout.rows[p.cursor].hunk)
}

// target returns the rows [from,to) that Space would pick, and a word for them.
func (p *pane) target() (from, to int, what string) {
	switch h := p.hunk(); {
	case p.anchor >= 0:
		return min(p.anchor, p.cursor), max(p.anchor, p.cursor) + 1, "lines"
	case h < 0 || p.doc.wholeOnly() != "" && p.doc.merged == nil:
		return p.cursor, p.cursor, "file"
	case p.layout.hasChanges(p.cursor, p.cursor+1):
		return p.cursor, p.cursor + 1, "line"
	default:
		return p.layout.hunks[h].from, p.layout.hunks[h].to, "hunk"
	}
}

// nextHunk moves to the next or previous hunk's header, and reports whether there was one.
func (p *pane) nextHunk(direction int) bool {
	h := p.hunk()
	if h < 0 || direction > 0 || p.cursor == p.layout.hunks[h].from {
		h += direction
	}
	if p.layout == nil || h < 0 || h >= len(p.layout.hunks) {
		return false
	}
	p.showHunk(h)
	return true
}

// showHunk moves to a hunk's header, and brings as much of the hunk into view as fits.
func (p *pane) showHunk(index int) {
	h := p.layout.hunks[index]
	p.moveTo(h.to - 1)
	p.moveTo(h.from)
}

// search moves the cursor to the first row that matches, going from a row in a direction of 1 or -1. It reports
// whether any row matched.
func (p *pane) search(q query, from, direction int) bool {
	if p.layout == nil {
		return false
	}
	for i := from; i >= 0 && i < len(p.layout.rows); i += direction {
		for _, s := range p.layout.rows[i].segments {
			if s.line < 0 {
				continue
			}
			text := p.layout.lines[s.line].Text
			at := indexOf(q, text[s.from:min(int(s.to)+len(q)-1, len(text))])
			if at < 0 {
				continue
			}
			if !p.layout.wrap {
				p.shift = max(widthOf(string(text[:at]))+len(q)+4-p.layout.codeWidth(), 0)
			}
			p.moveTo(i)
			return true
		}
	}
	return false
}
