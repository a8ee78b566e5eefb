package screen

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

func (s *Screen) reply(format string, args ...any) {
	s.answers = fmt.Appendf(s.answers, format, args...)
}

// answer replies to a command if it is a query.
func (s *Screen) answer(c command) {
	at := s.grid.cursor()
	if s.originMode {
		at.Y -= s.grid.top
	}
	switch number := c.param(0, 0); fmt.Sprint(c.name, " ", number) {
	case "c 0":
		s.reply("\x1b[?62;22c") // This is a VT220 with colours.
	case ">c 0":
		s.reply("\x1b[>1;10;0c")
	case ">q 0":
		s.reply("\x1bP>|wouldbe\x1b\\")
	case "n 5":
		s.reply("\x1b[0n")
	case "n 6":
		s.reply("\x1b[%d;%dR", at.Y+1, at.X+1)
	case "?n 6":
		s.reply("\x1b[?%d;%dR", at.Y+1, at.X+1)
	case "?n 996":
		s.reply("\x1b[?997;%sn", either(isDark(s.color(1)), "1", "2"))
	case "?u 0":
		s.reply("\x1b[?%du", s.grid.keyboard)
	case "?m 4":
		s.reply("\x1b[>4;%dm", s.modes.otherKeys)
	case "t 18":
		s.reply("\x1b[8;%d;%dt", s.size.Rows, s.size.Columns)
	default:
		switch c.name {
		case "?$p":
			s.reply("\x1b[?%d;%s$y", number, s.modeSetting(number))
		case "$p":
			s.reply("\x1b[%d;0$y", number)
		}
	}
}

// modeSetting returns how a private mode is reported.
func (s *Screen) modeSetting(mode int) string {
	const unknown, on, off = "0", "1", "2"
	switch {
	case isPassedOn(mode):
		return either(s.modes.isOn(mode), on, off)
	case mode == 1049:
		return either(s.modes.alternate, on, off)
	case mode == modeSynchronized:
		return off
	}
	return unknown
}

// color takes an index of modes.colors.
func (s *Screen) color(i int) string {
	if i == 1 {
		return cmp.Or(s.modes.colors[i], s.defaults.Background, "rgb:0000/0000/0000")
	}
	return cmp.Or(s.modes.colors[i], s.defaults.Foreground, "rgb:ffff/ffff/ffff")
}

// setOrReportColors carries out OSC 10 to 12. Each value is for the colour after that of the one before.
func (s *Screen) setOrReportColors(first int, values []string, terminator string) {
	for i := first; i < min(first+len(values), len(s.modes.colors)); i++ {
		if value := values[i-first]; value == "?" {
			s.reply("\x1b]%d;%s%s", 10+i, s.color(i), terminator)
		} else if ansi.XParseColor(value) != nil {
			s.modes.colors[i] = strings.Clone(value)
		}
	}
}

func isDark(color string) bool {
	parsed := ansi.XParseColor(color)
	if parsed == nil {
		return true
	}
	r, g, b, _ := parsed.RGBA()
	return r+g+b < 3*0x8000
}
