package tui

import (
	"bytes"
	"context"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// Feedback is for a prompt, so it quotes only so much. It says what it leaves out.
const (
	maxQuotedFiles = 20
	maxQuotedLines = 60
	maxQuotedWidth = 400
)

// A journal holds what there is to tell the agent.
type journal struct {
	notes []note
	// rejections has an entry for each commit and discard that can be undone. A commit's is empty.
	rejections    []string
	wantsFeedback bool
}

// A note is a remark on a file or, if it has a place, on the hunk there.
type note struct {
	path, fingerprint string
	place             int32
	// hunk is a quotation, which stays true when the file changes.
	hunk, text string
}

func (n note) isOn(doc *document, h diff.Hunk) bool {
	start := placeOf(h)
	return n.fingerprint == doc.change.Fingerprint && n.place >= start && n.place < start+int32(h.OldLines+h.NewLines)
}

func (j *journal) hasNote(path string) bool {
	return slices.ContainsFunc(j.notes, func(n note) bool { return n.path == path })
}

func (j *journal) notesOn(path string) []note {
	return slices.DeleteFunc(slices.Clone(j.notes), func(n note) bool { return n.path != path })
}

// editNote adds or changes the note under the cursor. An empty one is removed.
func (r *review) editNote() {
	c, p := &r.list.Changes[r.files.change()], &r.pane
	fresh, label := note{path: c.Path, fingerprint: c.Fingerprint}, "Note on this file"
	here := func(n note) bool { return n.path == c.Path && (n.place == 0 || n.fingerprint != c.Fingerprint) }
	if r.inDiff && p.hunk() >= 0 && p.doc.merged == nil && !p.outdated() {
		h := p.layout.hunks[p.hunk()]
		fresh.place, fresh.hunk, label = h.place, quote([]diff.Hunk{h.Hunk}), "Note on this hunk"
		here = func(n note) bool { return n.path == c.Path && n.isOn(p.doc, h.Hunk) }
	}
	index := slices.IndexFunc(r.notes, here)
	if index >= 0 {
		fresh = r.notes[index]
	}
	r.app.ask(label, fresh.text, func(s string) {
		if index >= 0 {
			r.notes = slices.Delete(r.notes, index, index+1)
		}
		if fresh.text = strings.TrimSpace(s); fresh.text != "" {
			r.notes = append(r.notes, fresh)
			r.app.say(dim, "Notes are printed when you quit. p shows them now.")
		}
		p.want.revision++
	})
}

// quote writes hunks as a patch has them, safe for a terminal.
func quote(hunks []diff.Hunk) string {
	var b strings.Builder
	lines := 0
	for _, h := range hunks {
		if lines < maxQuotedLines {
			b.WriteString(h.Header() + "\n")
		}
		for line := range h.Lines() {
			if lines++; lines > maxQuotedLines {
				continue
			}
			body := bytes.TrimRight(line.Text, "\r\n")
			n := fit(body, maxQuotedWidth)
			if b.WriteString(string(rune(line.Kind)) + text.EscapeLines(string(body[:n]))); n < len(body) {
				b.WriteString("…")
			}
			b.WriteByte('\n')
		}
	}
	if lines > maxQuotedLines {
		b.WriteString("… and " + text.Count(lines-maxQuotedLines, "more line") + "\n")
	}
	return b.String()
}

// describeRejected quotes what is about to be discarded. Noise is of no interest to the agent.
func describeRejected(ctx context.Context, reader Reader, choices []choice) string {
	var b strings.Builder
	files := 0
	for _, c := range choices {
		if c.change.Fold != "" || c.change.Section == SectionScratch {
			continue
		}
		if files++; files > maxQuotedFiles {
			continue
		}
		what := map[Status]string{Added: "the new file ", Deleted: "the deletion of ", Renamed: "the rename to "}[c.change.Status]
		if c.lines != nil {
			what = "these lines of "
		} else if what == "" {
			what = "the change to "
		}
		b.WriteString("\nI rejected " + what + text.Escape(c.change.Path) + "\n")
		if c.lines == nil && c.change.Status != Modified {
			continue
		}
		// Without its content the rejection is still worth naming, and the discard still worth trying.
		if doc, err := loadDocument(ctx, reader, *c.change); err == nil && doc.file != nil {
			if c.lines != nil {
				doc.file = diff.Compare(doc.content.Before, doc.file.Apply(*c.lines))
			}
			b.WriteString(quote(doc.file.Hunks(2)))
		}
	}
	if files > maxQuotedFiles {
		b.WriteString("\nI rejected " + text.Count(files-maxQuotedFiles, "more change") + ".\n")
	}
	return b.String()
}

func (r *review) feedback() string {
	var b strings.Builder
	for _, n := range r.notes {
		b.WriteString("\nOn " + text.Escape(n.path) + ": " + text.Escape(n.text) + "\n" + text.EscapeLines(n.hunk))
	}
	if b.WriteString(strings.Join(r.rejections, "")); b.Len() == 0 {
		return ""
	}
	return "Feedback on the changes in session " + text.Escape(r.name) + ":\n" + b.String()
}

func (r *review) showFeedback() {
	a, feedback := r.app, r.feedback()
	r.wantsFeedback = true
	a.say(dim, "This is printed when you quit.")
	a.push(newTextPage(a, "Feedback", feedback, bind("y", "", func() {
		a.cmds = append(a.cmds, tea.SetClipboard(feedback))
		a.say(good, "Sent to the terminal's clipboard.")
	}).hint("copy")))
}

func (r *review) feedbackCommand() command {
	none := len(r.notes) == 0 && !slices.ContainsFunc(r.rejections, func(s string) bool { return s != "" })
	return bind("p", "feedback for the agent", r.showFeedback).unless(none, "There is no feedback: it is made of notes (C) and discarded changes.")
}
