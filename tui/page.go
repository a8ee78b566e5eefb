package tui

import (
	"strings"

	tea "charm.land/bubbletea/v2"
)

// A textPage is a screen of text to read.
type textPage struct {
	scroller
	app   *app
	title string
	// render draws every row for a width.
	render func(width int) []string
	extra  []command

	rows  []string
	width int
}

func (p *textPage) waiting() bool     { return false }
func (p *textPage) mouse(m tea.Mouse) { p.scroller.mouse(m) }

func (p *textPage) prepare(width, height int) {
	if width != p.width {
		p.rows, p.width = p.render(width), width
	}
	p.resize(len(p.rows), height)
}

func (p *textPage) commands() []command {
	return append([]command{
		bind("j down", "", func() { p.scroll(1) }).helpKeys("j k").inKeyBar("scroll"),
		bind("k up", "", func() { p.scroll(-1) }),
		bind("esc q h ? enter", "", p.app.back).inKeyBar("back").pin(),
	}, append(p.scroller.commands(), p.extra...)...)
}

func (p *textPage) draw(width, height int) []string {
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
func newHelp(a *app, commands []command) *textPage {
	return &textPage{app: a, title: "Keys", render: func(width int) []string {
		const column, keys = 40, 9
		var cells []string
		for _, c := range commands {
			if help := c.Help(); help.Desc != "" {
				l := newRowBuilder(column, style{}).add(a.theme.accent.with(bold), " "+help.Key)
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

func newTextPage(a *app, title, text string, extra ...command) *textPage {
	return &textPage{app: a, title: title, extra: extra, render: func(width int) []string {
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
