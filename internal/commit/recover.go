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
	// Old is where its version from before the job is kept, or "" if it had none.
	Old tree.Path
	// Swept means that nobody changed it, but the temporary directory that held that version is gone.
	Swept bool
}

// Recover brings the job in dir to rest: landed if it has a receipt, else rolled back. It can be
// interrupted and repeated.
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
	litter := j.Temporary
	if out.Receipt == nil {
		if out.Stranded, err = rollBack(j); err != nil {
			return out, err
		}
		// Once the slots are gone the steps mean nothing, so forget the steps first. The cleaning
		// goes ahead on a disk too full for that: rolling back twice changes nothing.
		if j.Steps = nil; len(out.Stranded) == 0 {
			_ = journalFormat.WriteDurably(path, j)
		}
		litter = slices.DeleteFunc(slices.Concat(j.Temporary, j.Shelves), func(dir tree.Path) bool {
			return slices.ContainsFunc(out.Stranded, func(s Stranded) bool { return s.Old.In(dir) })
		})
	}
	var cleaned syncSet
	for _, lock := range j.Locks {
		if holdsLock(dir, lock) {
			litter = append(litter, lock)
		}
	}
	for _, p := range litter {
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

func (m mover) restoreAttrs(st step) error {
	now, err := m.real.Stat(st.Path)
	same := func(e tree.Entry) bool {
		return now.Perm == e.Perm && now.Xattrs == e.Xattrs && now.UID == e.UID && now.GID == e.GID
	}
	if err != nil || !now.SameInode(st.Old) || same(st.Old) || now.Perm != st.New.Perm && now.Perm != st.Old.Perm {
		return err
	}
	st.Old.Mtime = 0
	return tree.Live().Put(st.Path, tree.Node{Entry: st.Old})
}

func (m mover) swapBack(st step, written int64) (*Stranded, error) {
	var slot, target, old end
	var err error
	if slot.dir, slot.name, err = m.aside.Parent(st.Slot); tree.Missing(err) {
		return m.swept(st)
	} else if err != nil {
		return nil, err
	}
	left := &Stranded{Path: st.Path}
	for _, e := range []end{slot, slot.spare()} {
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
	ours := now.Exists() && st.New.SameInode(now)
	switch {
	case errors.Is(err, fs.ErrPermission) && st.Old.Exists() && left.Old == "":
		return nil, nil // the old version is not in the slot, so the same refusal stopped the step
	case err != nil && !tree.Missing(err):
		return nil, err
	case !ours && left.Old == "":
		return nil, nil // it never happened, or is undone already
	case err != nil, !ours && now.Exists(), ours && !st.Move && edited(st, now, written):
		return left, nil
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

// swept handles a step whose slot is gone. A temporary directory looks like litter, to `git clean`
// for one, and the copy is then all that is left of the old version.
func (m mover) swept(st step) (*Stranded, error) {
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
		return !untouched(st.New, now)
	}
	// The directory's own mtime proves nothing: XFS moves it in an exchange. What has come into it
	// has a new ctime.
	return tree.Walk(tree.Live(), st.Path, func(_ tree.Path, n tree.Node) error {
		if t := n.Stamp().Time; t > written && t <= n.Ctime {
			return tree.ErrChanged
		}
		return nil
	}) != nil
}
