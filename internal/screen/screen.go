// Package screen is the terminal that a program in the background writes to. A [Screen] keeps its text, scrollback
// and modes, and answers its queries. A [View] brings a user's terminal up to date with a Screen, and keeps it so.
//
// Nothing here is safe for concurrent use.
package screen

import (
	"strings"
	"unicode"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
)

// A Size is a terminal's, in cells.
type Size struct{ Columns, Rows int }

// These bound a Screen's size. The widest character must fit in a row.
const (
	minColumns, maxColumns = 2, 1000
	maxRows                = 500
)

// OrDefault returns 80 by 24 for a terminal that does not know its size.
func (s Size) OrDefault() Size {
	if s.Columns <= 0 || s.Rows <= 0 {
		return Size{80, 24}
	}
	return s
}

func (s Size) bounded() Size {
	s = s.OrDefault()
	return Size{min(max(s.Columns, minColumns), maxColumns), min(s.Rows, maxRows)}
}

// Colors are the default colours that a program is told of, as in "rgb:ffff/ffff/ffff". Empty ones are white on black.
type Colors struct{ Foreground, Background string }

// A Screen is an emulated terminal.
type Screen struct {
	size     Size
	defaults Colors
	splitter splitter
	parser   *ansi.Parser

	main *grid
	// grid is the one in use.
	grid    *grid
	history history
	modes   modes
	pen     uv.Style
	// originMode makes rows count from the top margin. The views are given absolute rows.
	originMode bool
	// drawsLines says which of the character sets G0 and G1 are the line drawing set, and charset which is in use.
	drawsLines [2]bool
	charset    int
	lastText   string

	views map[*View]bool
	// stream collects, during a Write, what a terminal that showed the screen before needs to show it afterwards.
	// alerts collects what leaves no trace on the screen, such as a bell, and answers what the program has asked for.
	stream, alerts, answers []byte
}

// New returns an empty screen.
func New(size Size, defaults Colors) *Screen {
	s := &Screen{size: size.bounded(), defaults: defaults, parser: ansi.NewParser(), views: map[*View]bool{}}
	s.reset()
	return s
}

// reset keeps only the scrollback.
func (s *Screen) reset() {
	s.main = newGrid(s.size, &s.history)
	s.grid, s.modes, s.pen = s.main, modes{}, uv.Style{}
	s.originMode, s.drawsLines, s.charset = false, [2]bool{}, 0
	s.outdateViews()
}

// Size returns the size that the program should be told.
func (s *Screen) Size() Size { return s.size }

// Resize changes the size.
func (s *Screen) Resize(size Size) {
	if size = size.bounded(); size == s.size {
		return
	}
	defer s.resetAfterPanic()
	s.size = size
	if s.main.reflow(size); s.grid != s.main {
		s.grid.resize(size)
	}
	s.grid.apply(ansi.ResetStyle + s.pen.String())
	s.outdateViews()
}

// resetAfterPanic keeps a fault in the emulator from ending this process, and the program with it.
func (s *Screen) resetAfterPanic() {
	if recover() != nil {
		s.reset()
	}
}

// Write takes a program's output, and returns the answers to the queries in it. No query reaches a view, so each
// is answered once, however many views there are.
func (s *Screen) Write(output []byte) (answers []byte) {
	s.stream, s.alerts, s.answers = s.stream[:0], s.alerts[:0], nil
	tokens := s.splitter.split(output)
	for i, t := range tokens {
		if t.raw == "\n" && s.grid.cursor().Y == s.grid.bottom {
			s.grid.scrollAhead(countLines(tokens[i:], s.size.Rows))
		}
		s.interpret(t)
	}
	for v := range s.views {
		v.add(s.stream, s.alerts)
	}
	return s.answers
}

// countLines counts the line feeds that come before the cursor's row next matters, up to most.
func countLines(tokens []token, most int) (lines int) {
	for _, t := range tokens {
		if t.raw == "\n" && lines < most {
			lines++
		} else if !t.staysOnLine() {
			break
		}
	}
	return lines
}

func (s *Screen) interpret(t token) {
	defer s.resetAfterPanic()
	before := s.modes
	switch t.kind {
	case printable:
		s.print(t.raw)
	case control:
		s.control(t.raw)
	case escape:
		s.escape(t.raw)
	case csi:
		s.csi(t.raw)
	case osc:
		s.osc(t)
	case dcs:
		s.dcs(t)
	case ignored:
	}
	s.modes.keyboard = s.grid.keyboard
	s.passOn(before.changeTo(s.modes))
}

func (s *Screen) passOn(output string) { s.stream = append(s.stream, output...) }

func (s *Screen) print(text string) {
	// Map also replaces bytes that are not UTF-8, which a terminal might take for controls.
	text = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return -1
		} else if s.drawsLines[s.charset] && r <= unicode.MaxASCII && vt.SpecialDrawing[byte(r)] != "" {
			return []rune(vt.SpecialDrawing[byte(r)])[0]
		}
		return r
	}, text)
	s.grid.print(text, &s.modes)
	s.passOn(text)
	s.lastText = text
}

// Transcript returns the scrollback and the screen, as lines with colours.
func (s *Screen) Transcript() string {
	var text strings.Builder
	if s.grid == s.main {
		text.WriteString(strings.ReplaceAll(s.history.since(0), "\r\n", "\n"))
	}
	rows := s.grid.usedRows()
	for y := range rows {
		r := s.grid.row(y)
		text.WriteString(r.cells.Render() + either(r.wraps && y+1 < rows, "", "\n"))
	}
	return text.String()
}
