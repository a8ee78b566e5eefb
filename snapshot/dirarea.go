package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A dirArea is what btrfs, a ZFS clone and a copy have in common: base and head are whole trees.
type dirArea struct {
	areaRecord
	dir        tree.Path
	base, head *tree.Root
	skip       skipList
	// copied means that the base is a plain copy, so its inodes differ from the real files' and the head's.
	copied bool
}

func openDirArea(at Place) (*dirArea, error) {
	r, err := readRecord(at.Dir)
	if err != nil {
		return nil, err
	}
	rel := cmp.Or(string(r.Below), at.Root.Rel(r.top(at.Root)))
	return &dirArea{
		areaRecord: r, dir: at.Dir, skip: at.skipped(),
		base: &tree.Root{Real: at.Dir.Join("base").Join(rel), At: at.Root},
		head: &tree.Root{Real: at.Dir.Join("head").Join(rel), At: at.Root},
	}, nil
}

// verify makes sure that both trees are there. A missing head would look like the deletion of everything.
func (a *dirArea) verify() error { return errors.Join(mustExist(a.base), mustExist(a.head)) }

func mustExist(r *tree.Root) error {
	d, err := r.OpenDir(r.At)
	if err != nil {
		return hint.With(fmt.Errorf("the session's files are missing: %w", err), "mount their filesystem again, or discard the session")
	}
	d.Close()
	return nil
}

// racy reports whether a base entry with this ctime changed in the clock tick of the snapshot. A second
// change in that tick would have left the ctime as it was.
func (a *dirArea) racy(ctime int64) bool { return !a.copied && ctime >= a.Since }

func (a *dirArea) Mount() (Mount, error)          { return Mount{Bind: a.head.Real}, nil }
func (a *dirArea) Head() tree.Reader              { return skippingReader{a.head, a.skip} }
func (a *dirArea) Base() tree.Reader              { return baseReader{skippingReader{a.base, a.skip}, a} }
func (a *dirArea) Forget(tree.Path) (bool, error) { return false, nil }

// Yield never gives up a directory: no real file would show through where the directory had been.
func (a *dirArea) Yield(tree.Path, []Touch) (tree.Path, error) { return "", nil }

func (a *dirArea) Put(p tree.Path, n tree.Node) error {
	inTree := p.In(a.head.At) && !a.skip.hides(p)
	removesTop := p == a.head.At && !n.IsDir()
	if !inTree || removesTop {
		return fmt.Errorf("%s cannot be set in the session's copy of %s", p, a.head.At)
	}
	return a.head.Put(p, n)
}

// Touched compares the head with the snapshot that it came from.
func (a *dirArea) Touched(ctx context.Context) ([]Touch, error) {
	d, err := a.base.OpenDir(a.base.At)
	if err != nil {
		return nil, err
	}
	defer d.Close()
	top, err := d.Lstat(".")
	if err != nil {
		return nil, err
	}
	return a.touchedSince(ctx, snapshotDir{d, a.skip}, inodeStateOf(top))
}

// usageOf adds up what the touched files of an area hold that no other file shares.
func usageOf(ctx context.Context, a Area) (int64, error) {
	touched, err := a.Touched(ctx)
	if err != nil {
		return 0, err
	}
	var total atomic.Int64
	err = tree.Spread(ctx, len(touched), func(from, to int) error {
		for _, t := range touched[from:to] {
			size, err := tree.OwnBytes(t.Head)
			if err != nil && !errors.Is(err, tree.ErrChanged) {
				return err
			}
			total.Add(size)
		}
		return nil
	})
	return total.Load(), err
}

// A skippingReader reads a tree without the state directories in it.
type skippingReader struct {
	root *tree.Root
	skip skipList
}

func (r skippingReader) Stat(p tree.Path) (tree.Node, error) {
	if r.skip.hides(p) {
		return tree.Node{}, nil
	}
	return r.root.Stat(p)
}

func (r skippingReader) List(p tree.Path) ([]string, error) {
	if r.skip.hides(p) {
		return nil, nil
	}
	names, err := r.root.List(p)
	return r.skip.filter(p, names), err
}

// A baseReader reads a base. It reports an inode number of 0 for an entry whose inode number and times
// cannot prove that the real file is unchanged.
type baseReader struct {
	tree.Reader
	area *dirArea
}

func (r baseReader) Stat(p tree.Path) (tree.Node, error) {
	n, err := r.Reader.Stat(p)
	if r.area.copied || r.area.racy(n.Ctime) {
		n.Ino = 0
	}
	return n, err
}
