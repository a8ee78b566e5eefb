package screen

import (
	"strings"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
)

// maxBacklog is how much output may wait for a slow terminal. Past that, the terminal is painted afresh.
const maxBacklog = 256 << 10

// resetMargins makes the whole screen scroll. It also moves the cursor home.
const resetMargins = "\x1b[r"

// A View is one user's terminal. While it has the screen's size and keeps up, it is given the program's own output,
// which loses nothing. Otherwise it is painted from the screen's cells.
type View struct {
	screen *Screen
	size   Size
	banner string
	// backlog is the output since the last Update. It is of no use if outdated is set.
	backlog, alerts []byte
	outdated        bool

	// These describe the terminal as the last Update left it. showsMain means that the main screen has been painted
	// over what the user had there.
	modes                  modes
	showsMain              bool
	seenRows, seenErasures int
}

// An Update is what to write to a terminal.
type Update struct {
	Output string
	// Leave, after Output, gives the terminal its modes back and puts the cursor below the text.
	Leave string
	// Painted means that Output is a whole screen, so that the next update should not follow at once.
	Painted bool
}

// NewView returns a view that shows nothing yet. Close it.
func (s *Screen) NewView(size Size) *View {
	v := &View{screen: s, size: size.OrDefault(), outdated: true, seenErasures: s.history.erasures}
	s.views[v] = true
	return v
}

// Close stops collecting output for the view.
func (v *View) Close() { delete(v.screen.views, v) }

// Size returns the size of the user's terminal.
func (v *View) Size() Size { return v.size }

// Resize notes that the user's terminal has a new size.
func (v *View) Resize(size Size) { v.size, v.outdated = size.OrDefault(), true }

// SetBanner lays plain text over the top right corner, or with "" takes it away.
func (v *View) SetBanner(text string) {
	if text != v.banner {
		v.banner, v.outdated = text, true
	}
}

// Ring adds a bell to the next Update.
func (v *View) Ring() { v.alerts = append(v.alerts, '\a') }

func (s *Screen) outdateViews() {
	for v := range s.views {
		v.outdated = true
	}
}

func (v *View) add(stream, alerts []byte) {
	if len(v.alerts) < maxBacklog {
		v.alerts = append(v.alerts, alerts...)
	}
	showsScreenAsItIs := v.size == v.screen.size && v.banner == "" && v.isPainted()
	if !showsScreenAsItIs || len(v.backlog) > maxBacklog {
		v.outdated = true
	}
	if !v.outdated {
		v.backlog = append(v.backlog, stream...)
	}
}

func (v *View) isPainted() bool { return v.showsMain || v.modes.alternate }

// Update returns what brings the terminal up to date. The caller must write all of it.
func (v *View) Update() Update {
	s := v.screen
	u := Update{Output: string(v.backlog), Painted: v.outdated}
	if v.outdated {
		u.Output = v.paint()
	}
	u.Output += string(v.alerts)
	v.backlog, v.alerts, v.outdated, v.modes = v.backlog[:0], nil, false, s.modes
	if v.showsMain && !s.modes.alternate {
		v.seenRows, v.seenErasures = s.history.added, s.history.erasures
	}
	u.Leave = v.leave()
	return u
}

// firstRow returns the row of a grid that is at the top of the terminal. A short terminal follows the cursor.
func (v *View) firstRow(g *grid) int { return max(0, g.cursor().Y+1-v.size.Rows) }

func (v *View) paint() string {
	s := v.screen
	// The terminal has the screen's modes during the painting, except those that would disturb it.
	plain := s.modes
	plain.insert = false
	plain.set(modeAutowrap, true)
	plain.set(modeShowCursor, false)
	var out strings.Builder
	out.WriteString(ansi.SetModeSynchronizedOutput + v.resetDrawing() + v.modes.changeTo(plain))
	// The user's own text stays until there is something to show, as it does after a full-screen program.
	if v.showsMain || v.hasAnythingToShow() {
		v.clear(&out)
		v.paintRows(&out)
		v.paintCursor(&out)
	}
	out.WriteString(plain.changeTo(s.modes) + ansi.ResetModeSynchronizedOutput)
	return out.String()
}

func (v *View) hasAnythingToShow() bool {
	s := v.screen
	hasText := len(s.history.rows) > 0 || s.main.usedRows() > 0
	return hasText || s.modes.alternate || v.banner != ""
}

// resetDrawing undoes the pen and the margins, and leaves the cursor where it is.
func (v *View) resetDrawing() string {
	if !v.isPainted() {
		return ""
	}
	return ansi.ResetStyle + ansi.ResetHyperlink() + resetMargins
}

// clear leaves the terminal blank, with the rows that it has not seen in its scrollback.
func (v *View) clear(out *strings.Builder) {
	s := v.screen
	if s.modes.alternate || v.showsMain {
		// Some terminals would copy the rows to their scrollback if the screen were erased as a whole.
		for y := v.size.Rows - 1; y >= 0; y-- {
			out.WriteString(moveTo(uv.Pos(0, y)) + ansi.EraseEntireLine)
		}
	}
	if s.modes.alternate {
		return
	}
	if v.showsMain && v.seenErasures != s.history.erasures {
		out.WriteString(ansi.EraseEntireDisplay)
	}
	if unseen := s.history.since(v.seenRows); unseen != "" || !v.showsMain {
		endsMidLine := unseen != "" && !strings.HasSuffix(unseen, "\n")
		out.WriteString("\r" + either(v.showsMain, "", ansi.EraseScreenBelow) + unseen + either(endsMidLine, "\r\n", ""))
		out.WriteString(strings.Repeat("\n", v.size.Rows-1))
	}
	v.showsMain = true
}

func (v *View) paintRows(out *strings.Builder) {
	g, first := v.screen.grid, v.firstRow(v.screen.grid)
	continues := false
	for y := range min(v.size.Rows, v.screen.size.Rows-first) {
		r := g.row(first + y)
		// The terminal does the wrapping where it can, so that it knows which rows are one line.
		if !continues && len(r.cells) > 0 {
			out.WriteString(moveTo(uv.Pos(0, y)))
		}
		out.WriteString(ansi.Truncate(r.cells.Render(), v.size.Columns, ""))
		continues = r.wraps && v.size.Columns == v.screen.size.Columns
	}
	if v.banner == "" {
		return
	}
	lines := strings.Split(ansi.Wrap(v.banner, max(1, v.size.Columns-2), ""), "\n")
	for y, line := range lines[:min(len(lines), v.size.Rows/2)] {
		line = ansi.Truncate(" "+line+" ", v.size.Columns, "")
		out.WriteString(moveTo(uv.Pos(v.size.Columns-ansi.StringWidth(line), y)) + "\x1b[7m" + line + ansi.ResetStyle)
	}
}

// paintCursor gives the terminal all that the program's next output depends on.
func (v *View) paintCursor(out *strings.Builder) {
	s, g := v.screen, v.screen.grid
	at := g.cursor()
	if v.size != s.size || v.banner != "" {
		out.WriteString(moveTo(uv.Pos(at.X, at.Y-v.firstRow(g))))
		return
	}
	out.WriteString(moveTo(g.savedAt) + g.savedPen.String() + ansi.SaveCursor + ansi.ResetStyle)
	if g.top > 0 || g.bottom < s.size.Rows-1 {
		out.WriteString(ansi.SetTopBottomMargins(g.top+1, g.bottom+1))
	}
	if r := g.row(at.Y); g.rowIsFull {
		// Only writing the last column makes a terminal wrap before the next character.
		out.WriteString(moveTo(uv.Pos(0, at.Y)) + r.cells.Render() + strings.Repeat(" ", s.size.Columns-len(r.cells)))
	} else {
		out.WriteString(moveTo(at))
	}
	out.WriteString(s.pen.String())
}

func (v *View) leave() string {
	leave := v.resetDrawing() + v.modes.changeTo(modes{}) + ansi.ResetModeSynchronizedOutput
	if !v.showsMain {
		return leave
	}
	main := v.screen.main
	if used := min(main.usedRows()-v.firstRow(main), v.size.Rows); used > 0 {
		return leave + moveTo(uv.Pos(0, used-1)) + "\r\n"
	}
	return leave + moveTo(uv.Pos(0, 0)) + ansi.EraseEntireLine
}
