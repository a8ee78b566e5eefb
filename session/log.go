package session

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/tree"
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

// entry is the head of a log entry, as stored.
type entry struct {
	Kind    Kind
	Time    time.Time
	Command []string
	Changes int
	Undoes  int
	// Session is the session's directory, and Name and Runs are as they were then.
	Session, Name string
	Runs          int
	// Ends means that the session ended with it.
	Ends bool
}

var entryFormat = store.Format[entry]{Name: "entry", Version: 1}

func (w *Workspace) entryDir(id int) tree.Path { return w.dir.Join("log/" + strconv.Itoa(id)) }

// entryIDs lists the directories of the log, oldest first.
func (w *Workspace) entryIDs() ([]int, error) {
	names, err := tree.Live().List(w.dir.Join("log"))
	var ids []int
	for _, name := range names {
		if id, err := strconv.Atoi(name); err == nil {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids, err
}

// nextID numbers the next entry. Collecting an entry leaves a mark of the highest ID, so
// that one which a script remembers never comes to mean another.
func (w *Workspace) nextID() (int, error) {
	ids, err := w.entryIDs()
	if err != nil {
		return 0, err
	}
	return slices.Max(append(ids, readNumber(w.dir.Join("collected")))) + 1, nil
}

// readNumber returns the number that a symlink holds, or 0.
func readNumber(link tree.Path) int {
	target, _ := os.Readlink(string(link))
	return readInt(target)
}

// readInt returns 0 for what is not a number.
func readInt(s string) int {
	n, _ := strconv.Atoi(s)
	return n
}

func writeNumber(link tree.Path, n int) error {
	target := tree.Node{Entry: tree.Entry{Kind: tree.Symlink, Target: strconv.Itoa(n), UID: uint32(os.Geteuid()), GID: uint32(os.Getegid())}}
	if err := tree.Live().Put(link, target); err != nil {
		return err
	}
	return store.Sync(string(link.Dir()))
}

func (w *Workspace) markUndone(id, by int) error {
	if err := writeNumber(w.entryDir(id).Join("undone"), by); !tree.Missing(err) {
		return err
	}
	return nil
}

func (w *Workspace) undoneBy(id int) int { return readNumber(w.entryDir(id).Join("undone")) }

// landed reports whether the entry is done. One that is not is pending, or was rolled back.
func (w *Workspace) landed(id int) bool { return exists(w.entryDir(id).Join("receipt")) }

func (w *Workspace) readEntry(id int) (entry, error) {
	path := string(w.entryDir(id).Join("entry"))
	e, err := entryFormat.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = store.Damaged(path, "is missing")
	}
	return e, err
}

// Log returns the entries that are still kept, newest first. It tells Notify of any that is damaged.
func (w *Workspace) Log() ([]Entry, error) {
	ids, err := w.entryIDs()
	if err != nil {
		return nil, err
	}
	var log []Entry
	for _, id := range slices.Backward(ids) {
		if !w.landed(id) {
			continue
		}
		e, err := w.readEntry(id)
		if errors.Is(err, ErrDamaged) {
			w.notify("%v", err)
			continue
		} else if err != nil {
			return nil, fmt.Errorf("entry %d: %w", id, err)
		}
		log = append(log, w.public(id, e))
	}
	return log, nil
}

func (w *Workspace) public(id int, e entry) Entry {
	return Entry{id, e.Kind, e.Time, e.Name, e.Command, e.Changes, e.Undoes, w.undoneBy(id)}
}
