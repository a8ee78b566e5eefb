package tui

import (
	"strings"

	tea "charm.land/bubbletea/v2"
)

// A page is a screen of text to read.
type page struct {
	scroller
	app   *app
	title string
	// render draws every row for a width.
	render func(width int) []string
	extra  []command

	rows  []string
	width int
}

func (p *page) waiting() bool     { return false }
func (p *page) mouse(m tea.Mouse) { p.scroller.mouse(m) }

func (p *page) settle(width, height int) {
	if width != p.width {
		p.rows, p.width = p.render(width), width
	}
	p.resize(len(p.rows), height)
}

func (p *page) commands() []command {
	return append([]command{
		bind("j down", "", func() { p.scroll(1) }).as("j k").hint("scroll"),
		bind("k up", "", func() { p.scroll(-1) }),
		bind("esc q h ? enter", "", p.app.back).hint("back").pin(),
	}, append(p.scroller.commands(), p.extra...)...)
}

func (p *page) draw(width, height int) []string {
	t, remark := p.app.theme, ""
	if p.top+height < len(p.rows) {
		remark = "more ↓"
	}
	rows := make([]string, 1+height)
	rows[0] = t.ruled(width, t.accent.with(bold), p.title, remark)
	copy(rows[1:], p.rows[p.top:])
	return rows
}

// newHelp lists commands in as many columns as fit.
func newHelp(a *app, commands []command) *page {
	return &page{app: a, title: "Keys", render: func(width int) []string {
		const column, keys = 40, 9
		var cells []string
		for _, c := range commands {
			if help := c.Help(); help.Desc != "" {
				l := newLine(column, style{}).add(a.theme.accent.with(bold), " "+help.Key)
				cells = append(cells, l.fill(style{}, " ", column-keys).add(style{}, help.Desc).String())
			}
		}
		columns := min(max(width/column, 1), 3)
		rows := make([]string, (len(cells)+columns-1)/columns)
		for i, cell := range cells {
			rows[i%len(rows)] += cell
		}
		return rows
	}}
}

func newTextPage(a *app, title, text string, extra ...command) *page {
	return &page{app: a, title: title, extra: extra, render: func(width int) []string {
		var phrases []phrase
		for line := range strings.Lines(text) {
			p := phrase{plain, strings.TrimSuffix(line, "\n")}
			switch line[0] {
			case '+':
				p.tone = good
			case '-':
				p.tone = danger
			case '@':
				p.tone = dim
			}
			phrases = append(phrases, p)
		}
		return a.theme.paragraphs(phrases, width, len(wrap(phrases, width-2)))
	}}
}

// A menu is the common part of the screens that list things which take time to load.
type menu struct {
	scroller
	app    *app
	loaded bool
}

func (m *menu) waiting() bool         { return !m.loaded }
func (m *menu) mouse(event tea.Mouse) { m.scroller.mouse(event) }

// load runs fetch in the background, and then the step that it returns.
func (m *menu) load(fetch func() (step, error)) {
	m.app.spawn(func() step {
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
func (m *menu) drawRows(title, empty string, width int, row func(l *line, i int)) []string {
	t := m.app.theme
	rows := []string{t.ruled(width, t.accent.with(bold), title, "")}
	if !m.loaded {
		empty = "Reading…"
	}
	if m.count == 0 {
		return append(rows, t.paragraphs([]phrase{{}, {dim, empty}}, width, m.height)...)
	}
	for i := m.top; i < m.top+m.height; i++ {
		l := t.cursorLine(width, i == m.cursor, true)
		if i < m.count {
			row(l, i)
		}
		rows = append(rows, l.String())
	}
	return rows
}

// cursorLine starts a row of a list. A bar marks the cursor even where there are no colours.
func (t *theme) cursorLine(width int, under, focused bool) *line {
	switch {
	case under && focused:
		return newLine(width, t.cursor).add(t.accent, "▌")
	case under:
		return newLine(width, t.idleCursor).add(style{}, " ")
	}
	return newLine(width, style{}).add(style{}, " ")
}

// column adds text, cut or padded to a width, and a gap.
func (l *line) column(s style, text string, width int) *line {
	leave := l.room - width - 2
	return l.add(s, " "+head(text, width)).fill(style{}, " ", leave)
}
