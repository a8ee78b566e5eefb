package tui

import (
	"slices"
	"strings"
	"unicode"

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

// A box asks for a yes or, without an action, tells something.
type box struct {
	app    *app
	title  phrase
	body   []phrase
	verb   string
	action func()
}

func (a *app) confirm(title phrase, body []phrase, verb string, action func()) {
	a.dialog = &box{a, title, body, verb, action}
}

func (b *box) commands() []command {
	dismiss := func() { b.app.dialog = nil }
	if b.action == nil {
		return []command{bind("enter esc q space", "", dismiss).hint("close")}
	}
	return []command{
		bind("y Y", "", func() { dismiss(); b.action() }).hint(b.verb),
		bind("n N esc q", "", dismiss).hint("cancel"),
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
	rows := []string{newLine(width, edge).add(style{}, "╭─ ").add(style{attrs: bold}, tail(b.title.text, width-6)+" ").
		fill(style{}, "─", 1).add(style{}, "╮").String()}
	for _, p := range slices.Concat([]phrase{{}}, body, []phrase{{}}) {
		rows = append(rows, newLine(width, style{}).add(edge, "│  ").add(t.tone(p.tone), p.text).right(edge, "│").String())
	}
	rows = append(rows,
		newLine(2, edge).add(style{}, "│").String()+t.hints(b.commands(), width-3)+newLine(1, edge).add(style{}, "│").String(),
		newLine(width, edge).add(style{}, "╰").fill(style{}, "─", 1).add(style{}, "╯").String())
	left, top := (full-width)/2, max((len(frame)-len(rows))/2, 0)
	for y := range frame {
		// What lies behind fades, and loses its colours so that it can be cut anywhere.
		behind := ansi.Strip(frame[y])
		if y < top || y >= top+len(rows) {
			frame[y] = newLine(full, t.rule).add(style{}, behind).String()
			continue
		}
		right := full - left - width
		frame[y] = newLine(left, t.rule).add(style{}, ansi.TruncateWc(behind, left-1, "")).String() + rows[y-top] +
			newLine(right, t.rule).right(style{}, ansi.TruncateLeftWc(behind, full-right+1, "")).String()
	}
	return nil
}

// An input reads one line of text, in the status row.
type input struct {
	app    *app
	label  string
	text   []rune
	at     int
	accept func(string)
	// edited, if set, sees the text as it changes, and "" if the input is cancelled.
	edited func(string)
}

func (a *app) ask(label, initial string, accept func(string)) *input {
	in := &input{app: a, label: label, text: []rune(initial), accept: accept}
	in.at, a.dialog = len(in.text), in
	return in
}

func (in *input) replace(from, to int, with string) {
	runes := []rune(with)
	in.text, in.at = slices.Replace(in.text, from, to, runes...), from+len(runes)
	if in.edited != nil {
		in.edited(string(in.text))
	}
}

func (in *input) insert(s string) {
	in.replace(in.at, in.at, strings.NewReplacer("\r\n", " ", "\n", " ", "\r", " ").Replace(s))
}

func (in *input) press(k tea.KeyPressMsg) {
	switch k.String() {
	case "enter":
		in.app.dialog = nil
		in.accept(string(in.text))
	case "esc":
		in.app.dialog = nil
		in.replace(0, len(in.text), "")
	case "backspace", "ctrl+h":
		in.replace(max(in.at-1, 0), in.at, "")
	case "delete", "ctrl+d":
		in.replace(in.at, min(in.at+1, len(in.text)), "")
	case "ctrl+u":
		in.replace(0, in.at, "")
	case "ctrl+k":
		in.replace(in.at, len(in.text), "")
	case "ctrl+w":
		kept := strings.TrimRightFunc(strings.TrimRight(string(in.text[:in.at]), " "), func(r rune) bool { return !unicode.IsSpace(r) })
		in.replace(len([]rune(kept)), in.at, "")
	case "left", "ctrl+b":
		in.at = max(in.at-1, 0)
	case "right", "ctrl+f":
		in.at = min(in.at+1, len(in.text))
	case "home", "ctrl+a":
		in.at = 0
	case "end", "ctrl+e":
		in.at = len(in.text)
	default:
		in.insert(k.Text)
	}
}

func (in *input) draw(frame []string) *tea.Cursor {
	t, width, y := in.app.theme, in.app.width, len(frame)-2
	l := newLine(width, t.bar).add(t.accent.with(bold), " "+head(in.label, width/2)+": ")
	l.add(style{}, tail(string(in.text[:in.at]), l.room-4))
	x := width - l.room
	frame[y] = l.add(style{}, string(in.text[in.at:])).String()
	frame[y+1] = t.hints([]command{bind("enter", "", nil).hint("accept"), bind("esc", "", nil).hint("cancel")}, width)
	return tea.NewCursor(x, y)
}
