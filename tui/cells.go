package tui

import (
	"bytes"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"github.com/wouldbe-cli/wouldbe/internal/text"
)

const (
	tabWidth = 4
	// maxCluster bounds one glyph, in bytes, so that a flood of combining marks cannot stall a frame.
	maxCluster = 32
)

// A glyph is what the first size bytes of some text look like.
type glyph struct {
	// shown is drawn in place of the bytes. If it is empty, the bytes themselves are drawn.
	shown       string
	size, width int
	escaped     bool
}

// nextGlyph is the only way that text reaches the screen. Whatever a terminal would act on, or not
// show, becomes an escape.
func nextGlyph(b []byte, column int) glyph {
	switch {
	case isPlain(b):
		return glyph{size: 1, width: 1}
	case b[0] == '\t':
		width := tabWidth - column%tabWidth
		return glyph{shown: "    "[:width], size: 1, width: width}
	}
	safe := 0
	for safe < min(len(b), maxCluster) {
		r, n := utf8.DecodeRune(b[safe:])
		if r == utf8.RuneError && n == 1 || text.Unsafe(r) {
			break
		}
		safe += n
	}
	if safe > 0 {
		if cluster, width := ansi.FirstGraphemeCluster(b[:safe], ansi.WcWidth); width > 0 {
			return glyph{size: len(cluster), width: width}
		}
	}
	_, n := utf8.DecodeRune(b)
	quoted := strconv.QuoteToASCII(string(b[:n]))
	return glyph{shown: quoted[1 : len(quoted)-1], size: n, width: len(quoted) - 2, escaped: true}
}

// isPlain reports whether b starts with printable ASCII that nothing combines with.
func isPlain(b []byte) bool {
	printable := b[0] >= ' ' && b[0] < 0x7f
	return printable && (len(b) == 1 || b[1] < utf8.RuneSelf)
}

func widthOf(s string) (width int) {
	for b := []byte(s); len(b) > 0; {
		g := nextGlyph(b, width)
		b, width = b[g.size:], width+g.width
	}
	return width
}

// fit returns how many bytes of b go on a row of width columns. It prefers to break after a space
// that is near the end, or else after punctuation, and always returns at least one glyph.
func fit(b []byte, width int) int {
	n, column := 0, 0
	for n < len(b) {
		if column < width && isPlain(b[n:]) {
			n, column = n+1, column+1
			continue
		}
		g := nextGlyph(b[n:], column)
		if column += g.width; column > width && n > 0 {
			return breakBefore(b, n)
		}
		n += g.size
	}
	return n
}

// breakBefore returns where to end a row that has room for n bytes of b.
func breakBefore(b []byte, n int) int {
	if space := bytes.LastIndexByte(b[:n], ' '); space >= max(n-16, n/2) {
		return space + 1
	}
	if mark := bytes.LastIndexAny(b[:n], " \t,.;:/\\([{=&|+-"); mark >= max(n-32, n/2) {
		return mark + 1
	}
	return n
}

// wrap breaks phrases into rows.
func wrap(phrases []phrase, width int) (rows []phrase) {
	for _, p := range phrases {
		for b, first := []byte(p.text), true; first || len(b) > 0; first = false {
			n := fit(b, width)
			rows, b = append(rows, phrase{p.tone, string(b[:n])}), b[n:]
		}
	}
	return rows
}

// keepEnd shortens s from the left, which suits a path.
func keepEnd(s string, width int) string {
	excess := widthOf(s) - width
	if excess <= 0 {
		return s
	}
	b := []byte(s)
	for excess >= 0 && len(b) > 0 {
		g := nextGlyph(b, 0)
		b, excess = b[g.size:], excess-g.width
	}
	return "…" + string(b)
}

// keepStart shortens s from the right.
func keepStart(s string, width int) string {
	if widthOf(s) <= width {
		return s
	}
	return s[:fit([]byte(s), width-1)] + "…"
}

// A rowBuilder builds one row of the screen, of an exact width.
type rowBuilder struct {
	buf     []byte
	room    int
	base    style
	current style
}

func newRowBuilder(width int, base style) *rowBuilder {
	return &rowBuilder{buf: make([]byte, 0, 2*max(width, 0)), room: width, base: base}
}

func (l *rowBuilder) use(s style) {
	if s = s.over(l.base); s != l.current {
		l.buf, l.current = s.appendSGR(l.buf), s
	}
}

// put adds the glyph at the start of b, and reports whether there was room.
func (l *rowBuilder) put(s style, b []byte, g glyph) bool {
	if g.width > l.room {
		return false
	}
	if g.escaped {
		s.attrs ^= reverse
	}
	l.use(s)
	if l.room -= g.width; g.shown != "" {
		l.buf = append(l.buf, g.shown...)
	} else {
		l.buf = append(l.buf, b[:g.size]...)
	}
	return true
}

// add adds as much of an untrusted string as fits.
func (l *rowBuilder) add(s style, str string) *rowBuilder {
	for b, column := []byte(str), 0; len(b) > 0; {
		g := nextGlyph(b, column)
		if !l.put(s, b, g) {
			break
		}
		b, column = b[g.size:], column+g.width
	}
	return l
}

// fill repeats a character of one column until leave columns are left.
func (l *rowBuilder) fill(s style, char string, leave int) *rowBuilder {
	if n := l.room - max(leave, 0); n > 0 {
		l.use(s)
		l.buf, l.room = append(l.buf, strings.Repeat(char, n)...), l.room-n
	}
	return l
}

// right adds str at the right edge.
func (l *rowBuilder) right(s style, str string) *rowBuilder {
	return l.fill(style{}, " ", widthOf(str)).add(s, str)
}

func (l *rowBuilder) String() string {
	l.fill(style{}, " ", 0)
	if l.current != (style{}) {
		l.buf, l.current = append(l.buf, "\x1b[m"...), style{}
	}
	return string(l.buf)
}

// ruled draws a horizontal line that carries a title, and a remark at its right end.
func (t *theme) ruled(width int, s style, title, remark string) string {
	l := newRowBuilder(width, style{}).add(t.rule, "─")
	if remark != "" {
		remark = " " + remark + " "
	}
	if title != "" {
		l.add(s, " "+keepEnd(title, width-widthOf(remark)-4)+" ")
	}
	return l.fill(t.rule, "─", widthOf(remark)+1).add(t.dim, remark).fill(t.rule, "─", 0).String()
}

// paragraphs draws phrases, wrapped, as exactly height rows.
func (t *theme) paragraphs(phrases []phrase, width, height int) []string {
	wrapped, rows := wrap(phrases, width-2), make([]string, height)
	for i := range rows {
		l := newRowBuilder(width, style{})
		if i < len(wrapped) {
			l.add(style{}, " ").add(t.tone(wrapped[i].tone), wrapped[i].text)
		}
		rows[i] = l.String()
	}
	return rows
}
