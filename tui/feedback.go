package tui

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// feedback collects what the user has to tell the agent: notes, and the changes that were discarded.
type feedback struct {
	app         *app
	sessionName string
	notebook    *notebook
	// rejections has an entry for each commit and discard that can be undone. A commit's entry is
	// empty, and a discard's entry quotes what was discarded.
	rejections []string
	// requested is set once the user has opened the page of feedback.
	requested bool
}

func (f *feedback) addDecision(rejection string) { f.rejections = append(f.rejections, rejection) }
func (f *feedback) removeLastDecision()          { f.rejections = f.rejections[:len(f.rejections)-1] }

// text returns the feedback, safe for a terminal, or "" if there is none.
func (f *feedback) text() string {
	var b strings.Builder
	for _, n := range f.notebook.undelivered() {
		b.WriteString("\n")
		if n.Path != "" {
			b.WriteString("On " + text.Escape(n.Path) + ": ")
		}
		b.WriteString(text.EscapeLines(n.Text + "\n" + n.Quote))
	}
	b.WriteString(strings.Join(f.rejections, ""))
	if b.Len() == 0 {
		return ""
	}
	return "Feedback on the changes in session " + text.Escape(f.sessionName) + ":\n" + b.String()
}

// textOnQuit returns the feedback if it has an undelivered note or the user asked to see it, and otherwise "".
func (f *feedback) textOnQuit() string {
	if !f.requested && len(f.notebook.undelivered()) == 0 {
		return ""
	}
	return f.text()
}

func (f *feedback) show() {
	a, content := f.app, f.text()
	f.requested = true
	a.say(dim, "This is printed when you quit.")
	a.push(newTextPage(a, "Feedback", content, bind("y", "", func() {
		a.cmds = append(a.cmds, tea.SetClipboard(content))
		a.say(good, "Sent to the terminal's clipboard.")
	}).inKeyBar("copy")))
}

func (f *feedback) showCommand() command {
	none := len(f.notebook.undelivered()) == 0 && !slices.ContainsFunc(f.rejections, func(s string) bool { return s != "" })
	return bind("p", "feedback for the agent", f.show).blockedIf(none, "There is no feedback: it is made of notes (C) and discarded changes.")
}
