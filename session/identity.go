package session

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// errMoved means that the workspace is no longer at the path where it was opened.
var errMoved = errors.New("the workspace has moved")

// An identity tells a directory from every other, its copies included, and survives a rename. It is
// empty for a directory that is missing, or whose filesystem may number its inodes anew.
type identity string

const zfsMagic = 0x2fc12fc1

// identityOf follows no symlink.
func identityOf(path tree.Path) identity {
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
		return identity(fmt.Sprintf("%x.%x.%x.%x", e.Ino, e.Btime, uint32(fs.Fsid.Val[0]), uint32(fs.Fsid.Val[1])))
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, unix.TMPFS_MAGIC:
		return identity(fmt.Sprintf("%x.%x", e.Ino, e.Btime))
	}
	return ""
}

// maxLineage bounds the directories whose identities are recorded, so that they fit in a symlink.
const maxLineage = 16

// lineageOf returns the identities of dir and of the directories above it, joined by slashes.
func lineageOf(dir tree.Path) string {
	ids := []string{string(identityOf(dir))}
	for dir = dir.Dir(); dir != "/" && len(ids) < maxLineage; dir = dir.Dir() {
		ids = append(ids, string(identityOf(dir)))
	}
	return strings.Join(ids, "/") + "/"
}

// A claim says whose a part of the state directory is.
type claim struct {
	// root is empty if the part is nobody's.
	root tree.Path
	// lineage starts with the identity of root, which is empty where none is known.
	lineage []string
}

func readClaim(dir tree.Path) claim {
	root, _ := os.Readlink(string(dir.Join("workspace")))
	lineage, _ := os.Readlink(string(dir.Join("identity")))
	return claim{tree.Path(root), strings.Split(lineage, "/")}
}

func (c claim) identity() identity { return identity(c.lineage[0]) }

// admits reports whether the directory with this identity may be the one that is claimed.
func (c claim) admits(id identity) bool { return c.identity() == "" || c.identity() == id }

// inPlace reports whether the workspace is still where it was.
func (c claim) inPlace() bool {
	if c.root == "" {
		return true
	}
	dir, err := tree.Live().Stat(c.root)
	return err != nil || dir.IsDir() && c.admits(identityOf(c.root))
}

// indexLink leads from a directory to the key of its state: by its identity, or else by its path.
func (s state) indexLink(root tree.Path, id identity) tree.Path {
	if id == "" {
		return s.dir.Join("directories/" + s.workspace(root).Base())
	}
	return s.dir.Join("directories/" + string(id))
}

// find returns the part of the state directory for the directory at root, which may not exist yet, and
// its claim. That has another root if the directory has moved.
func (s state) find(root tree.Path, id identity) (tree.Path, claim) {
	if key, err := os.Readlink(string(s.indexLink(root, id))); err == nil {
		dir := s.dir.Join("workspaces/" + key)
		c := readClaim(dir)
		// Through a bind mount, one directory is two workspaces.
		moved := id != "" && c.root != root && !c.inPlace()
		if c.identity() == id && (c.root == root || moved) || exists(dir.Join(moveJournalName)) {
			return dir, c
		}
	}
	// The key is the path's hash, unless that is taken by a directory which used to be there.
	for name := root; ; name += "\x00" + tree.Path(id) {
		dir := s.workspace(name)
		if c := readClaim(dir); c.root == "" || c.root == root && c.admits(id) {
			return dir, c
		}
	}
}

// noteDirectory records which directory the workspace is, and the way from there to its state.
func (w *Workspace) noteDirectory() error {
	index := w.state.indexLink(w.root, identityOf(w.root))
	if err := os.MkdirAll(string(index.Dir()), 0o700); err != nil {
		return err
	}
	if err := replaceLink(index, w.dir.Base()); err != nil {
		return err
	}
	return replaceLink(w.dir.Join("identity"), lineageOf(w.root))
}

// replaceLink makes a symlink atomically, whatever other processes do to the same name.
func replaceLink(link tree.Path, target string) error {
	err := os.Symlink(target, string(link))
	if !errors.Is(err, os.ErrExist) {
		return err
	}
	aside := string(link) + ".new-" + store.NewID()
	if err := os.Symlink(target, aside); err != nil {
		return err
	}
	return os.Rename(aside, string(link))
}

// noteDirectoryAfterCommit is for a commit or an undo that has itself removed the workspace or put it
// back. The state stays with the path then, so that this can be undone from there.
func (w *Workspace) noteDirectoryAfterCommit(wasThere bool) {
	if readClaim(w.dir).identity() != identityOf(w.root) && (wasThere || exists(w.root)) {
		if err := w.noteDirectory(); err != nil {
			w.notify("cannot note that %s is another directory now: %v", text.Quote(string(w.root)), err)
		}
	}
}

// checkNotFollowed fails if another process has taken the state along to the workspace's new path.
func (w *Workspace) checkNotFollowed() error {
	if c := readClaim(w.dir); c.root != "" && c.root != w.root || exists(w.dir.Join(moveJournalName)) {
		return w.errGone()
	}
	return nil
}

func (w *Workspace) errGone() error {
	return hint.With(fmt.Errorf("%w from %s; nothing was changed", errMoved, text.Quote(string(w.root))), "run wouldbe again in its new place")
}

// checkSameDirectory fails if another directory has taken the workspace's place since it was opened.
func (w *Workspace) checkSameDirectory() (there bool, err error) {
	if there = exists(w.root); there && !readClaim(w.dir).inPlace() {
		return there, hint.With(fmt.Errorf("%w, and %s is another directory now; nothing was changed", errMoved, text.Quote(string(w.root))),
			"run wouldbe again in its new place")
	}
	return there, w.checkNotFollowed()
}

// leftBehind returns the workspaces that are no longer where their state says, the latest first.
func (w *Workspace) leftBehind() []*Workspace {
	all, _ := w.all() // what cannot be listed cannot be offered
	all = slices.DeleteFunc(all, func(other *Workspace) bool { return readClaim(other.dir).inPlace() })
	used := func(other *Workspace) int64 {
		sessions, _ := tree.Live().Stat(other.dir.Join("sessions"))
		return sessions.Mtime
	}
	slices.SortFunc(all, func(a, b *Workspace) int { return cmp.Compare(used(b), used(a)) })
	return all
}

// leftBehindHint names a workspace that has gone from its place and may be this one, or returns "".
// It offers one that has the named session, or any session if name is empty.
func (w *Workspace) leftBehindHint(name string) string {
	var found tree.Path
	for _, other := range w.leftBehind() {
		names, _ := tree.Live().List(other.dir.Join("names"))
		hasSession := slices.Contains(names, name) || name == "" && len(names) > 0
		if hasSession && (found == "" || other.root == w.root) {
			found = other.root
		}
	}
	if found == "" {
		return ""
	}
	return fmt.Sprintf("the directory that was at %[1]s has sessions, and they follow it when it is renamed. If this is that project, copied or on another filesystem, bring them here with `wouldbe list --moved-from %[1]s`", text.Quote(string(found)))
}
