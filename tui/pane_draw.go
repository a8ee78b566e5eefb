package tui

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// A panePainter draws a pane for one frame.
type panePainter struct {
	*pane
	theme *theme
	width int
	query query
	// pickable shows the checkboxes of hunks.
	pickable bool
	// listHidden moves the file's own checkbox from the list to the pane's title.
	listHidden bool
	// atCursor is false for a file that only follows the one under the list's cursor.
	atCursor bool

	picked *diff.Selection
	// from and to are the rows [from,to) that Space would pick.
	from, to int
}

// draw returns the title, and at most height of the pane's rows.
func (pt *panePainter) draw(path string, picked pick, height int) []string {
	t, s := pt.theme, style{attrs: bold}
	if pt.atCursor {
		s = t.accent.with(bold)
	}
	rows := []string{t.ruled(pt.width, s, path, pt.remark(picked.extent))}
	if pt.layout == nil {
		return rows
	}
	if !pt.outdated() {
		pt.picked = picked.selection(pt.doc)
	}
	if pt.focused && pt.pickable {
		pt.from, pt.to, _ = pt.target()
	}
	for row := pt.top; row < min(pt.top+height, pt.count); row++ {
		rows = append(rows, pt.row(row))
	}
	return rows
}

// remark returns the text at the right end of the pane's title.
func (pt *panePainter) remark(picked extent) string {
	p := pt.pane
	if p.layout == nil {
		return ""
	}
	var parts []string
	add := func(cond bool, s string) {
		if cond {
			parts = append(parts, s)
		}
	}
	add(p.layout.ignoreSpace, "whitespace hidden")
	add(p.doc.crlf, "CRLF")
	add(p.doc.change.Status == Added, "new")
	add(p.doc.change.Status == Deleted, "deleted")
	if p.doc.file != nil && p.doc.merged == nil {
		added, deleted := p.doc.file.Stat()
		add(added > 0, "+"+text.Number(added))
		add(deleted > 0, "-"+text.Number(deleted))
	}
	add(pt.atCursor && p.count > p.height, strconv.Itoa(100*min(p.top+p.height, p.count)/max(p.count, 1))+"%")
	add(pt.listHidden && picked != unpicked, picked.checkbox())
	return strings.Join(parts, " ")
}

func (pt *panePainter) row(index int) string {
	t, l := pt.theme, newRowBuilder(pt.width, style{})
	r := pt.layout.rows[index]
	var gutter style
	if r.kind == headerRow {
		gutter = t.header
	}
	bar := " "
	if index >= pt.from && index < pt.to {
		bar = "▏"
	}
	inRange := pt.anchor >= 0 && bar != " "
	if pt.focused && (index == pt.cursor || inRange) {
		gutter, bar = t.cursor, "▌"
	}
	l.base = gutter
	l.add(t.accent, bar)
	switch r.kind {
	case textRow:
		pt.text(l, r.segments[0], t.tone(r.tone), style{}, nil, 0)
	case headerRow:
		pt.header(l, r)
	case codeRow:
		if !pt.layout.paired {
			pt.code(l, r, 0)
			break
		}
		left := l.room - (pt.width - pt.width/2)
		l.room = left
		pt.code(l, r, 0)
		right := newRowBuilder(pt.width-pt.width/2, gutter).add(t.rule, "│")
		pt.code(right, r, 1)
		return l.String() + right.String()
	}
	return l.String()
}

func (pt *panePainter) header(l *rowBuilder, r row) {
	t, h := pt.theme, pt.layout.hunks[r.hunk]
	if pt.pickable && pt.doc.merged == nil && pt.doc.wholeOnly() == "" {
		t.checkbox(l, pt.layout.extentOf(h.from, h.to, pt.picked))
		l.add(style{}, " ")
	}
	count := fmt.Sprintf(" %d/%d ", r.hunk+1, len(pt.layout.hunks))
	header := string(pt.layout.lines[r.segments[0].line].Text)
	origin := describeOrigins(pt.origins, h.Hunk)
	// The origin is kept short and faint, except on the hunk under the cursor.
	room, originStyle := l.room-len(count)-len(h.Header())-2, t.dim
	originWidth := min(room/2, 36)
	if pt.focused && int(r.hunk) == pt.hunk() {
		originWidth, originStyle = max(room-widthOf(string(h.Heading))-1, room*2/3), t.note
	}
	if origin != "" && originWidth > 6 {
		origin = " " + keepStart(origin, originWidth) + " "
	} else {
		origin = ""
	}
	text := keepStart(header, l.room-len(count)-widthOf(origin))
	if ranges, heading, ok := strings.Cut(text, " @@"); ok {
		l.add(t.dim, ranges+" @@")
		text = heading
	}
	l.add(style{}, text).fill(style{}, " ", widthOf(origin+count)).add(originStyle, origin).add(t.dim, count)
}

// code draws one side of a row: pick, numbers, sign and text.
func (pt *panePainter) code(l *rowBuilder, r row, side int) {
	t, s := pt.theme, r.segments[side]
	if s.line < 0 {
		l.base = style{}
		return
	}
	e := &pt.layout.lines[s.line]
	look, sign := tint{}, " "
	switch {
	case e.Kind == diff.Added:
		look, sign = t.added, "+"
	case e.Kind == diff.Deleted:
		look, sign = t.deleted, "-"
	case r.tone == mine:
		look = t.mine
	case r.tone == theirs:
		look = t.theirs
	case r.tone == good:
		look = t.added
	case r.tone == dim:
		look.line = t.dim
	}
	numbers := []int{e.Old, e.New}
	switch {
	case pt.layout.paired:
		numbers = numbers[side : side+1]
	case pt.layout.bothNumbers():
	case e.New > 0:
		numbers = numbers[1:]
	default:
		numbers = numbers[:1]
	}
	dot := " "
	if pt.picked != nil && pt.picked.Has(e.Line) {
		dot = "●"
	}
	l.add(t.good.with(bold), dot)
	for _, n := range numbers {
		label := ""
		if n > 0 && s.from == 0 {
			label = strconv.Itoa(n)
		}
		l.fill(style{}, " ", l.room-pt.layout.digits+len(label)).add(t.dim, label+" ")
	}
	if l.base = look.line; s.from > 0 {
		l.add(t.dim, "↪ ")
	} else {
		l.add(look.sign, sign+" ")
	}
	var tokens []token
	if b, offset := blockOf(e.Line); pt.theme.syntax != nil && offset >= 0 && offset < len(pt.colours[b]) {
		tokens = pt.colours[b][offset]
	}
	pt.text(l, s, style{}, look.word, tokens, pt.shift)
}

// emphasis returns the words of a line that differ from its partner's.
func (p *pane) emphasis(index int32) []diff.Span {
	e := &p.layout.lines[index]
	spans, known := p.words[index]
	if known || e.partner < 0 {
		return spans
	}
	old, new := min(index, e.partner), max(index, e.partner)
	p.words[old], p.words[new] = diff.Words(p.layout.lines[old].Text, p.layout.lines[new].Text)
	return p.words[index]
}

// text draws a segment, less its first shift columns.
func (pt *panePainter) text(l *rowBuilder, s segment, base, word style, tokens []token, shift int) {
	t, text, words := pt.theme, pt.layout.lines[s.line].Text, pt.emphasis(s.line)
	from, to, matchEnd := int(s.from), int(s.to), 0
	for i := max(from-len(pt.query), 0); i < from; i++ {
		if startsWith(pt.query, text[i:]) {
			matchEnd = i + len(pt.query)
		}
	}
	for i, column := from, 0; i < to; {
		g, look := nextGlyph(text[i:], column), base
		if startsWith(pt.query, text[i:]) {
			matchEnd = i + len(pt.query)
		}
		if column >= shift {
			for len(tokens) > 0 && tokens[0].end <= i {
				tokens = tokens[1:]
			}
			for len(words) > 0 && words[0].End <= i {
				words = words[1:]
			}
			switch {
			case i < matchEnd:
				look = t.match
			case len(words) > 0 && words[0].Start <= i:
				look = word
			case len(tokens) > 0:
				look = t.syntax[tokens[0].class]
			}
			if more := i+g.size < to; g.width > l.room || more && g.width == l.room {
				l.right(t.accent.with(bold), "›")
				return
			}
			l.put(look, text[i:], g)
		} else if column+g.width > shift {
			l.fill(base, " ", l.room-(column+g.width-shift))
		}
		i, column = i+g.size, column+g.width
	}
}
