package screen

import (
	"fmt"
	"strings"
	"unicode/utf8"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
)

// The functions here list every sequence that has an effect. Any other reaches neither the emulator nor a view:
// it might be a query, which each view would answer, or set something that leaving would not undo.

func (s *Screen) control(c string) {
	switch c {
	case "\a":
		s.alerts = append(s.alerts, c...)
	case "\n", "\v", "\f", "\r", "\b", "\t":
		s.grid.scroll(c)
		s.passOn(c)
	case "\x0e":
		s.charset = 1
	case "\x0f":
		s.charset = 0
	}
}

func (s *Screen) escape(raw string) {
	switch name := raw[1:]; name {
	case "D", "M", "H":
		s.grid.scroll(raw)
		s.passOn(raw)
	case "E":
		s.control("\r")
		s.control("\n")
	case "7":
		s.saveCursor()
	case "8":
		s.restoreCursor()
	case "=", ">":
		s.modes.keypad = name == "="
	case "(0", "(B":
		s.drawsLines[0] = name == "(0"
	case ")0", ")B":
		s.drawsLines[1] = name == ")0"
	case "c":
		s.reset()
	}
}

// A command is a control sequence, taken apart.
type command struct {
	// name is the sequence without its parameters, such as "?h" or "$p".
	name   string
	params ansi.Params
}

// param returns a parameter, or fallback if that is missing or zero. It is bounded, since the emulator loops over some.
func (c command) param(i, fallback int) int {
	const most = 9999
	if n, _, _ := c.params.Param(i, 0); n > 0 {
		return min(n, most)
	}
	return fallback
}

func (s *Screen) parse(raw string) command {
	s.parser.Reset()
	s.parser.Parse([]byte(raw))
	cmd := ansi.Cmd(s.parser.Command())
	name := string([]byte{cmd.Prefix(), cmd.Intermediate(), cmd.Final()})
	return command{strings.ReplaceAll(name, "\x00", ""), s.parser.Params()}
}

func (s *Screen) csi(raw string) {
	c, g := s.parse(raw), s.grid
	switch c.name {
	case "m":
		uv.ReadStyle(c.params, &s.pen)
		g.apply(raw)
		s.passOn(raw)
	case "A", "B", "C", "D", "E", "F", "G", "I", "Z", "`", "a", "e", "@", "P", "X", "L", "M", "T":
		g.apply(fmt.Sprintf("\x1b[%d%s", c.param(0, 1), c.name))
		g.rowIsFull = false
		s.passOn(raw)
	case "S":
		g.scroll(ansi.ScrollUp(c.param(0, 1)))
		s.passOn(raw)
	case "K", "g":
		g.apply(raw)
		s.passOn(raw)
	case "J":
		s.erase(c.param(0, 0))
		s.passOn(raw)
	case "H", "f":
		s.moveTo(c.param(1, 1)-1, c.param(0, 1)-1)
	case "d":
		s.moveTo(g.cursor().X, c.param(0, 1)-1)
	case "b":
		if last, size := utf8.DecodeLastRuneInString(s.lastText); size > 0 {
			s.print(strings.Repeat(string(last), c.param(0, 1)))
		}
	case "r":
		if g.setMargins(c.param(0, 1)-1, c.param(1, s.size.Rows)-1) {
			s.passOn(raw)
			s.moveTo(0, 0)
		}
	case "s":
		s.saveCursor()
	case "u":
		s.restoreCursor()
	default:
		s.changeModes(c)
		s.answer(c)
	}
}

func (s *Screen) erase(which int) {
	const below, above, all, scrollback = 0, 1, 2, 3
	switch which {
	case below, all:
		s.grid.apply(ansi.EraseDisplay(which))
	case above:
		s.grid.eraseAbove()
	case scrollback:
		s.history.erase()
	}
}

func (s *Screen) moveTo(x, y int) {
	if s.originMode {
		y = min(y+s.grid.top, s.grid.bottom)
	}
	s.grid.moveTo(uv.Pos(x, y))
	s.passOn(moveTo(uv.Pos(x, y)))
}

func (s *Screen) saveCursor() {
	s.grid.savedAt, s.grid.savedPen = s.grid.cursor(), s.pen
	s.passOn(ansi.SaveCursor)
}

func (s *Screen) restoreCursor() {
	s.pen = s.grid.savedPen
	s.grid.apply(ansi.ResetStyle + s.pen.String())
	s.grid.moveTo(s.grid.savedAt)
	s.passOn(ansi.RestoreCursor)
}

func (s *Screen) changeModes(c command) {
	switch c.name {
	case "?h", "?l":
		for i := range c.params {
			s.setPrivateMode(c.param(i, 0), c.name == "?h")
		}
	case "h", "l":
		if c.param(0, 0) == 4 {
			s.modes.insert = c.name == "h"
		}
	case ">m":
		if c.param(0, 4) == 4 {
			s.modes.otherKeys = c.param(1, 0)
		}
	case " q":
		s.modes.cursorShape = c.param(0, 0)
	case ">u", "<u", "=u":
		changeKeyboard(s.grid, c)
	case "!p":
		s.softReset()
	}
}

func (s *Screen) setPrivateMode(mode int, on bool) {
	switch mode {
	case 47, 1047, 1049:
		s.useAlternate(on)
	case modeOrigin:
		s.originMode = on
		s.moveTo(0, 0)
	case modeSynchronized:
		s.passOn(either(on, ansi.SetModeSynchronizedOutput, ansi.ResetModeSynchronizedOutput))
	default:
		if isPassedOn(mode) {
			s.modes.set(mode, on)
		}
	}
}

func (s *Screen) useAlternate(on bool) {
	if on == s.modes.alternate {
		return
	}
	if s.grid = s.main; on {
		s.grid = newGrid(s.size, nil)
		s.grid.moveTo(s.main.cursor())
		s.main.savedPen = s.pen
	} else {
		s.pen = s.main.savedPen
	}
	s.modes.alternate = on
	s.grid.apply(ansi.ResetStyle + s.pen.String())
	s.outdateViews()
}

// changeKeyboard pushes, pops or sets the flags of the kitty keyboard protocol.
func changeKeyboard(g *grid, c command) {
	const maxDepth, allFlags = 16, 31
	switch flags := c.param(0, 0) & allFlags; {
	case c.name == ">u":
		g.keyboards = append(g.keyboards[max(0, len(g.keyboards)-maxDepth):], g.keyboard)
		g.keyboard = flags
	case c.name == "<u" && c.param(0, 1) > len(g.keyboards):
		g.keyboards, g.keyboard = nil, 0
	case c.name == "<u":
		depth := len(g.keyboards) - c.param(0, 1)
		g.keyboards, g.keyboard = g.keyboards[:depth], g.keyboards[depth]
	case c.param(1, 1) == 2:
		g.keyboard |= flags
	case c.param(1, 1) == 3:
		g.keyboard &^= flags
	default:
		g.keyboard = flags
	}
}

func (s *Screen) softReset() {
	const modeCursorKeys = 1
	at := s.grid.cursor()
	s.grid.setMargins(0, s.size.Rows-1)
	s.grid.moveTo(at)
	s.grid.apply(ansi.ResetStyle)
	s.pen, s.originMode, s.drawsLines, s.charset = uv.Style{}, false, [2]bool{}, 0
	s.modes.insert, s.modes.keypad = false, false
	s.modes.set(modeCursorKeys, false)
	s.modes.set(modeShowCursor, true)
	s.outdateViews()
}

func (s *Screen) osc(t token) {
	const maxKept = 2048
	number, argument, _ := strings.Cut(t.body(), ";")
	if isAlert(t.body()) {
		s.alerts = append(s.alerts, t.raw...)
	} else if len(argument) > maxKept {
		return
	}
	switch number {
	case "0", "2":
		s.modes.title = strings.Clone(argument)
	case "8":
		// The emulator's parser takes some bytes of UTF-8 for the end of the sequence.
		if !strings.Contains(argument, "\x9c") {
			s.grid.apply(t.raw)
		}
		s.passOn(t.raw)
	case "10", "11", "12":
		s.setOrReportColors(int(number[1]-'0'), strings.Split(argument, ";"), t.raw[2+len(t.body()):])
	case "110", "111", "112":
		s.modes.colors[number[2]-'0'] = ""
	}
}

// isAlert reports whether the body of an OSC sequence makes a notification or sets the clipboard, and asks nothing.
func isAlert(body string) bool {
	switch number, argument, _ := strings.Cut(body, ";"); number {
	case "9", "777":
		return true
	case "52", "99":
		return !strings.HasSuffix(argument, ";?") && !strings.Contains(argument, "p=?")
	}
	return false
}

func (s *Screen) dcs(t token) {
	body := t.body()
	if inner, ok := strings.CutPrefix(body, "tmux;\x1b\x1b]"); ok {
		if isAlert(token{osc, "\x1b]" + strings.ReplaceAll(inner, "\x1b\x1b", "\x1b")}.body()) {
			s.alerts = append(s.alerts, t.raw...)
		}
	} else if strings.HasPrefix(body, "$q") || strings.HasPrefix(body, "+q") {
		s.reply("\x1bP0%cr\x1b\\", body[0]) // This says that the setting or the capability is not known.
	}
}
