package tui

import (
	"slices"
	"strings"
	"unicode"

	tea "charm.land/bubbletea/v2"
)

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

// openInput opens an input in the status row. accept gets the text when the user confirms it.
func (a *app) openInput(label, initial string, accept func(string)) *input {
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
	l := newRowBuilder(width, t.bar).add(t.accent.with(bold), " "+keepStart(in.label, width/2)+": ")
	l.add(style{}, keepEnd(string(in.text[:in.at]), l.room-4))
	x := width - l.room
	frame[y] = l.add(style{}, string(in.text[in.at:])).String()
	frame[y+1] = t.keyBar([]command{bind("enter", "", nil).inKeyBar("accept"), bind("esc", "", nil).inKeyBar("cancel")}, width)
	return tea.NewCursor(x, y)
}
