package head

import (
	"fmt"
	"os"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/blob"
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A large file that is discarded from a stopped session is set aside: its inode gets a name among
// the blobs, and an undo gives it its place in the head again. Neither takes any room.

// setAsideName is the format of such a blob's name, from the ID of its log entry and a random part.
const setAsideName = "entry-%d-%s"

// SetAsideFor returns the ID of the entry that a blob was set aside for, or 0.
func SetAsideFor(file string) (id int) {
	_, _ = fmt.Sscanf(file, setAsideName, &id, new(string))
	return id
}

// ownFileOf returns where on disk the head's own version of p is or would be, or "" if that must not
// be linked to: a running command could write through the link.
func ownFileOf(h *Head, p tree.Path) tree.Path {
	a := h.AreaOf(p)
	if a == nil || h.Running {
		return ""
	}
	switch m, err := a.Mount(); {
	case err != nil:
		return ""
	case m.Layers != nil:
		return tree.Path(m.Layers.Upper).Join(p.Rel(a.Root))
	default:
		return m.Bind.Join(p.Rel(a.Root))
	}
}

// SetAside gives the session's version of a change a hard link among the blobs, for the log entry with the given
// ID. It makes c.Head read from that link, and reports whether it could.
func SetAside(h *Head, c *change.Change, id int) bool {
	path := ownFileOf(h, c.Path)
	soleReadableName := c.Head.Links == 1 && c.Head.Perm&0o400 != 0
	if path == "" || !soleReadableName {
		return false
	}
	ref, err := h.Blobs.Link(path, c.Head.Entry, fmt.Sprintf(setAsideName, id, store.NewID()))
	if err == nil {
		c.Head = new(h.Blobs.Node(blob.Version{Entry: c.Head.Entry, Ref: ref}))
	}
	return err == nil
}

// putVersion puts a kept version in the head: by rename if it was set aside, and otherwise as a copy.
func (w *headWriter) putVersion(p tree.Path, v blob.Version) error {
	n, path := w.session.Blobs.Node(v), ownFileOf(w.session, p)
	if path == "" || SetAsideFor(v.Ref.File) == 0 {
		return w.put(p, n)
	}
	if head, err := w.head.Stat(p); err != nil || head.SameInode(v.Entry) {
		return err // an earlier try has put it back
	}
	// An empty file takes the place first, which makes the directories above it.
	if err := w.put(p, n.WithBytes(nil)); err != nil {
		return err
	}
	if w.session.Blobs.MoveBack(v, path) != nil {
		return w.put(p, n)
	}
	// A fresh mtime makes builds in the session notice.
	return os.Chtimes(string(path), time.Time{}, time.Now())
}
