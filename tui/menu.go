package tui

import (
	tea "charm.land/bubbletea/v2"
)

// A menu is the common part of the screens that list things which take time to load.
type menu struct {
	scroller
	app    *app
	loaded bool
}

func (m *menu) waiting() bool         { return !m.loaded }
func (m *menu) mouse(event tea.Mouse) { m.scroller.mouse(event) }

// load runs fetch in the background, and then the callback that it returns.
func (m *menu) load(fetch func() (callback, error)) {
	m.app.spawn(func() callback {
		keep, err := fetch()
		return func() {
			if m.loaded = true; err != nil {
				m.app.fail(err)
				return
			}
			keep()
		}
	})
}

// drawRows draws a title and the rows in view, or a remark if there are none.
func (m *menu) drawRows(title, empty string, width int, row func(l *rowBuilder, i int)) []string {
	t := m.app.theme
	rows := []string{t.ruled(width, t.accent.with(bold), title, "")}
	if !m.loaded {
		empty = "Reading…"
	}
	if m.count == 0 {
		return append(rows, t.paragraphs([]phrase{{}, {dim, empty}}, width, m.height)...)
	}
	for i := m.top; i < m.top+m.height; i++ {
		l := t.cursorRow(width, i == m.cursor, true)
		if i < m.count {
			row(l, i)
		}
		rows = append(rows, l.String())
	}
	return rows
}

// cursorRow starts a row of a list. A bar marks the cursor even where there are no colours.
func (t *theme) cursorRow(width int, under, focused bool) *rowBuilder {
	switch {
	case under && focused:
		return newRowBuilder(width, t.cursor).add(t.accent, "▌")
	case under:
		return newRowBuilder(width, t.idleCursor).add(style{}, " ")
	}
	return newRowBuilder(width, style{}).add(style{}, " ")
}

// column adds text, cut or padded to a width, and a gap.
func (l *rowBuilder) column(s style, text string, width int) *rowBuilder {
	leave := l.room - width - 2
	return l.add(s, " "+keepStart(text, width)).fill(style{}, " ", leave)
}
