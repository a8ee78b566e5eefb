package tui

import (
	"slices"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// A dialog takes every key until it closes.
type dialog interface {
	press(k tea.KeyPressMsg)
	// draw paints over a finished frame, whose last row it fills, and places the terminal's cursor.
	draw(frame []string) *tea.Cursor
}

// A box is a dialog that asks the user to confirm its action. Without an action, it shows a message.
type box struct {
	app    *app
	title  phrase
	body   []phrase
	verb   string
	action func()
	// about has the changes that the question is about.
	about []pickedChange
}

// confirm asks a question, which is withdrawn if one of the changes that it is about stops being as it was shown.
func (a *app) confirm(title phrase, body []phrase, verb string, action func(), about ...pickedChange) {
	a.dialog = &box{a, title, body, verb, action, about}
}

// withdrawIfOutdated turns the question into a message if a new listing has other content for one of its changes.
func (b *box) withdrawIfOutdated(list *listing) {
	var paths []string
	for _, p := range b.about {
		if i, listed := list.byPath[p.change.Path]; !listed || list.Changes[i].Fingerprint != p.change.Fingerprint {
			paths = append(paths, b.app.shortPath(p.change.Path))
		}
	}
	if len(paths) > 0 {
		*b = box{app: b.app, title: phrase{warn, "That has just changed"}, body: []phrase{
			{plain, text.QuoteSome(paths) + " changed while you were being asked, so nothing was done."}, {dim, "Look at it again."},
		}}
	}
}

func (b *box) commands() []command {
	dismiss := func() { b.app.dialog = nil }
	if b.action == nil {
		return []command{bind("enter esc q space", "", dismiss).inKeyBar("close")}
	}
	return []command{
		bind("y Y", "", func() { dismiss(); b.action() }).inKeyBar(b.verb),
		bind("n N esc q", "", dismiss).inKeyBar("cancel"),
	}
}

func (b *box) press(k tea.KeyPressMsg) {
	if c := findCommand(b.commands(), k); c != nil {
		c.run()
	}
}

func (b *box) draw(frame []string) *tea.Cursor {
	t, full := b.app.theme, b.app.width
	width, edge := min(full-4, 72), t.tone(b.title.tone)
	body := wrap(b.body, width-6)
	if most := len(frame) - 7; len(body) > most {
		body = append(body[:most-1], phrase{dim, "… " + text.Count(len(body)-most+1, "more line")})
	}
	rows := []string{newRowBuilder(width, edge).add(style{}, "╭─ ").add(style{attrs: bold}, keepEnd(b.title.text, width-6)+" ").
		fill(style{}, "─", 1).add(style{}, "╮").String()}
	for _, p := range slices.Concat([]phrase{{}}, body, []phrase{{}}) {
		rows = append(rows, newRowBuilder(width, style{}).add(edge, "│  ").add(t.tone(p.tone), p.text).right(edge, "│").String())
	}
	rows = append(rows,
		newRowBuilder(2, edge).add(style{}, "│").String()+t.keyBar(b.commands(), width-3)+newRowBuilder(1, edge).add(style{}, "│").String(),
		newRowBuilder(width, edge).add(style{}, "╰").fill(style{}, "─", 1).add(style{}, "╯").String())
	left, top := (full-width)/2, max((len(frame)-len(rows))/2, 0)
	for y := range frame {
		// The screen behind the box is dimmed. Its colour codes are removed so that a row can be cut anywhere.
		behind := ansi.Strip(frame[y])
		if y < top || y >= top+len(rows) {
			frame[y] = newRowBuilder(full, t.rule).add(style{}, behind).String()
			continue
		}
		right := full - left - width
		frame[y] = newRowBuilder(left, t.rule).add(style{}, ansi.TruncateWc(behind, left-1, "")).String() + rows[y-top] +
			newRowBuilder(right, t.rule).right(style{}, ansi.TruncateLeftWc(behind, full-right+1, "")).String()
	}
	return nil
}
