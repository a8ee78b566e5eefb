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

// A fileStamp is what an entry looked like at one time: enough to tell later whether it has changed.
type fileStamp struct {
	name string
	inodeState
	below []fileStamp // sorted by name; filled only by scan
}

// An inodeState is the part of an entry's status that any change alters. Unlike tree.Stamp, it trusts
// the ctime even of an entry that denies its owner access.
type inodeState struct {
	kind                      tree.Kind
	ino                       uint64 // 0 matches nothing
	btime, ctime, mtime, size int64
}

func inodeStateOf(e tree.Entry) inodeState {
	return inodeState{e.Kind, e.Ino, e.Btime, e.Ctime, e.Mtime, e.Size}
}

func (s inodeState) isDir() bool { return s.kind == tree.Directory }

func (s inodeState) sameInode(o inodeState) bool {
	sameNumber := s.ino != 0 && s.ino == o.ino
	return sameNumber && s.kind == o.kind && s.btime == o.btime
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

// stampsIn returns the stamps of the entries of d, which stands for p.
func stampsIn(pool *walkPool, d *tree.Dir, p tree.Path, skip skipList) ([]fileStamp, error) {
	names, err := d.Names()
	if tree.Missing(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	names = skip.filter(p, names)
	stamps := make([]fileStamp, len(names))
	err = pool.batches(len(names), func(i int) error {
		e, err := d.Lstat(names[i])
		stamps[i] = fileStamp{name: names[i], inodeState: inodeStateOf(e)}
		return err
	})
	return slices.DeleteFunc(stamps, func(m fileStamp) bool { return m.kind == tree.Absent }), err
}

// isOthersPrivateDir reports whether err, from listing d, means that d is another user's private directory.
func isOthersPrivateDir(d *tree.Dir, err error) bool {
	if !errors.Is(err, unix.EACCES) {
		return false
	}
	e, err := d.Lstat(".")
	return err == nil && int(e.UID) != unix.Geteuid()
}

// scan returns the stamps of a whole tree. It does not look into other users' private directories.
func scan(ctx context.Context, r *tree.Root, skip skipList) (top fileStamp, err error) {
	d, err := r.OpenDir(r.At)
	if err != nil {
		return top, err
	}
	defer d.Close()
	e, err := d.Lstat(".")
	if err != nil {
		return top, err
	}
	top.inodeState = inodeStateOf(e)
	err = withWalkPool(ctx, func(pool *walkPool) error { return top.fill(pool, d, r.At, skip) })
	return top, err
}

func (m *fileStamp) fill(pool *walkPool, d *tree.Dir, p tree.Path, skip skipList) (err error) {
	if m.below, err = stampsIn(pool, d, p, skip); isOthersPrivateDir(d, err) {
		return nil
	} else if err != nil {
		return err
	}
	var dirs []*fileStamp
	for i := range m.below {
		if m.below[i].isDir() {
			dirs = append(dirs, &m.below[i])
		}
	}
	return pool.eachIn(d, len(dirs), func(i int) error {
		sub, err := d.Enter(dirs[i].name)
		if tree.Missing(err) {
			return nil
		} else if err != nil {
			return err
		}
		defer sub.Close()
		return dirs[i].fill(pool, sub, p.Join(dirs[i].name), skip)
	})
}

// all yields m, which stands for p, and everything below it, parents first.
func (m *fileStamp) all(p tree.Path) func(yield func(tree.Path, *fileStamp) bool) {
	return func(yield func(tree.Path, *fileStamp) bool) { m.visit(p, yield) }
}

func (m *fileStamp) visit(p tree.Path, yield func(tree.Path, *fileStamp) bool) bool {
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

// pairs yields the stamps of two sorted lists, matched by name. The side that lacks a name gets the
// stamp of an absent entry.
func pairs(a, b []fileStamp) func(yield func(x, y *fileStamp) bool) {
	return func(yield func(x, y *fileStamp) bool) {
		for more := true; more && len(a)+len(b) > 0; {
			switch {
			case len(b) == 0 || (len(a) > 0 && a[0].name < b[0].name):
				more, a = yield(&a[0], &fileStamp{name: a[0].name}), a[1:]
			case len(a) == 0 || b[0].name < a[0].name:
				more, b = yield(&fileStamp{name: b[0].name}, &b[0]), b[1:]
			default:
				more, a, b = yield(&a[0], &b[0]), a[1:], b[1:]
			}
		}
	}
}

// encode appends m in its stored form. That form has no version of its own: recordVersion covers it.
func (m *fileStamp) encode(out []byte) []byte {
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
func (m *fileStamp) decode(in []byte) (rest []byte, ok bool) {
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
	*m = fileStamp{string(in[:name]), inodeState{tree.Kind(field[0]), uint64(field[1]), field[2], field[3], field[4], field[5]}, make([]fileStamp, below)}
	in = in[name:]
	for i := range m.below {
		if in, ok = m.below[i].decode(in); !ok {
			return nil, false
		}
	}
	return in, true
}

// child returns the stamp of the named entry in m, or that of an absent entry if m has none.
func (m *fileStamp) child(name string) *fileStamp {
	if i, ok := slices.BinarySearchFunc(m.below, name, func(c fileStamp, name string) int { return strings.Compare(c.name, name) }); ok {
		return &m.below[i]
	}
	return &fileStamp{name: name}
}
