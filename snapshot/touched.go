package snapshot

import (
	"context"
	"slices"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// A startDir is one directory of the head as it was at the start.
type startDir interface {
	list(c *crew, p tree.Path) ([]mark, error)
	// enter returns the directory that list marked as m.
	enter(m *mark) (startDir, error)
	close()
}

// storedDir is a directory of a copy, known from the marks that were taken when it was made.
type storedDir []mark

func (d storedDir) list(*crew, tree.Path) ([]mark, error) { return d, nil }
func (storedDir) enter(m *mark) (startDir, error)         { return storedDir(m.below), nil }
func (storedDir) close()                                  {}

// snapshotDir is a directory of the base snapshot, whose inodes and times the head began with.
type snapshotDir struct {
	dir  *tree.Dir
	skip skipList
}

func (d snapshotDir) list(c *crew, p tree.Path) ([]mark, error) { return marksIn(c, d.dir, p, d.skip) }
func (d snapshotDir) close()                                    { d.dir.Close() }

func (d snapshotDir) enter(m *mark) (startDir, error) {
	sub, err := d.dir.Sub(m.name)
	return snapshotDir{sub, d.skip}, err
}

// A comparison walks a head beside its own start. It never looks at the live files: two inodes that
// changed independently can have the same number and times.
type comparison struct {
	*crew
	area *dirArea
}

// touchedSince lists what differs between the head and start, whose own stamp is was.
func (a *dirArea) touchedSince(ctx context.Context, start startDir, was stamp) (touched []Touch, err error) {
	d, err := a.head.OpenDir(a.head.At)
	if err != nil {
		return nil, err
	}
	defer d.Close()
	err = withCrew(ctx, func(c *crew) error {
		walk := comparison{c, a}
		below, err := walk.below(d, start, a.head.At)
		if err != nil {
			return err
		}
		top, err := walk.touch(d, ".", a.head.At)
		if len(below) > 0 || walk.differs(was, stampOf(top.Head.Entry)) {
			touched = append([]Touch{top}, below...)
		}
		return err
	})
	return touched, err
}

// differs also suspects an entry that changed in the very tick of the snapshot: a second change in
// that tick would leave its ctime as it is.
func (c comparison) differs(was, now stamp) bool { return was != now || c.area.racy(was.ctime) }

func (c comparison) touch(d *tree.Dir, name string, p tree.Path) (Touch, error) {
	e, err := d.Stat(name)
	return Touch{Path: p, Head: c.area.head.Node(p, e), Covers: !e.IsDir(), CopiedUp: e.Btime != 0 && e.Btime < c.area.Since}, err
}

func (c comparison) below(d *tree.Dir, start startDir, p tree.Path) ([]Touch, error) {
	now, err := marksIn(c.crew, d, p, c.area.skip)
	if closedToUs(d, err) {
		return nil, nil // the session could not list it either
	} else if err != nil {
		return nil, err
	}
	was, err := start.list(c.crew, p)
	if err != nil {
		return nil, err
	}
	var suspects [][2]*mark
	for w, n := range pairs(was, now) {
		if n.isDir() || c.differs(w.stamp, n.stamp) {
			suspects = append(suspects, [2]*mark{w, n})
		}
	}
	found := make([][]Touch, len(suspects))
	err = c.each(len(suspects), func(i int) (err error) {
		was, now := suspects[i][0], suspects[i][1]
		found[i], err = c.entry(d, start, p.Join(now.name), was, now)
		return err
	})
	return slices.Concat(found...), err
}

func (c comparison) entry(d *tree.Dir, start startDir, p tree.Path, was, now *mark) ([]Touch, error) {
	var below []Touch
	kept := now.isDir() && was.sameInode(now.stamp)
	if now.isDir() {
		var err error
		if below, err = c.descend(d, start, p, was, kept); err != nil {
			return nil, err
		}
		if len(below) == 0 && !c.differs(was.stamp, now.stamp) {
			return nil, nil
		}
	}
	t, err := c.touch(d, now.name, p)
	if !t.Head.IsDir() {
		below = nil // a running command has just removed it
	} else if !now.isDir() {
		below, err = c.descend(d, start, p, was, false) // or just made it
	}
	t.Covers = t.Covers || !kept
	return append([]Touch{t}, below...), err
}

func (c comparison) descend(d *tree.Dir, start startDir, p tree.Path, was *mark, kept bool) ([]Touch, error) {
	sub, err := d.Sub(p.Base())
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
