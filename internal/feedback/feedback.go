// Package feedback keeps what a session's agent has yet to be told: the user's notes, the changes that the user
// has rejected, and what else has changed the agent's files. Each item is delivered once.
//
// Everything is worded as the user speaking to the agent.
package feedback

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// Kind is what an Item is about. Its values are stored.
type Kind string

// The kinds of item.
const (
	KindNote      Kind = "note"
	KindRejection Kind = "rejection"
	KindNotice    Kind = "notice"
)

// An Item is one thing to tell. Its field names are stored, and package session describes them.
type Item struct {
	Kind        Kind
	Path        string
	Line        int
	Text, Quote string
	Outdated    bool
}

// String writes the item as a paragraph, safe for a terminal.
func (i Item) String() string {
	place := text.Escape(i.Path)
	if i.Line > 0 {
		place += fmt.Sprintf(":%d", i.Line)
	}
	if i.Outdated {
		place += " (outdated: this has changed since I wrote the note)"
	}
	if place != "" {
		place = "On " + place + ": "
	}
	return place + text.EscapeLines(i.Text) + "\n" + text.EscapeLines(i.Quote)
}

// Text writes a session's items as one message, or "" if there are none.
func Text(session string, items []Item) string {
	if len(items) == 0 {
		return ""
	}
	var b strings.Builder
	b.WriteString("Feedback from the user on the changes in session " + text.Escape(session) + ":\n")
	for _, item := range items {
		b.WriteString("\n" + item.String())
	}
	return b.String()
}

// A ledger is the content of a session's feedback file. Its field names are stored.
type ledger struct {
	// Notes has the delivered ones too, since the review shows them.
	Notes []storedNote
	// Queued are the undelivered items whose words are settled.
	Queued []Item
	// Told has the paths of each discard that the agent has been told of, as one phrase, by the discard's ID.
	Told map[string]string
	// Rejections is the stamp that the session's file of rejections had when the agent knew all of it.
	Rejections tree.Stamp
}

var ledgerFormat = store.Format[ledger]{Name: "feedback", Version: 1}

func read(h *head.Handle) (ledger, error) {
	l, err := ledgerFormat.Read(string(h.Dir.FeedbackFile()))
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	if l.Told == nil {
		l.Told = map[string]string{}
	}
	return l, err
}

func (l *ledger) write(h *head.Head) error {
	return ledgerFormat.WriteDurably(string(h.Dir.FeedbackFile()), *l)
}

// MayBePending reports whether there may be anything to deliver. It is cheap, and needs no lock.
func MayBePending(h *head.Handle) bool {
	l, err := read(h)
	hasNote := slices.ContainsFunc(l.Notes, func(n storedNote) bool { return !n.Delivered })
	hasItems := hasNote || len(l.Queued) > 0
	return err != nil || hasItems || l.Rejections != rejectionsStamp(h)
}

// A parcel is an undelivered item, and the change to the ledger that makes it delivered.
type parcel struct {
	Item
	markDelivered func()
}

// parcels returns what happened to the files, and then the notes, so that the agent reads its instructions last.
func (l *ledger) parcels(h *head.Head) ([]parcel, error) {
	var all []parcel
	for _, item := range l.Queued {
		all = append(all, parcel{item, func() { l.Queued = l.Queued[1:] }})
	}
	rejections, err := l.rejectionParcels(h)
	all = append(all, rejections...)
	for i := range l.Notes {
		if stored := &l.Notes[i]; !stored.Delivered {
			n := stored.locate(h)
			all = append(all, parcel{Item{KindNote, n.Path, n.Line, n.Text, n.Quote, n.Outdated}, func() { stored.Delivered = true }})
		}
	}
	return all, err
}

// Pending returns the items that have not been delivered.
func Pending(h *head.Head) ([]Item, error) {
	l, err := read(h.Handle)
	if err != nil {
		return nil, err
	}
	parcels, err := l.parcels(h)
	items := make([]Item, len(parcels))
	for i, p := range parcels {
		items[i] = p.Item
	}
	return items, err
}

// Take returns the first pending items, and marks them delivered. It takes as many as fit in room bytes, and always
// one. The rest stay pending.
func Take(h *head.Head, room int) (items []Item, err error) {
	l, err := read(h.Handle)
	if err != nil {
		return nil, err
	}
	parcels, err := l.parcels(h)
	if err != nil {
		return nil, err
	}
	for _, p := range parcels {
		if room -= len(p.String()); room < 0 && len(items) > 0 {
			return items, l.write(h)
		}
		items = append(items, p.Item)
		p.markDelivered()
	}
	stamp := rejectionsStamp(h.Handle)
	if len(items) == 0 && stamp == l.Rejections {
		return nil, nil
	}
	l.Rejections = stamp
	return items, l.write(h)
}

// PutBack makes items pending again, after Take returned them and they did not reach the agent.
func PutBack(h *head.Head, items []Item) error {
	l, err := read(h.Handle)
	if err != nil {
		return err
	}
	l.Queued = slices.Concat(items, l.Queued)
	return l.write(h)
}
