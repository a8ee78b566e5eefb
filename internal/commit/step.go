package commit

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/fault"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A step is one change to the real tree. The journal does not record which steps have happened:
// recovery tells that from the inode numbers at Path and Slot. The exported field names are stored.
type step struct {
	Path tree.Path
	// Slot is where New comes from and Old goes. It is "" if only a directory's attributes change.
	Slot     tree.Path
	Old, New tree.Entry
	// Move means that Slot is a real directory, which is being renamed.
	Move bool
	// Copy is where a copy of Old is, if Slot is in a temporary directory among the real files.
	Copy tree.Path

	// displaced are the edits whose old versions this step takes out of the tree.
	displaced []tree.Edit
}

// steps orders the work. First, each directory that denies its owner access gets a wider mode. Then
// come the swaps. Last, directories get their final attributes, from the deepest up.
func (p *plan) steps() ([]step, error) {
	var opening, swaps []step
	closing := map[tree.Path]step{}
	open := func(at tree.Path, e tree.Entry, stays bool) (perm uint32) {
		if e.Perm&0o300 == 0o300 || os.Geteuid() == 0 || int(e.UID) != os.Geteuid() {
			return e.Perm
		}
		e.Mtime = 0
		opened := e
		opened.Perm |= 0o300
		opening = append(opening, step{Path: at, Old: e, New: opened})
		if stays {
			closing[at] = step{Path: at, Old: opened, New: e}
		}
		return opened.Perm
	}
	displaced := map[uint64]bool{}
	for _, e := range p.job.Edits {
		if e.Old.Kind == tree.File && e.Old.Links > 1 {
			displaced[e.Old.Ino] = true
		}
	}
	parents := map[tree.Path]bool{}
	aside := tree.Live().Cursor()
	defer aside.Close()
	for _, s := range p.swaps {
		top := s.top()
		if parent := top.Path.Dir(); !parents[parent] {
			parents[parent] = true
			dir, err := tree.Live().Stat(parent)
			if err != nil {
				return nil, err
			}
			open(parent, dir.Entry, true)
		}
		if top.Old.IsDir() {
			open(top.Path, top.Old.Entry, false) // moving a directory rewrites its ".."
		}
		if s.moved {
			continue
		}
		st := step{Path: top.Path, Slot: s.slot, Old: top.Old.Entry, Move: s.from != nil, displaced: s.edits}
		if top.Old.Exists() && s.copiesOld() {
			st.Copy = s.kept
		}
		p.retimeInside(s, aside, displaced)
		var err error
		if st.New, err = s.prepareForRename(aside, displaced[top.New.Ino]); err != nil {
			return nil, err
		}
		// A prebuilt directory goes back to the session if the commit is rolled back, so widening its mode
		// is a step too.
		if s.prebuilt && s.from == nil && st.New.IsDir() {
			st.New.Perm = open(s.slot, st.New, false)
		}
		if final := top.New.Entry; final.IsDir() && final.Perm != st.New.Perm {
			final.Ino, final.Btime, final.Mtime = st.New.Ino, st.New.Btime, 0
			closing[top.Path] = step{Path: top.Path, Old: st.New, New: final}
		}
		swaps = append(swaps, st)
	}
	for _, e := range p.attrs {
		st := step{Path: e.Path, Old: e.Old.Entry, New: e.New.Entry}
		if reclosing, ok := closing[e.Path]; ok {
			st.Old = reclosing.Old
		}
		st.New.Mtime = 0
		closing[e.Path] = st
	}
	last := slices.SortedFunc(maps.Values(closing), func(a, b step) int { return b.Path.Compare(a.Path) })
	return slices.Concat(opening, swaps, last), nil
}

// retimeInside sets the mtimes of Job.Retimed in a directory that lands from Job.MoveFrom. It passes over the inodes
// in displaced, which have another name among the old versions.
func (p *plan) retimeInside(s *swap, aside *tree.Cursor, displaced map[uint64]bool) {
	if !s.prebuilt || s.from != nil {
		return
	}
	for i := 1; i < len(s.edits); i++ {
		e := &s.edits[i]
		if !p.job.Retimed[e.Path] || displaced[e.New.Ino] {
			continue
		}
		if dir, name, err := aside.Parent(s.slot.Join(e.Path.Rel(s.top().Path))); err == nil {
			_ = dir.SetMtime(name, e.New.Mtime) // Another user's file refuses this, and must still come back.
		}
	}
}

// prepareForRename makes the new version fit to be renamed, and returns its entry. checked
// means that the new version's inode has another name among the old versions, which must stay as the
// plan saw them.
func (s *swap) prepareForRename(aside *tree.Cursor, checked bool) (tree.Entry, error) {
	want := s.top().New.Entry
	if !want.Exists() {
		return tree.Entry{}, nil
	}
	if s.from != nil {
		e := s.from.top().Old.Entry
		if os.Geteuid() != 0 {
			e.Perm |= 0o300
		}
		return e, nil
	}
	dir, name, err := aside.Parent(s.slot)
	if err != nil {
		return want, err
	}
	if want.IsDir() {
		if !s.prebuilt {
			want.Perm |= 0o300
		}
		err = dir.SetAttrs(name, want)
	} else if s.prebuilt && !checked {
		err = dir.SetMtime(name, want.Mtime)
	}
	if err != nil {
		return want, err
	}
	return dir.Stat(name)
}

// mover renames between the real tree and the slots, keeping a directory of each open.
type mover struct{ real, aside *tree.Cursor }

func newMover() mover { return mover{tree.Live().Cursor(), tree.Live().Cursor()} }

func (m mover) close() { m.real.Close(); m.aside.Close() }

// An renameEnd is one side of a rename.
type renameEnd struct {
	dir  *tree.Dir
	name string
}

func (m mover) ends(st step) (target, slot renameEnd, err error) {
	if target.dir, target.name, err = m.real.Parent(st.Path); err == nil {
		slot.dir, slot.name, err = m.aside.Parent(st.Slot)
	}
	return target, slot, err
}

func (e renameEnd) lstat() (tree.Entry, error) { return e.dir.Lstat(e.name) }

// spare is a third name, for filesystems that cannot exchange two.
func (e renameEnd) spare() renameEnd { return renameEnd{e.dir, e.name + ".spare"} }

// rename never replaces anything.
func rename(from, to renameEnd) error {
	err := unix.Renameat2(from.dir.FD(), from.name, to.dir.FD(), to.name, unix.RENAME_NOREPLACE)
	if !errors.Is(err, unix.EINVAL) {
		return err
	}
	if e, err := to.lstat(); err != nil {
		return err
	} else if e.Exists() {
		return unix.EEXIST
	}
	return unix.Renameat(from.dir.FD(), from.name, to.dir.FD(), to.name)
}

func exchange(target, slot renameEnd) error {
	err := unix.Renameat2(slot.dir.FD(), slot.name, target.dir.FD(), target.name, unix.RENAME_EXCHANGE)
	if !errors.Is(err, unix.EINVAL) {
		return err
	}
	for _, pair := range [][2]renameEnd{{target, slot.spare()}, {slot, target}, {slot.spare(), slot}} {
		if err := rename(pair[0], pair[1]); err != nil {
			return err
		}
		fault.Point("exchanging")
	}
	return nil
}

func (p *plan) apply(ctx context.Context, steps []step) error {
	m := newMover()
	defer m.close()
	for _, st := range steps {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		err := m.apply(st)
		if race, ok := errors.AsType[*RaceError](err); ok {
			return race
		}
		switch {
		case tree.Missing(err) && alreadyDeleted(st.Path, st.New):
			continue
		case errors.Is(err, unix.EEXIST) || errors.Is(err, tree.ErrChanged) || tree.Missing(err):
			return changed(st.Path)
		case err != nil:
			return &os.PathError{Op: "write", Path: string(st.Path), Err: cause(err)}
		}
		fault.Point("step")
	}
	return nil
}

func (m mover) apply(st step) error {
	if st.Slot == "" {
		dir, name, err := m.real.Parent(st.Path)
		if err != nil {
			return err
		}
		return dir.SetAttrs(name, st.New)
	}
	target, slot, err := m.ends(st)
	switch {
	case err != nil:
		return err
	case !st.Old.Exists():
		return rename(slot, target)
	case !st.New.Exists():
		err = rename(target, slot)
	default:
		err = exchange(target, slot)
	}
	if err != nil {
		return err
	}
	// A save may have come between the last check and the rename. Now that the old version is out
	// of the tree, no save can reach it by its name, so this check is final.
	return verify(slot, st.Path, st.displaced)
}

// unchangedAcrossRename compares an inode with itself across a rename, which moves its ctime.
func unchangedAcrossRename(was, now tree.Entry) bool {
	notWritten := was.Size == now.Size && was.Mtime == now.Mtime && was.Perm == now.Perm
	return was.SameInode(now) && (now.IsDir() || notWritten)
}

// cause drops the staging path from an error, since that means nothing to the user.
func cause(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return err
}

// isAsWritten reports whether a landed file still has the size and mtime that the job gave it. A
// filesystem with coarse timestamps may have rounded the mtime down within its second.
func isAsWritten(written, now tree.Entry) bool {
	sameSecond := now.Mtime/1e9 == written.Mtime/1e9
	roundedDown := sameSecond && now.Mtime%100 == 0 && now.Mtime < written.Mtime
	return now.Size == written.Size && (now.Mtime == written.Mtime || roundedDown)
}

func (p *plan) receipt(ctx context.Context) (Receipt, error) {
	r := Receipt{Kept: map[tree.Path]tree.Path{}, Landed: map[tree.Path]tree.Stamp{}, Shelves: p.backupDirs(), Modes: p.imposedModes()}
	var files []*tree.Edit
	for _, s := range p.swaps {
		if s.top().Old.Exists() {
			r.Kept[s.top().Path] = s.kept
		}
		for i := range s.edits {
			retimed := s.from == nil && p.job.Retimed[s.edits[i].Path]
			hasNewStamp := i == 0 || !s.prebuilt || retimed
			if s.edits[i].New.Kind == tree.File && hasNewStamp {
				files = append(files, &s.edits[i])
			}
		}
	}
	stamps := make([]tree.Stamp, len(files))
	err := tree.Spread(ctx, len(files), func(from, to int) error {
		live := tree.Live().Cursor()
		defer live.Close()
		for i := from; i < to; i++ {
			// A file that someone has saved again already gets no stamp, and so counts as theirs.
			if dir, name, err := live.Parent(files[i].Path); err == nil {
				if e, err := dir.Lstat(name); err == nil && isAsWritten(files[i].New.Entry, e) {
					stamps[i] = e.Stamp()
				}
			}
		}
		return nil
	})
	for i, e := range files {
		r.Landed[e.Path] = stamps[i]
	}
	return r, err
}
