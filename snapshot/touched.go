package snapshot

import (
	"context"
	"slices"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// A startDir is one directory of the head as it was at the start.
type startDir interface {
	list(pool *walkPool, p tree.Path) ([]fileStamp, error)
	// enter returns the subdirectory whose stamp, as list returned it, is m.
	enter(m *fileStamp) (startDir, error)
	close()
}

// storedDir is a directory of a copy, known from the stamps that were taken when the copy was made.
type storedDir []fileStamp

func (d storedDir) list(*walkPool, tree.Path) ([]fileStamp, error) { return d, nil }
func (storedDir) enter(m *fileStamp) (startDir, error)             { return storedDir(m.below), nil }
func (storedDir) close()                                           {}

// snapshotDir is a directory of the base snapshot, whose inodes and times the head began with.
type snapshotDir struct {
	dir  *tree.Dir
	skip skipList
}

func (d snapshotDir) list(pool *walkPool, p tree.Path) ([]fileStamp, error) {
	return stampsIn(pool, d.dir, p, d.skip)
}
func (d snapshotDir) close() { d.dir.Close() }

func (d snapshotDir) enter(m *fileStamp) (startDir, error) {
	sub, err := d.dir.Enter(m.name)
	return snapshotDir{sub, d.skip}, err
}

// A comparison walks a head beside what that head was at the start. It never looks at the live files,
// because two inodes that changed independently can have the same number and times.
type comparison struct {
	*walkPool
	area *dirArea
}

// touchedSince lists what differs between the head and start. was is the state of start's own inode.
func (a *dirArea) touchedSince(ctx context.Context, start startDir, was inodeState) (touched []Touch, err error) {
	d, err := a.head.OpenDir(a.head.At)
	if err != nil {
		return nil, err
	}
	defer d.Close()
	err = withWalkPool(ctx, func(pool *walkPool) error {
		walk := comparison{pool, a}
		below, err := walk.below(d, start, a.head.At)
		if err != nil {
			return err
		}
		top, err := walk.touch(d, ".", a.head.At)
		if len(below) > 0 || walk.differs(was, inodeStateOf(top.Head.Entry)) {
			touched = append([]Touch{top}, below...)
		}
		return err
	})
	return touched, err
}

// differs reports whether an entry may have changed. That includes an entry that changed in the very tick
// of the snapshot, because a second change in that tick would leave its ctime as it is.
func (c comparison) differs(was, now inodeState) bool { return was != now || c.area.racy(was.ctime) }

func (c comparison) touch(d *tree.Dir, name string, p tree.Path) (Touch, error) {
	e, err := d.Stat(name)
	return Touch{Path: p, Head: c.area.head.Node(p, e), Covers: !e.IsDir(), CopiedUp: e.Btime != 0 && e.Btime < c.area.Since}, err
}

func (c comparison) below(d *tree.Dir, start startDir, p tree.Path) ([]Touch, error) {
	now, err := stampsIn(c.walkPool, d, p, c.area.skip)
	if isOthersPrivateDir(d, err) {
		return nil, nil // The session could not list the directory either.
	} else if err != nil {
		return nil, err
	}
	was, err := start.list(c.walkPool, p)
	if err != nil {
		return nil, err
	}
	var suspects [][2]*fileStamp
	for w, n := range pairs(was, now) {
		if n.isDir() || c.differs(w.inodeState, n.inodeState) {
			suspects = append(suspects, [2]*fileStamp{w, n})
		}
	}
	found := make([][]Touch, len(suspects))
	err = c.eachIn(d, len(suspects), func(i int) (err error) {
		was, now := suspects[i][0], suspects[i][1]
		found[i], err = c.entry(d, start, p.Join(now.name), was, now)
		return err
	})
	return slices.Concat(found...), err
}

func (c comparison) entry(d *tree.Dir, start startDir, p tree.Path, was, now *fileStamp) ([]Touch, error) {
	var below []Touch
	kept := now.isDir() && was.sameInode(now.inodeState)
	if now.isDir() {
		var err error
		if below, err = c.descend(d, start, p, was, kept); err != nil {
			return nil, err
		}
		if len(below) == 0 && !c.differs(was.inodeState, now.inodeState) {
			return nil, nil
		}
	}
	t, err := c.touch(d, now.name, p)
	if !t.Head.IsDir() {
		below = nil // A running command has just removed the directory.
	} else if !now.isDir() {
		below, err = c.descend(d, start, p, was, false) // A running command has just made the directory.
	}
	t.Covers = t.Covers || !kept
	return append([]Touch{t}, below...), err
}

func (c comparison) descend(d *tree.Dir, start startDir, p tree.Path, was *fileStamp, kept bool) ([]Touch, error) {
	sub, err := d.Enter(p.Base())
	if tree.Missing(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer sub.Close()
	if !kept {
		return c.below(sub, storedDir(nil), p)
	}
	if start, err = start.enter(was); err != nil {
		return nil, err
	}
	defer start.close()
	return c.below(sub, start, p)
}
