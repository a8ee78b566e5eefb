package session

import (
	"context"
	"errors"
	"math"

	"github.com/wouldbe-cli/wouldbe/internal/feedback"
	"github.com/wouldbe-cli/wouldbe/internal/head"
)

// Feedback is what a session's agent is to be told: the user's notes, the changes that were discarded, and the
// rewinds and refreshes that changed its files. Each item is delivered once, by the agent's hooks or by Take.
type Feedback struct{ session *Session }

// FeedbackOf returns a session's feedback.
func FeedbackOf(s *Session) Feedback { return Feedback{s} }

// FeedbackKind is what a FeedbackItem is about.
type FeedbackKind string

// The kinds of feedback.
const (
	FeedbackNote      FeedbackKind = "note"
	FeedbackRejection FeedbackKind = "rejection"
	// FeedbackNotice tells of a rewind, a refresh, or a discard that was undone.
	FeedbackNotice FeedbackKind = "notice"
)

// A FeedbackItem is one thing to tell the agent.
type FeedbackItem struct {
	Kind FeedbackKind
	// Path, Line and Outdated are a Note's. Text and Quote are too, and for other kinds are wouldbe's words.
	Path        string
	Line        int
	Text, Quote string
	Outdated    bool
}

// String returns the item as a Message's Text has it.
func (i FeedbackItem) String() string {
	return feedback.Item{Path: i.Path, Line: i.Line, Text: i.Text, Quote: i.Quote, Outdated: i.Outdated}.String()
}

// A Note is a remark of the user's to the agent.
type Note struct {
	ID string
	// Path is as in a Change, or "" for a remark on no one file.
	Path string
	// The note is on Lines lines, from Line on. They count from 1 in the session's file, and follow it as it is
	// edited. Line is 0 for a note on the whole file.
	Line, Lines int
	// Seen is only for AddNote. Unless it is nil, it is the text that Line counts in.
	Seen []byte
	// Quote shows the lines as they were. AddNote quotes the first of them if it is empty.
	Text, Quote string
	// Outdated means that the note's lines have changed since it was written. It is delivered all the same, and
	// says so.
	Delivered, Outdated bool
}

// A Message is some feedback, item by item and as one text. The text is safe for a terminal, and is empty if there
// are no items.
type Message struct {
	Items []FeedbackItem
	Text  string
}

func (f Feedback) messageOf(items []feedback.Item) Message {
	m := Message{Text: feedback.Text(f.session.Name(), items)}
	for _, i := range items {
		m.Items = append(m.Items, FeedbackItem{FeedbackKind(i.Kind), i.Path, i.Line, i.Text, i.Quote, i.Outdated})
	}
	return m
}

func (f Feedback) withLock(ctx context.Context, work func(*head.Head) error) error {
	h, err := f.session.lock(ctx)
	if err != nil {
		return err
	}
	defer h.Unlock()
	return work(h)
}

// Pending returns what has not been delivered.
func (f Feedback) Pending(ctx context.Context) (m Message, err error) {
	err = f.withLock(ctx, func(h *head.Head) error {
		items, err := feedback.Pending(h)
		m = f.messageOf(items)
		return err
	})
	return m, err
}

// Take gives what is pending to deliver, and marks it delivered. If deliver fails, all of it is pending again.
func (f Feedback) Take(ctx context.Context, deliver func(Message) error) error {
	return f.take(ctx, math.MaxInt, deliver)
}

// take is Take for as many items as fit in room bytes. It does not hold the lock during deliver, which may block.
func (f Feedback) take(ctx context.Context, room int, deliver func(Message) error) error {
	var items []feedback.Item
	if feedback.MayBePending(f.session.handle) {
		err := f.withLock(ctx, func(h *head.Head) (err error) {
			items, err = feedback.Take(h, room)
			return err
		})
		if err != nil {
			return err
		}
	}
	err := deliver(f.messageOf(items))
	if err == nil || len(items) == 0 {
		return err
	}
	return errors.Join(err, f.withLock(context.WithoutCancel(ctx), func(h *head.Head) error { return feedback.PutBack(h, items) }))
}

// Notes returns the session's notes, delivered or not, oldest first.
func (f Feedback) Notes(ctx context.Context) (notes []Note, err error) {
	err = f.withLock(ctx, func(h *head.Head) error {
		stored, err := feedback.Notes(h)
		for _, n := range stored {
			notes = append(notes, Note(n))
		}
		return err
	})
	return notes, err
}

// AddNote stores a new note, and returns its ID. The note's Path may also be absolute.
func (f Feedback) AddNote(ctx context.Context, n Note) (id string, err error) {
	err = f.withLock(ctx, func(h *head.Head) error {
		id, err = feedback.AddNote(h, feedback.Note(n))
		return err
	})
	return id, err
}

// RewordNote gives a note another text, which is then to be delivered. An empty text removes the note.
func (f Feedback) RewordNote(ctx context.Context, id, text string) error {
	return f.withLock(ctx, func(h *head.Head) error { return feedback.RewordNote(h, id, text) })
}
