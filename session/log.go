package session

import (
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/oplog"
)

// Kind is what a log entry did.
type Kind string

// The kinds of entry.
const (
	KindCommit  Kind = "commit"
	KindDiscard Kind = "discard"
	KindUndo    Kind = "undo"
)

// An Entry is one commit, discard or undo in a workspace's log.
type Entry struct {
	ID      int
	Kind    Kind
	Time    time.Time
	Session string
	Command []string
	// Changes is how many changes it took, or -1 for a session that was discarded unread.
	Changes int
	// Undoes is the entry that this one reversed, and UndoneBy the one that reversed this. What
	// reverses the undo of a commit is a commit.
	Undoes, UndoneBy int
}

// Log returns the entries that are still kept, newest first. It tells Notify of any that is damaged.
func (w *Workspace) Log() ([]Entry, error) {
	items, err := oplog.List(w.state)
	var log []Entry
	for _, item := range items {
		log = append(log, publicEntry(item))
	}
	return log, err
}

func publicEntry(e oplog.Item) Entry {
	return Entry{e.ID, Kind(e.Kind), e.Time, e.Name, e.Command, e.Changes, e.Undoes, e.UndoneBy}
}
