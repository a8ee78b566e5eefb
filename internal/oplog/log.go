// Package oplog carries out commits, discards and undos, each as one entry in a workspace's log. An entry
// happens all or nothing: taking the workspace's lock first finishes or rolls back one that was interrupted.
// The package also removes entries and ended sessions once they expire.
//
// docs/storage.md has the order of writes.
package oplog

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/commit"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/relocate"
	"github.com/wouldbe-cli/wouldbe/internal/state"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// Kind is what a log entry did. Its values are stored.
type Kind string

// The kinds of entry.
const (
	KindCommit  Kind = "commit"
	KindDiscard Kind = "discard"
	KindUndo    Kind = "undo"
)

// An Entry is the stored description of a commit, discard or undo. The details are in its entryBody.
type Entry struct {
	Kind    Kind
	Time    time.Time
	Command []string
	Changes int
	Undoes  int
	// Session is the session's ID. Name and Runs are as they were when the entry was made.
	Session, Name string
	Runs          int
	// Ends means that the session ended with this entry.
	Ends bool
}

var entryFormat = store.Format[Entry]{Name: "entry", Version: 1}

func entryFiles(w *state.Workspace, id int) state.LogEntryDir {
	return w.Dir.LogEntry(strconv.Itoa(id))
}

func entryDir(w *state.Workspace, id int) tree.Path { return entryFiles(w, id).Path }

// entryIDs lists the directories of the log, oldest first.
func entryIDs(w *state.Workspace) ([]int, error) {
	names, err := tree.Live().List(w.Dir.LogDir())
	var ids []int
	for _, name := range names {
		if id, err := strconv.Atoi(name); err == nil {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids, err
}

// nextID returns the ID for a new entry. It is also above those of expired entries, so that an ID which a script
// remembers never comes to mean another entry.
func nextID(w *state.Workspace) (int, error) {
	ids, err := entryIDs(w)
	if err != nil {
		return 0, err
	}
	return slices.Max(append(ids, disk.ReadNumber(w.Dir.CollectedMark()))) + 1, nil
}

func markUndone(w *state.Workspace, id, by int) error {
	if err := disk.WriteNumber(entryFiles(w, id).UndoneMark(), by); !tree.Missing(err) {
		return err
	}
	return nil
}

func undoneBy(w *state.Workspace, id int) int { return disk.ReadNumber(entryFiles(w, id).UndoneMark()) }

// hasLanded reports whether the entry has its receipt. An entry without one is unfinished, or was rolled back.
func hasLanded(w *state.Workspace, id int) bool { return disk.Exists(entryFiles(w, id).ReceiptFile()) }

func readEntry(w *state.Workspace, id int) (Entry, error) {
	path := string(entryDir(w, id).Join("entry"))
	e, err := entryFormat.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = store.Damaged(path, "is missing")
	}
	return e, err
}

// An Item is an entry with its place in the log.
type Item struct {
	Entry
	ID int
	// UndoneBy is the ID of the entry that reversed this one, or 0.
	UndoneBy int
}

// List returns the entries that have landed, newest first. It passes over damaged ones, with a notice.
func List(w *state.Workspace) ([]Item, error) {
	ids, err := entryIDs(w)
	if err != nil {
		return nil, err
	}
	var items []Item
	for _, id := range slices.Backward(ids) {
		if !hasLanded(w, id) {
			continue
		}
		e, err := readEntry(w, id)
		if errors.Is(err, store.ErrDamaged) {
			w.Notify("%v", err)
			continue
		} else if err != nil {
			return nil, fmt.Errorf("entry %d: %w", id, err)
		}
		items = append(items, Item{e, id, undoneBy(w, id)})
	}
	return items, nil
}

// Relocate writes, beside each of the log's files, its version for a workspace that has moved.
func Relocate(w *state.Workspace, m *relocate.Move) error {
	ids, err := entryIDs(w)
	if err != nil {
		return err
	}
	for _, id := range ids {
		_, err := relocate.File(m, bodyFormat, entryDir(w, id).Join("record"), nil)
		if err := errors.Join(err, commit.Relocate(m, entryDir(w, id))); err != nil {
			return err
		}
	}
	return nil
}
