package screen

import (
	"fmt"
	"io"
	"slices"
	"strings"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
)

// A grid is the main screen or the alternate one. Each has an emulator of its own, since an emulator shows only
// the screen that is in use.
type grid struct {
	emulator *vt.Emulator
	// history is nil for the alternate screen.
	history *history
	// top and bottom are the first and the last row that scroll.
	top, bottom int
	// rowIsFull means that the last column has just been written, so that more text starts a new row.
	rowIsFull bool
	savedAt   uv.Position
	savedPen  uv.Style
	// keyboards holds the keyboard flags that the program has pushed over, oldest first, and keyboard those in force.
	keyboards []int
	keyboard  int
}

// A row is a grid's row without its trailing blanks.
type row struct {
	cells uv.Line
	// wraps means that the line goes on in the next row.
	wraps bool
}

// wrapMark ends the link parameters of the last cell of a row that wraps. The emulator does not know which rows
// do. In a cell, the mark scrolls with its row and is erased with it.
const wrapMark = "\x00"

func newGrid(size Size, h *history) *grid {
	g := &grid{emulator: vt.NewEmulator(size.Columns, size.Rows), history: h, bottom: size.Rows - 1}
	// The emulator is given no queries. If it answered one all the same, it would wait for a reader for ever.
	if answers, ok := g.emulator.InputPipe().(io.Closer); ok {
		answers.Close()
	}
	g.apply(ansi.ResetModeAutoWrap) // print does the wrapping.
	return g
}

// apply gives the emulator text or sequences that put nothing in the history.
func (g *grid) apply(s string) {
	_, _ = g.emulator.WriteString(s) // This fails only once the emulator is closed.
	g.emulator.ClearScrollback()
}

// scroll is apply for a sequence that may move rows off the top.
func (g *grid) scroll(s string) {
	_, _ = g.emulator.WriteString(s)
	if g.history != nil && g.top == 0 {
		for _, cells := range g.emulator.Scrollback().Lines() {
			g.history.add(rowOf(cells))
		}
	}
	g.emulator.ClearScrollback()
	g.rowIsFull = false
}

// scrollAhead makes room for the next lines at once, if the cursor is in the last row. Scrolling copies every cell,
// so doing it for each line would slow down a program that prints much.
func (g *grid) scrollAhead(lines int) {
	if at := g.cursor(); at.Y == g.bottom && min(lines, g.bottom-g.top) > 1 {
		lines = min(lines, g.bottom-g.top)
		g.scroll(ansi.ScrollUp(lines))
		g.moveTo(uv.Pos(at.X, at.Y-lines))
	}
}

func (g *grid) cursor() uv.Position { return g.emulator.CursorPosition() }

func (g *grid) moveTo(at uv.Position) {
	g.apply(moveTo(at))
	g.rowIsFull = false
}

func moveTo(at uv.Position) string { return fmt.Sprintf("\x1b[%d;%dH", at.Y+1, at.X+1) }

// print writes text at the cursor.
func (g *grid) print(text string, m *modes) {
	columns := g.emulator.Width()
	for text != "" {
		room := columns - g.cursor().X
		if g.rowIsFull {
			room = 0
		}
		fitting, width, rest := cutToWidth(text, room)
		if m.insert && width > 0 {
			g.apply(ansi.InsertCharacter(width))
		}
		g.apply(fitting)
		g.rowIsFull = width == room
		if text = rest; text == "" || !m.isOn(modeAutowrap) {
			return
		}
		g.emulator.CellAt(columns-1, g.cursor().Y).Link.Params += wrapMark
		g.scroll("\r\n")
	}
}

// cutToWidth splits off as much of text as fits. It leaves out characters that have no width and belong to no
// other, for which the emulator would overwrite a cell.
func cutToWidth(text string, room int) (fitting string, width int, rest string) {
	var kept strings.Builder
	for text != "" {
		cluster, clusterWidth := text[:1], 1
		if isASCII := text[0] < 0x80 && (len(text) == 1 || text[1] < 0x80); !isASCII {
			cluster, clusterWidth = ansi.FirstGraphemeCluster(text, ansi.GraphemeWidth)
		}
		clusterWidth = min(clusterWidth, minColumns)
		if width+clusterWidth > room {
			break
		} else if clusterWidth > 0 {
			kept.WriteString(cluster)
		}
		text, width = text[len(cluster):], width+clusterWidth
	}
	return kept.String(), width, text
}

// eraseAbove erases up to the cursor. The emulator would also erase the rest of the cursor's row.
func (g *grid) eraseAbove() {
	at := g.cursor()
	if at.Y > 0 {
		g.apply(moveTo(uv.Pos(0, at.Y-1)) + "\x1b[1J" + moveTo(at))
	}
	g.apply("\x1b[1K")
}

// setMargins takes rows that count from 0, and reports whether they make a region.
func (g *grid) setMargins(top, bottom int) bool {
	if bottom = min(bottom, g.emulator.Height()-1); top >= bottom {
		return false
	}
	g.top, g.bottom, g.rowIsFull = top, bottom, false
	g.apply(ansi.SetTopBottomMargins(top+1, bottom+1))
	return true
}

func (g *grid) row(y int) row {
	cells := make(uv.Line, g.emulator.Width())
	for x := range cells {
		cells[x] = *g.emulator.CellAt(x, y)
	}
	return rowOf(cells)
}

// rowOf takes over cells.
func rowOf(cells uv.Line) row {
	r := row{cells: cells}
	for x := range cells {
		r.wraps = strings.HasSuffix(cells[x].Link.Params, wrapMark)
		cells[x].Link.Params = strings.TrimRight(cells[x].Link.Params, wrapMark)
	}
	for n := len(cells); n > 0 && !r.wraps && cells[n-1].Equal(&uv.EmptyCell); n-- {
		r.cells = cells[:n-1]
	}
	return r
}

// usedRows returns the number of rows down to the last that is not blank.
func (g *grid) usedRows() int {
	for y := g.emulator.Height() - 1; y >= 0; y-- {
		for x := range g.emulator.Width() {
			if !g.emulator.CellAt(x, y).Equal(&uv.EmptyCell) {
				return y + 1
			}
		}
	}
	return 0
}

// resize cuts the grid off at a new size, which suits a program that then draws everything again.
func (g *grid) resize(size Size) {
	g.emulator.Resize(size.Columns, size.Rows)
	g.top, g.bottom, g.rowIsFull = 0, size.Rows-1, false
}

// reflow is resize that wraps the lines anew, and moves those that no longer fit to the history.
func (g *grid) reflow(size Size) {
	rows, at := g.rewrapped(size.Columns)
	gone := min(max(0, len(rows)-size.Rows), at.Y)
	for _, r := range rows[:gone] {
		g.history.add(r)
	}
	g.resize(size)
	g.apply(ansi.ResetStyle + ansi.EraseEntireScreen)
	for y, r := range rows[gone:min(len(rows), gone+size.Rows)] {
		for x := range r.cells {
			*g.emulator.CellAt(x, y) = r.cells[x]
		}
		if r.wraps {
			g.emulator.CellAt(size.Columns-1, y).Link.Params += wrapMark
		}
	}
	g.moveTo(uv.Pos(at.X, at.Y-gone))
	g.rowIsFull = at.X == size.Columns
}

// rewrapped returns the rows and the cursor as they would be at another width.
func (g *grid) rewrapped(columns int) (rows []row, at uv.Position) {
	cursor := g.cursor()
	if g.rowIsFull {
		cursor.X++
	}
	wrapped := false
	for y := range max(g.usedRows(), cursor.Y+1) {
		old := g.row(y)
		if !wrapped {
			rows = append(rows, row{})
		}
		if y == cursor.Y {
			old.cells = append(old.cells, slices.Repeat(uv.Line{uv.EmptyCell}, max(0, cursor.X-len(old.cells)))...)
			at = uv.Pos(len(rows[len(rows)-1].cells), len(rows)-1)
		}
		for x, cell := range old.cells {
			if last := &rows[len(rows)-1]; len(last.cells)+cell.Width > columns {
				last.wraps = true
				rows = append(rows, row{})
			}
			last := &rows[len(rows)-1]
			if len(last.cells) < columns {
				last.cells = append(last.cells, cell)
			}
			if y == cursor.Y && x < cursor.X {
				at = uv.Pos(len(last.cells), len(rows)-1)
			}
		}
		wrapped = old.wraps
	}
	return rows, at
}
