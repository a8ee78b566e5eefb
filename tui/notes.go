package tui

import (
	"context"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/excerpt"
)

// A NoteKeeper is a Session that passes notes on to its agent. It is given each note as soon as that is written.
// The notes of any other Session are kept only in its saved state.
type NoteKeeper interface {
	// Notes is called after each listing, and also returns the notes that were written elsewhere.
	Notes(ctx context.Context) ([]Note, error)
	// AddNote returns the new note's ID.
	AddNote(ctx context.Context, n Note) (id string, err error)
	// RewordNote removes the note if text is empty.
	RewordNote(ctx context.Context, id, text string) error
}

// A Note is a remark to the agent, as a NoteKeeper has it.
type Note struct {
	ID, Path string
	// The note is on Lines lines from Line on, which counts from 1, or else is 0 for the whole file.
	Line, Lines int
	// Seen is only given to AddNote. It is the text that Line counts in.
	Seen        []byte
	Text, Quote string
	// Outdated means that the note's lines have changed since it was written.
	Delivered, Outdated bool
}

// A note is the user's remark on a file or on one of its hunks.
type note struct {
	// Note has no ID until a NoteKeeper has been given it.
	Note
	// fingerprint is that of the change on which the note was written, and place locates the hunk in that
	// (see layoutLine.place). It is 0 for a note on the whole file, and for one that was written elsewhere.
	fingerprint string
	place       int32
}

// isOn reports whether the note belongs beside a hunk.
func (n note) isOn(doc *document, h diff.Hunk) bool {
	if n.fingerprint == doc.change.Fingerprint {
		start := placeOf(h)
		return n.place >= start && n.place < start+int32(h.OldLines+h.NewLines)
	}
	holdsLine := n.Line >= h.NewStart && n.Line < h.NewStart+h.NewLines
	return holdsLine && !n.Outdated
}

// isOnAnyHunk reports whether the note is shown beside a hunk. Any other is shown above them all.
func (n note) isOnAnyHunk(doc *document, hunks []diff.Hunk) bool {
	return slices.ContainsFunc(hunks, func(h diff.Hunk) bool { return n.isOn(doc, h) })
}

func (n note) phrase() phrase {
	switch {
	case n.Delivered && n.Outdated:
		return phrase{dim, "✎ " + n.Text + " (delivered, outdated)"}
	case n.Outdated:
		return phrase{noted, "✎ " + n.Text + " (outdated)"}
	case n.Delivered:
		return phrase{noted, "✎ " + n.Text + " (delivered)"}
	}
	return phrase{noted, "✎ " + n.Text}
}

// A notebook has the notes of a review, and keeps them in step with the session's.
type notebook struct {
	app *app
	// keeper is nil if the session is no NoteKeeper.
	keeper NoteKeeper
	notes  []note
	// edits counts the user's edits. What was read from the keeper before the last one is ignored.
	edits int
	// onChanged is called when the notes must be drawn again.
	onChanged func()
}

func (b *notebook) hasNote(path string) bool {
	return slices.ContainsFunc(b.notes, func(n note) bool { return n.Path == path })
}

func (b *notebook) notesOn(path string) []note {
	return slices.DeleteFunc(slices.Clone(b.notes), func(n note) bool { return n.Path != path })
}

func (b *notebook) undelivered() []note {
	return slices.DeleteFunc(slices.Clone(b.notes), func(n note) bool { return n.Delivered })
}

// edit adds or changes the note on c or, if the pane has the focus, on the hunk under its cursor. A note that the
// user leaves empty is removed. An outdated note that the agent has had is history, so a new one goes beside it.
func (b *notebook) edit(c *Change, p *pane) {
	edited, label := note{Note: Note{Path: c.Path}, fingerprint: c.Fingerprint}, "Note on this file"
	isHere := func(n note) bool {
		lostItsHunk := n.fingerprint != c.Fingerprint && (n.Line == 0 || n.Outdated)
		return lostItsHunk || n.place == 0 && n.Line == 0
	}
	inHunk := p.focused && p.hunk() >= 0 && p.doc.merged == nil
	if inHunk && !p.outdated() {
		h := p.layout.hunks[p.hunk()]
		edited.place, edited.Quote, label = h.place, excerpt.Hunks([]diff.Hunk{h.Hunk}), "Note on this hunk"
		edited.Seen = p.doc.content.After
		edited.Line, edited.Lines = changedLines(h.Hunk)
		isHere = func(n note) bool { return n.isOn(p.doc, h.Hunk) }
	}
	var before *note
	for _, n := range b.notesOn(c.Path) {
		if isHistory := n.Delivered && n.Outdated; isHere(n) && !isHistory {
			before, edited = &n, n
		}
	}
	b.app.openInput(label, edited.Text, func(s string) {
		if s = strings.TrimSpace(s); s != edited.Text {
			edited.Text, edited.Delivered = s, false
			b.save(before, edited)
		}
	})
}

// changedLines returns the lines of a hunk's new side from its first addition to its last. If it adds nothing, they
// are all the lines that it shows around its deletions.
func changedLines(h diff.Hunk) (first, count int) {
	number := h.NewStart
	for line := range h.Lines() {
		if line.Kind == diff.Added {
			if first == 0 {
				first = number
			}
			count = number - first + 1
		}
		if line.Kind != diff.Deleted {
			number++
		}
	}
	if first == 0 {
		return h.NewStart, h.NewLines
	}
	return first, count
}

// save puts a note in the place of before, which may be nil. A note that the keeper refuses is still printed on
// quitting, so the user's words are not lost.
func (b *notebook) save(before *note, n note) {
	put := func() {
		b.edits++
		b.notes = slices.DeleteFunc(b.notes, func(old note) bool { return before != nil && old.isSame(*before) })
		if n.Seen = nil; n.Text != "" {
			b.notes = append(b.notes, n)
			b.app.say(dim, "The note is kept for the agent. p shows all the feedback.")
		}
		b.onChanged()
	}
	if b.keeper == nil || n.ID == "" && n.Text == "" {
		put()
		return
	}
	b.edits++
	b.app.start("Saving the note", func(ctx context.Context, _ Progress) (err error) {
		if n.ID != "" {
			return b.keeper.RewordNote(ctx, n.ID, n.Text)
		}
		n.ID, err = b.keeper.AddNote(ctx, n.Note)
		return err
	}, func(err error) {
		if err == nil {
			put()
			return
		}
		n.ID = ""
		put()
		b.app.fail(err)
	})
}

func (n note) isSame(other note) bool {
	if n.ID != "" {
		return n.ID == other.ID
	}
	samePlace := n.Path == other.Path && n.fingerprint == other.fingerprint && n.place == other.place
	return samePlace && n.Text == other.Text
}

// sync reads the keeper's notes in the background. If that fails the notes stay as they are, since the listing
// reports what is wrong with the session.
func (b *notebook) sync() {
	if b.keeper == nil {
		return
	}
	edits := b.edits
	b.app.spawn(func() callback {
		kept, err := b.keeper.Notes(b.app.ctx)
		return func() {
			if err == nil && edits == b.edits && b.app.job == nil {
				b.adopt(kept)
			}
		}
	})
}

// adopt replaces the notes that have an ID by the keeper's.
func (b *notebook) adopt(kept []Note) {
	next := slices.DeleteFunc(slices.Clone(b.notes), func(n note) bool { return n.ID != "" })
	for _, k := range kept {
		n := note{Note: k}
		if i := slices.IndexFunc(b.notes, n.isSame); i >= 0 {
			n.fingerprint, n.place = b.notes[i].fingerprint, b.notes[i].place
		}
		next = append(next, n)
	}
	looksAlike := func(a, b note) bool { return a.ID == b.ID && a.Line == b.Line && a.phrase() == b.phrase() }
	changed := !slices.EqualFunc(b.notes, next, looksAlike)
	if b.notes = next; changed {
		b.onChanged()
	}
}
