package tui

import (
	"bytes"
	"iter"
	"slices"
	"sort"
	"strconv"

	"github.com/wouldbe-cli/wouldbe/diff"
)

// A format is how a document is laid out.
type format struct {
	width, context                int
	wrap, sideBySide, ignoreSpace bool
	// revision is raised whenever the annotations change, so that the format differs and the pane lays out again.
	revision int
}

// annotations are what the user has added to a document.
type annotations struct {
	// split holds the places of the hunks that were split.
	split       []int32
	notes       []note
	resolutions []resolution // by conflict
	culprits    []Culprit
}

// A layout is a document as rows of the screen. Building a layout takes time in proportion to the
// diff, so it is done in the background. Drawing a frame then touches only the visible rows.
type layout struct {
	format
	doc   *document
	lines []layoutLine
	rows  []row
	hunks []hunkRows
	// digits is the width of a line number.
	digits int
	// paired is set if the user wants the sides next to each other, and both exist and fit.
	paired bool
}

// A layoutLine is one line of a layout. A wrapped line fills several rows.
type layoutLine struct {
	diff.Line // Text lacks the line ending.
	// partner is the index of the line that this one replaces or is replaced by, or -1.
	partner int32
	// place locates the line by counting the earlier lines of both sides. Unlike the index of a
	// row, a place stays the same when the format changes.
	place int32
	// noNewline is set if the line had no ending.
	noNewline bool
}

type rowKind uint8

const (
	textRow rowKind = iota
	headerRow
	codeRow
)

// A row is one row of the pane. hunk is the index of the hunk that it is in, or -1.
type row struct {
	kind        rowKind
	tone        tone
	hunk, place int32
	// segments holds the text of the row. Only a paired layout uses the second, for the right column.
	segments [2]segment
}

// A segment is the bytes [from,to) of the layoutLine whose index is line. It is empty if line is negative.
type segment struct{ line, from, to int32 }

// A hunkRows is a hunk, or a region of a conflict, with the range [from,to) of the rows that show it.
type hunkRows struct {
	diff.Hunk
	from, to int
	// place is the place of the hunk's first changed line.
	place int32
}

func newLayout(doc *document, f format, extra annotations) *layout {
	l := &layout{format: f, doc: doc, digits: max(len(strconv.Itoa(max(len(doc.sides[0]), len(doc.sides[1])))), 2)}
	l.paired = f.sideBySide && f.width >= 60 && doc.hasTwoSides()
	about := doc.about
	if widthOf(doc.change.Path) > f.width-24 {
		about = append([]phrase{{dim, doc.change.Path}}, about...)
	}
	for _, p := range about {
		l.addText(p, -1, 0)
	}
	if slices.ContainsFunc(extra.culprits, Culprit.isWhole) {
		l.addText(phrase{danger, culpritMark}, -1, 0)
	}
	hunks := l.shownHunks()
	for _, n := range extra.notes {
		if !n.isOnAnyHunk(doc, hunks) {
			l.addText(n.phrase(), -1, 0)
		}
	}
	switch {
	case doc.merged != nil:
		l.addConflicts(extra.resolutions)
	case doc.file != nil:
		if doc.change.Conflict != "" && doc.all.Len() > 0 {
			l.addText(phrase{dim, "From your version (-) to the session's (+):"}, -1, 0)
		}
		l.addHunks(hunks, extra)
	}
	return l
}

// gutter is the width of all that comes before a line's text: cursor, pick, numbers and sign.
func (l *layout) gutter() int {
	if l.bothNumbers() {
		return 2*l.digits + 6
	}
	return l.digits + 5
}

// bothNumbers reports whether each row shows the line's number both before and after the change.
func (l *layout) bothNumbers() bool {
	return !l.paired && l.width >= 100 && l.doc.hasTwoSides()
}

func (l *layout) codeWidth() int {
	if l.paired {
		return l.width/2 - l.gutter()
	}
	return max(l.width-l.gutter(), 1)
}

// addLine adds a line without its ending, and returns its index. The line is in no row until addRows shows it.
func (l *layout) addLine(line diff.Line, place int32) int32 {
	text, ended := bytes.CutSuffix(line.Text, []byte{'\n'})
	if line.Text = text; l.doc.crlf && ended {
		line.Text = bytes.TrimSuffix(text, []byte{'\r'})
	}
	l.lines = append(l.lines, layoutLine{line, -1, place, !ended})
	return int32(len(l.lines) - 1)
}

// addRows adds as many copies of r as it takes to show two lines side by side. left and right are indexes of
// lines, or -1 for none. Without wrap, one row takes all of each line.
func (l *layout) addRows(r row, left, right int32, width int, wrap bool) {
	r.segments = [2]segment{{line: left}, {line: right}}
	for r.segments[0].line >= 0 || r.segments[1].line >= 0 {
		next := r.segments
		for i := range r.segments {
			s := &r.segments[i]
			if s.line < 0 {
				continue
			}
			text := l.lines[s.line].Text
			if s.to = int32(len(text)); wrap {
				s.to = s.from + int32(fit(text[s.from:], width))
			}
			if next[i].from = s.to; int(s.to) == len(text) {
				next[i].line = -1
			}
		}
		l.rows = append(l.rows, r)
		r.segments = next
	}
}

func (l *layout) addText(p phrase, hunk, place int32) {
	l.addRows(row{tone: p.tone, hunk: hunk, place: place}, l.addLine(diff.Line{Text: []byte(p.text)}, place), -1, l.width-2, true)
}

func (l *layout) addHeader(text string, hunk, place int32) {
	l.addRows(row{kind: headerRow, hunk: hunk, place: place}, l.addLine(diff.Line{Text: []byte(text)}, place), -1, 0, false)
}

// placeOf returns the place of a hunk's first line.
func placeOf(h diff.Hunk) int32 {
	return int32(h.OldStart - min(h.OldLines, 1) + h.NewStart - min(h.NewLines, 1) + 1)
}

// shownHunks returns the document's hunks in the layout's format. A conflict has regions in their place.
func (l *layout) shownHunks() []diff.Hunk {
	switch {
	case l.doc.merged != nil || l.doc.file == nil:
		return nil
	case l.ignoreSpace:
		return diff.CompareIgnoringSpace(l.doc.content.Before, l.doc.content.After).Hunks(l.context)
	}
	return l.doc.file.Hunks(l.context)
}

func (l *layout) addHunks(hunks []diff.Hunk, extra annotations) {
	size := 0
	if len(hunks) == 0 && l.doc.all.Len() > 0 {
		l.addText(phrase{warn, "Only whitespace changed. W shows it."}, -1, 0)
	}
	for _, h := range hunks {
		size += h.OldLines + h.NewLines + 1
	}
	l.lines, l.rows = slices.Grow(l.lines, size), slices.Grow(l.rows, size)
	for _, h := range hunks {
		parts := []diff.Hunk{h}
		if slices.Contains(extra.split, placeOf(h)) {
			parts = h.Split()
		}
		for _, part := range parts {
			l.addHunk(part, extra)
		}
	}
}

func (l *layout) addHunk(h diff.Hunk, extra annotations) {
	index, start := int32(len(l.hunks)), placeOf(h)
	rows := hunkRows{Hunk: h, from: len(l.rows)}
	l.addHeader(h.Header()+" "+string(h.Heading), index, start)
	if slices.ContainsFunc(extra.culprits, func(c Culprit) bool { return c.isIn(h) }) {
		l.addText(phrase{danger, culpritMark}, index, start)
	}
	for _, n := range extra.notes {
		if n.isOn(l.doc, h) {
			l.addText(n.phrase(), index, start)
		}
	}
	first, place := int32(len(l.lines)), start
	for line := range h.Lines() {
		l.addLine(line, place)
		if line.Kind == diff.Context {
			place++
		} else if rows.place == 0 {
			rows.place = place
		}
		place++
	}
	for i, end := first, int32(len(l.lines)); i < end; {
		if l.lines[i].Kind == diff.Context {
			l.addCode(index, i, i)
			i++
			continue
		}
		added := l.runEnd(i, end, diff.Deleted)
		next := l.runEnd(added, end, diff.Added)
		l.addReplacement(index, i, added, next)
		i = next
	}
	rows.to = len(l.rows)
	l.hunks = append(l.hunks, rows)
}

// runEnd returns the index of the first line from i on that is not of a kind, or end.
func (l *layout) runEnd(i, end int32, kind diff.Kind) int32 {
	for i < end && l.lines[i].Kind == kind {
		i++
	}
	return i
}

// addReplacement adds rows for the deleted lines [from,added) and the added lines [added,to). The nth of each are
// partners, and share a row in a paired layout.
func (l *layout) addReplacement(hunk, from, added, to int32) {
	for i := range min(added-from, to-added) {
		l.lines[from+i].partner, l.lines[added+i].partner = added+i, from+i
	}
	for i := from; i < to; i++ {
		switch partner := l.lines[i].partner; {
		case i < added:
			l.addCode(hunk, i, partner)
		case !l.paired:
			l.addCode(hunk, i, -1)
		case partner < 0:
			l.addCode(hunk, -1, i)
		}
	}
}

// addCode adds the rows for a line of code or a pair of them, and a remark on a changed line that has no ending.
func (l *layout) addCode(hunk, left, right int32) {
	if !l.paired {
		right = -1
	}
	place := l.lines[max(left, right)].place
	if left >= 0 {
		place = l.lines[left].place
	}
	l.addRows(row{kind: codeRow, hunk: hunk, place: place}, left, right, l.codeWidth(), l.wrap)
	for side, i := range [2]int32{left, right} {
		if i < 0 || !l.lines[i].noNewline || l.lines[i].Kind == diff.Context {
			continue
		}
		text := `\ no newline at the end`
		if l.paired {
			text += [2]string{" (before)", " (after)"}[side]
		}
		l.addText(phrase{dim, text}, hunk, place)
	}
}

// changed yields the added and deleted lines in the rows [from,to). A wrapped line is yielded once for each row.
func (l *layout) changed(from, to int) iter.Seq[diff.Line] {
	return func(yield func(diff.Line) bool) {
		for i := from; i < to; i++ {
			for _, s := range l.rows[i].segments {
				if s.line < 0 {
					continue
				}
				if line := &l.lines[s.line].Line; (line.Kind == diff.Added || line.Kind == diff.Deleted) && !yield(*line) {
					return
				}
			}
		}
	}
}

func (l *layout) hasChanges(from, to int) bool {
	for range l.changed(from, to) {
		return true
	}
	return false
}

// extentOf says whether sel has none, some or all of the changed lines in the rows [from,to).
func (l *layout) extentOf(from, to int, sel *diff.Selection) extent {
	if sel == nil {
		return unpicked
	}
	var some, missing bool
	for line := range l.changed(from, to) {
		has := sel.Has(line)
		some, missing = some || has, missing || !has
		if some && missing {
			return partly
		}
	}
	if some {
		return wholly
	}
	return unpicked
}

// rowAt returns the first row of code at or after a place, or else the last row.
func (l *layout) rowAt(place int32) int {
	i := sort.Search(len(l.rows), func(i int) bool { return l.rows[i].place >= place })
	for i < len(l.rows) && l.rows[i].kind != codeRow {
		i++
	}
	return min(i, len(l.rows)-1)
}
