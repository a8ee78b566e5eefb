package tui

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// feedback collects what the user has to tell the agent: notes, and the changes that were discarded.
type feedback struct {
	app         *app
	sessionName string
	notes       []note
	// rejections has an entry for each commit and discard that can be undone. A commit's entry is
	// empty, and a discard's entry quotes what was discarded.
	rejections []string
	// requested is set once the user has opened the page of feedback.
	requested bool
}

// A note is the user's remark on a file or on one of its hunks.
type note struct {
	path, fingerprint string
	// place locates the hunk (see layoutLine.place). It is 0 for a note on the whole file.
	place int32
	// hunk quotes the hunk, so that the note still makes sense after the file has changed.
	hunk string
	text string
}

func (n note) isOn(doc *document, h diff.Hunk) bool {
	start := placeOf(h)
	return n.fingerprint == doc.change.Fingerprint && n.place >= start && n.place < start+int32(h.OldLines+h.NewLines)
}

func (f *feedback) hasNote(path string) bool {
	return slices.ContainsFunc(f.notes, func(n note) bool { return n.path == path })
}

func (f *feedback) notesOn(path string) []note {
	return slices.DeleteFunc(slices.Clone(f.notes), func(n note) bool { return n.path != path })
}

func (f *feedback) addDecision(rejection string) { f.rejections = append(f.rejections, rejection) }
func (f *feedback) removeLastDecision()          { f.rejections = f.rejections[:len(f.rejections)-1] }

// editNote adds or changes the note on c or, if the pane has the focus, on the hunk under its
// cursor. A note that the user leaves empty is removed.
func (f *feedback) editNote(c *Change, p *pane) {
	edited, label := note{path: c.Path, fingerprint: c.Fingerprint}, "Note on this file"
	isHere := func(n note) bool { return n.path == c.Path && (n.place == 0 || n.fingerprint != c.Fingerprint) }
	inHunk := p.focused && p.hunk() >= 0 && p.doc.merged == nil
	if inHunk && !p.outdated() {
		h := p.layout.hunks[p.hunk()]
		edited.place, edited.hunk, label = h.place, quote([]diff.Hunk{h.Hunk}), "Note on this hunk"
		isHere = func(n note) bool { return n.path == c.Path && n.isOn(p.doc, h.Hunk) }
	}
	index := slices.IndexFunc(f.notes, isHere)
	if index >= 0 {
		edited = f.notes[index]
	}
	f.app.openInput(label, edited.text, func(s string) {
		if index >= 0 {
			f.notes = slices.Delete(f.notes, index, index+1)
		}
		if edited.text = strings.TrimSpace(s); edited.text != "" {
			f.notes = append(f.notes, edited)
			f.app.say(dim, "Notes are printed when you quit. p shows them now.")
		}
		p.invalidate()
	})
}

// text returns the feedback, safe for a terminal, or "" if there is none.
func (f *feedback) text() string {
	var b strings.Builder
	for _, n := range f.notes {
		b.WriteString("\nOn " + text.Escape(n.path) + ": " + text.Escape(n.text) + "\n" + text.EscapeLines(n.hunk))
	}
	b.WriteString(strings.Join(f.rejections, ""))
	if b.Len() == 0 {
		return ""
	}
	return "Feedback on the changes in session " + text.Escape(f.sessionName) + ":\n" + b.String()
}

// textOnQuit returns the feedback if the user wrote a note or asked to see it, and otherwise "".
func (f *feedback) textOnQuit() string {
	if !f.requested && len(f.notes) == 0 {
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
	none := len(f.notes) == 0 && !slices.ContainsFunc(f.rejections, func(s string) bool { return s != "" })
	return bind("p", "feedback for the agent", f.show).blockedIf(none, "There is no feedback: it is made of notes (C) and discarded changes.")
}
