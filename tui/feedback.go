package tui

import (
	"context"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// A RejectionKeeper is a Session that remembers what was discarded, also by earlier reviews. A Session need not be one.
type RejectionKeeper interface {
	// Rejections describes, for the agent, each discard that it has not been told of.
	Rejections(ctx context.Context) ([]string, error)
}

// feedback collects what the user has to tell the agent: notes, and the changes that were discarded.
type feedback struct {
	app         *app
	sessionName string
	notebook    *notebook
	actions     *actions
	// rejections has an entry for each commit and discard that can be undone. A commit's entry is
	// empty, and a discard's entry quotes what was discarded.
	rejections []string
	// requested is set once the user has opened the page of feedback.
	requested bool
}

func (f *feedback) addDecision(rejection string) { f.rejections = append(f.rejections, rejection) }
func (f *feedback) removeLastDecision()          { f.rejections = f.rejections[:len(f.rejections)-1] }

// text returns the feedback, safe for a terminal, or "" if there is none.
func (f *feedback) text(rejections string) string {
	var b strings.Builder
	for _, n := range f.notebook.undelivered() {
		b.WriteString("\n")
		if n.Path != "" {
			b.WriteString("On " + text.Escape(n.Path) + ": ")
		}
		b.WriteString(text.EscapeLines(n.Text + "\n" + n.Quote))
	}
	b.WriteString(rejections)
	if b.Len() == 0 {
		return ""
	}
	return "Feedback on the changes in session " + text.Escape(f.sessionName) + ":\n" + b.String()
}

// describeRejections asks the session. If the session keeps no rejections, has ended or fails to answer, only those
// of this review are described.
func (f *feedback) describeRejections() string {
	ofThisReview := strings.Join(f.rejections, "")
	keeper, keeps := f.actions.session.(RejectionKeeper)
	if !keeps || f.actions.ended {
		return ofThisReview
	}
	kept, err := keeper.Rejections(context.WithoutCancel(f.app.ctx))
	if err != nil {
		return ofThisReview + "\nChanges that were rejected before this review may be missing: " + text.Escape(err.Error()) + "\n"
	}
	return text.EscapeLines(strings.Join(append([]string{""}, kept...), "\n"))
}

// textOnQuit returns the feedback if it has an undelivered note or the user asked to see it, and otherwise "".
func (f *feedback) textOnQuit() string {
	if !f.requested && len(f.notebook.undelivered()) == 0 {
		return ""
	}
	return f.text(f.describeRejections())
}

func (f *feedback) show() {
	var rejections string
	f.app.start("Reading", func(context.Context, Progress) error {
		rejections = f.describeRejections()
		return nil
	}, func(error) { f.openPage(f.text(rejections)) })
}

func (f *feedback) openPage(content string) {
	a := f.app
	if content == "" {
		a.say(warn, "There is no feedback: it is made of notes (C) and discarded changes.")
		return
	}
	f.requested = true
	a.say(dim, "This is printed when you quit.")
	a.push(newTextPage(a, "Feedback", content, bind("y", "", func() {
		a.cmds = append(a.cmds, tea.SetClipboard(content))
		a.say(good, "Sent to the terminal's clipboard.")
	}).inKeyBar("copy")))
}

func (f *feedback) showCommand() command {
	return bind("p", "feedback for the agent", f.show)
}
