package screen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// These are the numbers of the private modes that the code names.
const (
	modeOrigin       = 6
	modeAutowrap     = 7
	modeShowCursor   = 25
	modeSynchronized = 2026
)

// privateModes lists the private modes that reach a user's terminal. Any other is dropped, since it could not be
// undone on leaving. They are the cursor keys, reverse video, autowrap, the cursor's blinking and visibility, the
// keypad, the mouse and its encodings, focus reports, bracketed paste and reports of a change of theme.
var privateModes = [...]int{1, 5, modeAutowrap, 12, modeShowCursor, 66, 9, 1000, 1002, 1003, 1005, 1006, 1007, 1015, 1016, 1004, 2004, 2031}

// mouseModes exclude one another.
var mouseModes = [...]int{9, 1000, 1002, 1003}

// modes is what a program has changed in its terminal, apart from the text. The zero value is an untouched terminal.
type modes struct {
	// flipped says which of privateModes differ from their defaults.
	flipped                   [len(privateModes)]bool
	alternate, insert, keypad bool
	// keyboard holds the flags of the kitty keyboard protocol, and otherKeys is the level of xterm's modifyOtherKeys.
	keyboard, otherKeys int
	cursorShape         int
	title               string
	// colors are the foreground, the background and the cursor's colour, in the order of OSC 10 to 12.
	colors [3]string
}

func isOnByDefault(mode int) bool { return mode == modeAutowrap || mode == modeShowCursor }

func isPassedOn(mode int) bool { return slices.Contains(privateModes[:], mode) }

// isOn and set take one of privateModes.
func (m *modes) isOn(mode int) bool {
	return m.flipped[slices.Index(privateModes[:], mode)] != isOnByDefault(mode)
}

func (m *modes) set(mode int, on bool) {
	if slices.Contains(mouseModes[:], mode) {
		for _, other := range mouseModes {
			m.flipped[slices.Index(privateModes[:], other)] = false
		}
	}
	m.flipped[slices.Index(privateModes[:], mode)] = on != isOnByDefault(mode)
}

func either(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

// changeTo returns the sequences that take a terminal from m to other modes. A terminal has at most one entry of
// ours on its stack of keyboard flags and on that of titles, so what it had before comes back.
func (m modes) changeTo(to modes) string {
	if m == to {
		return ""
	}
	var out strings.Builder
	// Each of the two screens has a stack of keyboard flags of its own.
	keyboardChanges := m.keyboard != to.keyboard || m.alternate != to.alternate
	if keyboardChanges && m.keyboard != 0 {
		out.WriteString("\x1b[<u")
	}
	if m.alternate != to.alternate {
		out.WriteString("\x1b[?1049" + either(to.alternate, "h", "l"))
	}
	if keyboardChanges && to.keyboard != 0 {
		fmt.Fprintf(&out, "\x1b[>%du", to.keyboard)
	}
	// Turning one mouse mode off turns them all off, so that comes first.
	for _, on := range []bool{false, true} {
		for i, mode := range privateModes {
			if m.flipped[i] != to.flipped[i] && to.isOn(mode) == on {
				fmt.Fprintf(&out, "\x1b[?%d%s", mode, either(on, "h", "l"))
			}
		}
	}
	if m.insert != to.insert {
		out.WriteString("\x1b[4" + either(to.insert, "h", "l"))
	}
	if m.keypad != to.keypad {
		out.WriteString(either(to.keypad, "\x1b=", "\x1b>"))
	}
	if m.otherKeys != to.otherKeys {
		out.WriteString(either(to.otherKeys == 0, "\x1b[>4m", fmt.Sprintf("\x1b[>4;%dm", to.otherKeys)))
	}
	if m.cursorShape != to.cursorShape {
		fmt.Fprintf(&out, "\x1b[%d q", to.cursorShape)
	}
	for i, color := range to.colors {
		if m.colors[i] != color {
			out.WriteString(either(color == "", fmt.Sprintf("\x1b]%d\a", 110+i), fmt.Sprintf("\x1b]%d;%s\a", 10+i, color)))
		}
	}
	return out.String() + changeTitle(m.title, to.title)
}

func changeTitle(from, to string) string {
	const push, pop = "\x1b[22;2t", "\x1b[23;2t"
	switch {
	case from == to:
		return ""
	case to == "":
		return pop
	}
	return either(from == "", push, "") + ansi.SetWindowTitle(to)
}
