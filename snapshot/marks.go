package snapshot

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// A mark is what an entry looked like at one time: enough to tell later whether it has changed.
type mark struct {
	name string
	stamp
	below []mark // sorted by name; filled only by scan
}

// A stamp differs from tree.Stamp in trusting the ctime alone, also for an unreadable entry.
type stamp struct {
	kind                      tree.Kind
	ino                       uint64 // 0 matches nothing
	btime, ctime, mtime, size int64
}

func stampOf(e tree.Entry) stamp { return stamp{e.Kind, e.Ino, e.Btime, e.Ctime, e.Mtime, e.Size} }

func (s stamp) isDir() bool { return s.kind == tree.Directory }

func (s stamp) sameInode(o stamp) bool {
	return s.ino != 0 && s.ino == o.ino && s.kind == o.kind && s.btime == o.btime
}

// skipList holds the paths that are not part of a tree.
type skipList []tree.Path

func (at Place) skipped() skipList {
	return slices.DeleteFunc(append(skipList{at.Dir}, at.Skip...), func(p tree.Path) bool { return !p.Below(at.Root) })
}

func (s skipList) hides(p tree.Path) bool { return slices.ContainsFunc(s, p.In) }

func (s skipList) filter(dir tree.Path, names []string) []string {
	for _, p := range s {
		if p.Dir() == dir {
			names = slices.DeleteFunc(names, func(name string) bool { return name == p.Base() })
		}
	}
	return names
}

// marksIn marks the entries of d, which stands for p.
func marksIn(c *crew, d *tree.Dir, p tree.Path, skip skipList) ([]mark, error) {
	names, err := d.Names()
	if tree.Missing(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	names = skip.filter(p, names)
	marks := make([]mark, len(names))
	err = c.batches(len(names), func(i int) error {
		e, err := d.Lstat(names[i])
		marks[i] = mark{name: names[i], stamp: stampOf(e)}
		return err
	})
	return slices.DeleteFunc(marks, func(m mark) bool { return m.kind == tree.Absent }), err
}

// closedToUs reports whether err, from listing d, means that d is another user's private directory.
func closedToUs(d *tree.Dir, err error) bool {
	if !errors.Is(err, unix.EACCES) {
		return false
	}
	e, err := d.Lstat(".")
	return err == nil && int(e.UID) != unix.Geteuid()
}

// scan marks a whole tree. It does not look into directories that are closed to this user.
func scan(ctx context.Context, r *tree.Root, skip skipList) (top mark, err error) {
	d, err := r.OpenDir(r.At)
	if err != nil {
		return top, err
	}
	defer d.Close()
	e, err := d.Lstat(".")
	if err != nil {
		return top, err
	}
	top.stamp = stampOf(e)
	err = withCrew(ctx, func(c *crew) error { return top.fill(c, d, r.At, skip) })
	return top, err
}

func (m *mark) fill(c *crew, d *tree.Dir, p tree.Path, skip skipList) (err error) {
	if m.below, err = marksIn(c, d, p, skip); closedToUs(d, err) {
		return nil
	} else if err != nil {
		return err
	}
	var dirs []*mark
	for i := range m.below {
		if m.below[i].isDir() {
			dirs = append(dirs, &m.below[i])
		}
	}
	return c.each(len(dirs), func(i int) error {
		sub, err := d.Sub(dirs[i].name)
		if tree.Missing(err) {
			return nil
		} else if err != nil {
			return err
		}
		defer sub.Close()
		return dirs[i].fill(c, sub, p.Join(dirs[i].name), skip)
	})
}

// all yields m, which stands for p, and everything below it, parents first.
func (m *mark) all(p tree.Path) func(yield func(tree.Path, *mark) bool) {
	return func(yield func(tree.Path, *mark) bool) { m.visit(p, yield) }
}

func (m *mark) visit(p tree.Path, yield func(tree.Path, *mark) bool) bool {
	if !yield(p, m) {
		return false
	}
	for i := range m.below {
		if !m.below[i].visit(p.Join(m.below[i].name), yield) {
			return false
		}
	}
	return true
}

// pairs yields the marks of two sorted lists by name. The side that lacks a name is an absent mark.
func pairs(a, b []mark) func(yield func(x, y *mark) bool) {
	return func(yield func(x, y *mark) bool) {
		for more := true; more && len(a)+len(b) > 0; {
			switch {
			case len(b) == 0 || len(a) > 0 && a[0].name < b[0].name:
				more, a = yield(&a[0], &mark{name: a[0].name}), a[1:]
			case len(a) == 0 || b[0].name < a[0].name:
				more, b = yield(&mark{name: b[0].name}, &b[0]), b[1:]
			default:
				more, a, b = yield(&a[0], &b[0]), a[1:], b[1:]
			}
		}
	}
}

// encode appends m in the stored form, whose version is the record's.
func (m *mark) encode(out []byte) []byte {
	for _, n := range [...]int64{int64(m.kind), int64(m.ino), m.btime, m.ctime, m.mtime, m.size, int64(len(m.name)), int64(len(m.below))} {
		out = binary.AppendVarint(out, n)
	}
	out = append(out, m.name...)
	for i := range m.below {
		out = m.below[i].encode(out)
	}
	return out
}

// decode reads m from the front of in, and returns the rest.
func (m *mark) decode(in []byte) (rest []byte, ok bool) {
	var field [8]int64
	for i := range field {
		var size int
		if field[i], size = binary.Varint(in); size <= 0 {
			return nil, false
		}
		in = in[size:]
	}
	name, below := uint64(field[6]), uint64(field[7])
	if name > uint64(len(in)) || below > uint64(len(in)/len(field)) {
		return nil, false
	}
	*m = mark{string(in[:name]), stamp{tree.Kind(field[0]), uint64(field[1]), field[2], field[3], field[4], field[5]}, make([]mark, below)}
	in = in[name:]
	for i := range m.below {
		if in, ok = m.below[i].decode(in); !ok {
			return nil, false
		}
	}
	return in, true
}

// child returns the mark of a name in m, which is absent if there is none.
func (m *mark) child(name string) *mark {
	if i, ok := slices.BinarySearchFunc(m.below, name, func(c mark, name string) int { return strings.Compare(c.name, name) }); ok {
		return &m.below[i]
	}
	return &mark{name: name}
}
