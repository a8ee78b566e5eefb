package tui

import (
	"slices"
	"strings"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"
)

// A command is a key and what it does now. The same list serves for dispatch, the bottom row and
// the help, so they cannot disagree.
type command struct {
	key.Binding
	run func()
	// short is its name in the bottom row, if it has a place there. A pinned one always keeps it.
	short  string
	pinned bool
	// blocked is why it cannot run, if it cannot.
	blocked string
}

// bind takes keys separated by spaces. A command without help is not listed.
func bind(keys, help string, run func()) command {
	names := strings.Fields(keys)
	return command{Binding: key.NewBinding(key.WithKeys(names...), key.WithHelp(names[0], help)), run: run}
}

// legend is a line of help about keys that work somewhere else.
func legend(keys, help string) command {
	return command{Binding: key.NewBinding(key.WithHelp(keys, help))}
}

// as names the keys in the help, for a command that is listed with its opposite.
func (c command) as(keys string) command {
	c.SetHelp(keys, c.Help().Desc)
	return c
}

func (c command) hint(short string) command {
	c.short = short
	return c
}

func (c command) pin() command {
	c.pinned = true
	return c
}

// unless blocks the command if cond holds and nothing else has blocked it.
func (c command) unless(cond bool, why string) command {
	if cond && c.blocked == "" {
		c.blocked = why
	}
	return c
}

func findCommand(commands []command, k tea.KeyPressMsg) *command {
	for i := range commands {
		if key.Matches(k, commands[i].Binding) {
			return &commands[i]
		}
	}
	return nil
}

// hints draws the bottom row: as many commands as fit, and the pinned ones at the right.
func (t *theme) hints(commands []command, width int) string {
	size := func(c command) int { return widthOf(c.Help().Key+c.short) + 3 }
	l, reserved := newLine(width, style{}), 0
	draw := func(c command) {
		keys, words := t.accent.with(bold), style{}
		if c.blocked != "" {
			keys, words = t.dim, t.dim
		}
		l.add(keys, " "+c.Help().Key).add(words, " "+c.short+" ")
	}
	for _, c := range commands {
		if c.pinned {
			reserved += size(c)
		}
	}
	for i, c := range commands {
		shadows := func(earlier command) bool { return slices.Contains(earlier.Keys(), c.Help().Key) }
		if c.short != "" && !c.pinned && size(c) <= l.room-reserved && !slices.ContainsFunc(commands[:i], shadows) {
			draw(c)
		}
	}
	l.fill(style{}, " ", reserved)
	for _, c := range commands {
		if c.pinned {
			draw(c)
		}
	}
	return l.String()
}

// A scroller is a cursor in a list of rows, and the window that shows some of them.
type scroller struct{ cursor, top, count, height int }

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

func (s *scroller) setTop(top int) { s.top = max(min(top, s.count-s.height), 0) }

// scroll moves the window, and the cursor only as far as it must.
func (s *scroller) scroll(by int) {
	s.setTop(s.top + by)
	s.cursor = max(min(s.cursor, s.top+s.height-1), s.top)
}

func (s *scroller) page(by int) {
	s.setTop(s.top + by)
	s.moveTo(s.cursor + by)
}

func (s *scroller) commands() []command {
	return []command{
		bind("j down ctrl+n", "down, up (or arrows)", func() { s.moveTo(s.cursor + 1) }).as("j k"),
		bind("k up ctrl+p", "", func() { s.moveTo(s.cursor - 1) }),
		bind("ctrl+d", "half a page down, up", func() { s.page(s.height / 2) }).as("^d ^u"),
		bind("ctrl+u", "", func() { s.page(-s.height / 2) }),
		bind("pgdown ctrl+f", "", func() { s.page(s.height) }),
		bind("pgup ctrl+b", "", func() { s.page(-s.height) }),
		bind("g home", "first, last", func() { s.moveTo(0) }).as("g G"),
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
