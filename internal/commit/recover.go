package commit

import (
	"errors"
	"io/fs"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/fault"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// An Outcome says where a job stands once Recover has run.
type Outcome struct {
	// Receipt is nil if the job was rolled back.
	Receipt *Receipt
	// Stranded lists the paths that were not rolled back, because someone has changed them since.
	Stranded []Stranded
}

// Stranded is a real path that keeps its user's later edit.
type Stranded struct {
	Path tree.Path
	// Old is where the path's version from before the job is kept, or "" if there was none.
	Old tree.Path
	// Swept means that nobody changed the path, but the temporary directory that held the old version
	// has been removed. Old is then a copy.
	Swept bool
}

// Recover cleans up after the job in dir. If the job has no receipt, Recover rolls it back first.
// Recover can be interrupted and repeated.
func Recover(dir tree.Path) (Outcome, error) {
	var out Outcome
	var err error
	if out.Receipt, err = ReadReceipt(dir); err != nil {
		return out, err
	}
	path := string(dir.Join("journal"))
	j, err := journalFormat.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return out, nil
	} else if err != nil {
		return out, err
	}
	leftovers := j.Temporary
	if out.Receipt == nil {
		if out.Stranded, err = rollBack(j); err != nil {
			return out, err
		}
		// Once the slots are gone the steps mean nothing, so the steps leave the journal first. If the disk
		// is too full to write the journal, cleaning goes ahead anyway: rolling back twice changes nothing.
		if j.Steps = nil; len(out.Stranded) == 0 {
			_ = journalFormat.WriteDurably(path, j)
		}
		leftovers = slices.DeleteFunc(slices.Concat(j.Temporary, j.Shelves), func(dir tree.Path) bool {
			return slices.ContainsFunc(out.Stranded, func(s Stranded) bool { return s.Old.In(dir) })
		})
	}
	var cleaned syncSet
	for _, lock := range j.Locks {
		if holdsLock(dir, lock) {
			leftovers = append(leftovers, lock)
		}
	}
	for _, p := range leftovers {
		fault.Point("cleaning")
		if err := tree.RemoveAll(p); err != nil {
			return out, err
		}
		cleaned.addDir(p.Dir())
	}
	if err := cleaned.sync(); err != nil {
		return out, err
	}
	return out, os.Remove(path)
}

func rollBack(j journal) (stranded []Stranded, err error) {
	m := newMover()
	defer m.close()
	for _, st := range slices.Backward(j.Steps) {
		var left *Stranded
		if st.Slot == "" {
			err = m.restoreAttrs(st)
		} else {
			left, err = m.swapBack(st, j.Written)
			if errors.Is(err, unix.EXDEV) && joinProject(st) {
				left, err = m.swapBack(st, j.Written)
			}
		}
		if err != nil {
			return nil, &os.PathError{Op: "roll back", Path: string(st.Path), Err: cause(err)}
		}
		if left != nil {
			stranded = append(stranded, *left)
		}
		fault.Point("rolling back")
	}
	return stranded, syncSteps(j.Steps)
}

// restoreAttrs rolls back a step that changed only a directory's attributes. It leaves the directory
// alone if someone has replaced it, or given it a mode that is neither the old one nor the new one.
func (m mover) restoreAttrs(st step) error {
	now, err := m.real.Stat(st.Path)
	if err != nil || !now.SameInode(st.Old) {
		return err
	}
	hasOldMode := now.Perm == st.Old.Perm && now.Xattrs == st.Old.Xattrs
	hasOldOwner := now.UID == st.Old.UID && now.GID == st.Old.GID
	userChangedMode := now.Perm != st.New.Perm && now.Perm != st.Old.Perm
	if hasOldMode && hasOldOwner || userChangedMode {
		return nil
	}
	st.Old.Mtime = 0
	return tree.Live().Put(st.Path, tree.Node{Entry: st.Old})
}

// swapBack rolls back one rename, if it happened. It never overwrites an edit made since: it then
// leaves the path as it is, and returns it as stranded.
func (m mover) swapBack(st step, written int64) (*Stranded, error) {
	var slot, target, old renameEnd
	var err error
	if slot.dir, slot.name, err = m.aside.Parent(st.Slot); tree.Missing(err) {
		return m.slotRemoved(st)
	} else if err != nil {
		return nil, err
	}
	left := &Stranded{Path: st.Path}
	for _, e := range []renameEnd{slot, slot.spare()} {
		if there, err := e.lstat(); err != nil {
			return nil, err
		} else if st.Old.Exists() && there.Exists() && !st.New.SameInode(there) {
			old, left.Old = e, st.Slot.Dir().Join(e.name)
		}
	}
	var now tree.Entry
	if target.dir, target.name, err = m.real.Parent(st.Path); err == nil {
		now, err = target.lstat()
	}
	// ours means that the real path holds the inode that this step put there.
	ours := now.Exists() && st.New.SameInode(now)
	switch {
	case errors.Is(err, fs.ErrPermission) && st.Old.Exists() && left.Old == "":
		return nil, nil // the old version is not in the slot, so the same refusal stopped the step
	case err != nil && !tree.Missing(err):
		return nil, err
	case !ours && left.Old == "":
		return nil, nil // the step never happened, or is undone already
	case err != nil:
		return left, nil // someone has removed the path's directory
	case !ours && now.Exists():
		return left, nil // someone has put another file at the path
	case ours && !st.Move && edited(st, now, written):
		return left, nil // someone has edited the new version
	case !ours:
		return nil, rename(old, target)
	case old == slot:
		return nil, exchange(target, slot)
	case st.Old.Exists() && left.Old == "":
		return left, nil // the old version is lost, so the new one is the only one
	}
	if err := rename(target, slot); errors.Is(err, fs.ErrExist) {
		return left, nil
	} else if err != nil || left.Old == "" {
		return nil, err
	}
	return nil, rename(old, target)
}

// slotRemoved handles a step whose slot is gone. A tool such as `git clean` may have removed the
// temporary directory. The copy in the backup directory is then all that is left of the old version.
func (m mover) slotRemoved(st step) (*Stranded, error) {
	if st.Copy == "" {
		return nil, nil
	}
	kept, err := m.aside.Stat(st.Copy)
	if err != nil || !kept.Exists() {
		return nil, err
	}
	now, err := m.real.Stat(st.Path)
	if err != nil || now.SameInode(st.Old) {
		return nil, err
	}
	return &Stranded{Path: st.Path, Old: st.Copy, Swept: true}, nil
}

// edited reports whether someone has changed what a step put in place.
func edited(st step, now tree.Entry, written int64) bool {
	if !now.IsDir() {
		return !unchangedAcrossRename(st.New, now)
	}
	// The directory's own mtime proves nothing: XFS updates it in an exchange. But any entry that was
	// added or changed since has a new ctime.
	return tree.Walk(tree.Live(), st.Path, func(_ tree.Path, n tree.Node) error {
		if t := n.Stamp().Time; t > written && t <= n.Ctime {
			return tree.ErrChanged
		}
		return nil
	}) != nil
}
