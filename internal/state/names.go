package state

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// CheckName refuses a name that could not be a file's and a git branch's too. what is the thing being named.
func CheckName(what, name string) error {
	if !isValidName(name) {
		return hint.New(fmt.Sprintf("%q cannot name a %s", name, what),
			"use up to 100 letters, digits, dots, dashes and underscores, starting with a letter or digit")
	}
	return nil
}

func isValidName(name string) bool {
	forbidden := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-+", r)
	}
	if name == "" || len(name) > 100 || strings.ContainsFunc(name, forbidden) {
		return false
	}
	gitRefusesIt := strings.Contains(name, "..") || strings.HasSuffix(name, ".") || strings.HasSuffix(name, ".lock")
	return !gitRefusesIt && !strings.ContainsAny(name[:1], ".-")
}

// FreeAbandonedName removes a name that leads to an ended session, and reports whether it did. A process that dies
// while it makes or ends a session leaves such a name. After any error the name stays, and whoever uses it gets
// the error.
func (w *Workspace) FreeAbandonedName(name string) bool {
	id, err := os.Readlink(string(w.Dir.NameLink(name)))
	dir := w.Dir.Session(id)
	if err != nil || !disk.Exists(dir.EndedMark()) {
		return false
	}
	lock, _ := store.TryLock(string(dir.LockFile()))
	defer lock.Close()
	stillAbandoned := lock != nil && disk.Exists(dir.EndedMark()) && w.IsNameOf(name, dir)
	return stillAbandoned && disk.RemoveIfThere(w.Dir.NameLink(name)) == nil
}

// IsNameOf reports whether a name leads to a session.
func (w *Workspace) IsNameOf(name string, dir SessionDir) bool {
	id, _ := os.Readlink(string(w.Dir.NameLink(name)))
	return id == dir.ID()
}

// Names returns the names of the workspace's sessions, sorted.
func (w *Workspace) Names() ([]string, error) {
	names, err := tree.Live().List(w.Dir.NamesDir())
	return slices.DeleteFunc(names, w.FreeAbandonedName), err
}

// NotFoundHint returns the hint for a session that is not found. The hint names a directory above the workspace
// that has sessions. If there is none, NotFoundHint returns fallback.
func (w *Workspace) NotFoundHint(fallback string) string {
	for dir := w.Root; dir != "/"; {
		dir = dir.Dir()
		above, _ := w.StateDir.Find(dir, IdentityOf(dir))
		if names, _ := tree.Live().List(above.NamesDir()); len(names) > 0 {
			return fmt.Sprintf("a directory above has sessions; use them with -w %s", dir)
		}
	}
	return fallback
}
