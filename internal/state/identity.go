package state

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// ErrMoved means that the workspace is no longer at the path where it was opened.
var ErrMoved = errors.New("the workspace has moved")

// An Identity tells a directory from every other, its copies included, and survives a rename. It is
// empty for a directory that is missing, or whose filesystem may number its inodes anew.
type Identity string

const zfsMagic = 0x2fc12fc1

// IdentityOf returns the identity of the directory at path. It follows no symlink.
func IdentityOf(path tree.Path) Identity {
	dir, err := tree.OpenDir(path)
	if err != nil {
		return ""
	}
	defer dir.Close()
	var fs unix.Statfs_t
	e, err := dir.Lstat(".")
	if err != nil || e.Btime == 0 || unix.Fstatfs(dir.FD(), &fs) != nil {
		return ""
	}
	switch fs.Type {
	case unix.BTRFS_SUPER_MAGIC, zfsMagic:
		// A snapshot has the same inode numbers and birth times, and another ID.
		return Identity(fmt.Sprintf("%x.%x.%x.%x", e.Ino, e.Btime, uint32(fs.Fsid.Val[0]), uint32(fs.Fsid.Val[1])))
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, unix.TMPFS_MAGIC:
		return Identity(fmt.Sprintf("%x.%x", e.Ino, e.Btime))
	}
	return ""
}

// maxLineage bounds the directories whose identities are recorded, so that they fit in a symlink.
const maxLineage = 16

// lineageOf returns the identities of dir and of the directories above it, joined by slashes.
func lineageOf(dir tree.Path) string {
	ids := []string{string(IdentityOf(dir))}
	for dir = dir.Dir(); dir != "/" && len(ids) < maxLineage; dir = dir.Dir() {
		ids = append(ids, string(IdentityOf(dir)))
	}
	return strings.Join(ids, "/") + "/"
}

// A Claim says which real directory a WorkspaceDir holds the state of.
type Claim struct {
	// Root is the path that the workspace last had. It is empty if no workspace uses the WorkspaceDir.
	Root tree.Path
	// Lineage has the identity of Root, and then those of the directories above it. Any may be empty.
	Lineage []string
}

// Claim reads which directory this part of the state belongs to.
func (dir WorkspaceDir) Claim() Claim {
	root, _ := os.Readlink(string(dir.RootLink()))
	lineage, _ := os.Readlink(string(dir.identityLink()))
	return Claim{tree.Path(root), strings.Split(lineage, "/")}
}

// Identity returns the identity of the directory that the state belongs to.
func (c Claim) Identity() Identity { return Identity(c.Lineage[0]) }

// admits reports whether the directory with this identity may be the one that is claimed.
func (c Claim) admits(id Identity) bool { return c.Identity() == "" || c.Identity() == id }

// InPlace reports whether the workspace is still where it was.
func (c Claim) InPlace() bool {
	if c.Root == "" {
		return true
	}
	dir, err := tree.Live().Stat(c.Root)
	return err != nil || dir.IsDir() && c.admits(IdentityOf(c.Root))
}

// indexLink names the link from a real directory to the key of its state. The link is named after the directory's
// identity or, if it has none, after the hash of its path.
func (d Dir) indexLink(root tree.Path, id Identity) tree.Path {
	if id == "" {
		return d.Path.Join("directories/" + d.workspace(root).Base())
	}
	return d.Path.Join("directories/" + string(id))
}

// Find returns the WorkspaceDir for the directory at root, and the claim that is stored in it. The WorkspaceDir
// may not exist yet. If the directory has moved, the claim has the old path as its Root.
func (d Dir) Find(root tree.Path, id Identity) (WorkspaceDir, Claim) {
	if key, err := os.Readlink(string(d.indexLink(root, id))); err == nil {
		dir := d.WorkspaceByKey(key)
		c := dir.Claim()
		// Through a bind mount, one directory is two workspaces.
		moved := id != "" && c.Root != root && !c.InPlace()
		sameDirectory := c.Identity() == id && (c.Root == root || moved)
		if sameDirectory || disk.Exists(dir.MoveJournal()) {
			return dir, c
		}
	}
	// The key is the path's hash, unless that is taken by a directory which used to be there.
	for name := root; ; name += "\x00" + tree.Path(id) {
		dir := d.workspace(name)
		if c := dir.Claim(); c.Root == "" || c.Root == root && c.admits(id) {
			return dir, c
		}
	}
}

// NoteDirectory stores the identity of the workspace's directory, and a link from that identity to its state, so
// that the state is found again after a rename.
func (w *Workspace) NoteDirectory() error {
	index := w.StateDir.indexLink(w.Root, IdentityOf(w.Root))
	if err := os.MkdirAll(string(index.Dir()), 0o700); err != nil {
		return err
	}
	if err := disk.ReplaceLink(index, w.Dir.Key()); err != nil {
		return err
	}
	return disk.ReplaceLink(w.Dir.identityLink(), lineageOf(w.Root))
}

// NoteDirectoryAfterCommit stores the workspace's identity again if a commit or an undo has removed or remade the
// workspace's own directory. The state then stays with the path, so that the user can undo from there. wasThere
// says whether the directory existed before.
func (w *Workspace) NoteDirectoryAfterCommit(wasThere bool) {
	if w.Dir.Claim().Identity() != IdentityOf(w.Root) && (wasThere || disk.Exists(w.Root)) {
		if err := w.NoteDirectory(); err != nil {
			w.Notify("cannot note that %s is another directory now: %v", text.Quote(string(w.Root)), err)
		}
	}
}

// CheckNotFollowed fails if another process has taken the state along to the workspace's new path.
func (w *Workspace) CheckNotFollowed() error {
	if c := w.Dir.Claim(); c.Root != "" && c.Root != w.Root || disk.Exists(w.Dir.MoveJournal()) {
		return w.ErrGone()
	}
	return nil
}

// ErrGone returns the error for a workspace that is no longer at its path.
func (w *Workspace) ErrGone() error {
	return hint.With(fmt.Errorf("%w from %s; nothing was changed", ErrMoved, text.Quote(string(w.Root))), "run wouldbe again in its new place")
}

// CheckSameDirectory fails if another directory has taken the workspace's place since it was opened.
func (w *Workspace) CheckSameDirectory() (there bool, err error) {
	if there = disk.Exists(w.Root); there && !w.Dir.Claim().InPlace() {
		return there, hint.With(fmt.Errorf("%w, and %s is another directory now; nothing was changed", ErrMoved, text.Quote(string(w.Root))),
			"run wouldbe again in its new place")
	}
	return there, w.CheckNotFollowed()
}

// LeftBehind returns the workspaces that are no longer at the path in their claims, the most recently used first.
func (w *Workspace) LeftBehind() []*Workspace {
	all, _ := w.All() // what cannot be listed cannot be offered
	all = slices.DeleteFunc(all, func(other *Workspace) bool { return other.Dir.Claim().InPlace() })
	used := func(other *Workspace) int64 {
		sessions, _ := tree.Live().Stat(other.Dir.SessionsDir())
		return sessions.Mtime
	}
	slices.SortFunc(all, func(a, b *Workspace) int { return cmp.Compare(used(b), used(a)) })
	return all
}

// LeftBehindHint names a workspace that has gone from its place and may be this one, or returns "".
// It offers one that has the named session, or any session if name is empty.
func (w *Workspace) LeftBehindHint(name string) string {
	var found tree.Path
	for _, other := range w.LeftBehind() {
		names, _ := tree.Live().List(other.Dir.NamesDir())
		hasSession := slices.Contains(names, name) || name == "" && len(names) > 0
		if hasSession && (found == "" || other.Root == w.Root) {
			found = other.Root
		}
	}
	if found == "" {
		return ""
	}
	return fmt.Sprintf("the directory that was at %[1]s has sessions, and they follow it when it is renamed. If this is that project, copied or on another filesystem, bring them here with `wouldbe list --moved-from %[1]s`", text.Quote(string(found)))
}
