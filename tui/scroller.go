package tui

import (
	tea "charm.land/bubbletea/v2"
)

// A scroller is a cursor in a list of rows, and the window that shows some of them.
type scroller struct {
	cursor, top, count, height int
	// slack is how many rows the window may go past the last one.
	slack int
}

// resize sets the number of rows and the window's height, and keeps the cursor in view.
func (s *scroller) resize(count, height int) {
	if count != s.count || height != s.height {
		s.count, s.height = count, height
		s.moveTo(s.cursor)
	}
}

func (s *scroller) moveTo(row int) {
	margin := min(2, (s.height-1)/2)
	s.cursor = max(min(row, s.count-1), 0)
	s.setTop(max(min(s.top, s.cursor-margin), s.cursor+margin+1-s.height))
}

func (s *scroller) setTop(top int) { s.top = max(min(top, s.count-s.height+s.slack), 0) }

// scroll moves the window, and the cursor only as far as it must.
func (s *scroller) scroll(by int) {
	s.setTop(s.top + by)
	s.cursor = max(min(s.cursor, s.top+s.height-1), s.top)
}

// moveViewAndCursor moves the view and the cursor by the same number of rows.
func (s *scroller) moveViewAndCursor(by int) {
	s.setTop(s.top + by)
	s.moveTo(s.cursor + by)
}

func (s *scroller) commands() []command {
	return []command{
		bind("j down ctrl+n", "down, up (or arrows)", func() { s.moveTo(s.cursor + 1) }).helpKeys("j k"),
		bind("k up ctrl+p", "", func() { s.moveTo(s.cursor - 1) }),
		bind("ctrl+d", "half a page down, up", func() { s.moveViewAndCursor(s.height / 2) }).helpKeys("^d ^u"),
		bind("ctrl+u", "", func() { s.moveViewAndCursor(-s.height / 2) }),
		bind("pgdown ctrl+f", "", func() { s.moveViewAndCursor(s.height) }),
		bind("pgup ctrl+b", "", func() { s.moveViewAndCursor(-s.height) }),
		bind("g home", "first, last", func() { s.moveTo(0) }).helpKeys("g G"),
		bind("G end", "", func() { s.moveTo(s.count) }),
	}
}

// mouse scrolls for the wheel and moves the cursor for a click. It reports whether a row was hit.
func (s *scroller) mouse(m tea.Mouse) bool {
	switch {
	case m.Button == tea.MouseWheelDown:
		s.scroll(3)
	case m.Button == tea.MouseWheelUp:
		s.scroll(-3)
	case m.Button == tea.MouseLeft && s.top+m.Y < s.count:
		s.cursor = s.top + m.Y
		return true
	}
	return false
}
