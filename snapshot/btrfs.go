package snapshot

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// btrfsBackend keeps two snapshots of the subvolume that holds the tree: Dir/base, which is
// read-only, and Dir/head.
type btrfsBackend struct{}

func (btrfsBackend) Check(root tree.Path) error {
	if err := checkOnBtrfs(root); err != nil {
		return hint.With(err, "use --backend auto")
	}
	top, err := subvolumeOf(root)
	if err == nil {
		err = checkOwnsSubvolume(top, "make the workspace a subvolume of your own, or use --backend overlay")
	}
	if err == nil {
		_, err = soleMount(root)
	}
	return err
}

func checkOnBtrfs(p tree.Path) error {
	magic, err := filesystemOf(p)
	if err == nil && magic != unix.BTRFS_SUPER_MAGIC {
		return fmt.Errorf("%s is not on btrfs", p)
	}
	return err
}

func checkOwnsSubvolume(top tree.Path, next string) error {
	n, err := tree.Live().Stat(top)
	if uid := os.Geteuid(); err == nil && uid != 0 && int(n.UID) != uid {
		return hint.New(fmt.Sprintf("the subvolume %s belongs to another user, so you cannot snapshot it", top), next)
	}
	return err
}

func (btrfsBackend) Create(ctx context.Context, at Place, _ Progress) error {
	top, err := subvolumeOf(at.Root)
	if err != nil {
		return err
	}
	nested, err := nestedBelow(ctx, top, at.Root, at.skipped())
	if err != nil {
		return err
	}
	since, err := nextKernelTick()
	base := at.Dir.Join("base")
	if err == nil {
		err = snapshotAll(top, base, nested, true)
	}
	if err == nil {
		err = snapshotAll(base, at.Dir.Join("head"), nested, false)
	}
	if err == nil {
		err = setFlags(base, flagReadOnly)
	}
	if err != nil {
		return err
	}
	return areaRecord{Since: since, Depth: depthBelow(at.Root, top), Below: []byte(at.Root.Rel(top))}.write(at.Dir)
}

// nestedBelow lists the subvolumes below root, relative to the top of the one that holds root.
func nestedBelow(ctx context.Context, top, root tree.Path, skip skipList) ([]string, error) {
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	nested, err := nestedIn(ctx, root, skip)
	for i, rel := range nested {
		nested[i] = path.Join(root.Rel(top), rel)
	}
	return nested, err
}

func (btrfsBackend) Open(at Place) (Area, error) {
	a, err := openDirArea(at)
	if err != nil {
		return nil, err
	}
	return btrfsArea{a}, a.verify()
}

func (btrfsBackend) Destroy(at Place) error {
	if err := tree.RemoveAll(at.Dir.Join(recordName)); err != nil {
		return err
	}
	if err := errors.Join(destroySubvolume(at.Dir.Join("head")), destroySubvolume(at.Dir.Join("base"))); err != nil {
		return err
	}
	return tree.RemoveAll(at.Dir)
}

type btrfsArea struct{ *dirArea }

func (a btrfsArea) Base() tree.Reader { return btrfsBase{a.dirArea.Base(), a} }

func (a btrfsArea) Touched(ctx context.Context) ([]Touch, error) {
	return withWritableBase(a, func() ([]Touch, error) { return a.dirArea.Touched(ctx) })
}

func (a btrfsArea) Usage(ctx context.Context) (int64, error) { return usageOf(ctx, a) }

func (a btrfsArea) Fork(ctx context.Context, dir tree.Path, _ bool) error {
	for _, side := range []*tree.Root{a.base, a.head} {
		top := a.top(side.Real)
		nested, err := withWritableBase(a, func() ([]string, error) { return nestedBelow(ctx, top, side.Real, nil) })
		if err == nil {
			err = snapshotAll(top, dir.Join(top.Base()), nested, side == a.base)
		}
		if err != nil {
			return err
		}
	}
	if err := setFlags(dir.Join("base"), flagReadOnly); err != nil {
		return err
	}
	return a.write(dir)
}

// withWritableBase calls read. If that is refused, it clears the base's read-only flag and calls read
// again. An entry that denies its owner access (chmod 0) can be read only by changing its mode briefly,
// which the flag forbids.
func withWritableBase[T any](a btrfsArea, read func() (T, error)) (T, error) {
	result, err := read()
	if !errors.Is(err, unix.EACCES) {
		return result, err
	}
	if thawErr := setFlags(a.dir.Join("base"), 0); thawErr != nil {
		return result, errors.Join(err, thawErr)
	}
	return read()
}

// A btrfsBase reads a base through withWritableBase.
type btrfsBase struct {
	base tree.Reader
	area btrfsArea
}

func (b btrfsBase) List(p tree.Path) ([]string, error) {
	return withWritableBase(b.area, func() ([]string, error) { return b.base.List(p) })
}

func (b btrfsBase) Stat(p tree.Path) (tree.Node, error) {
	n, err := withWritableBase(b.area, func() (tree.Node, error) { return b.base.Stat(p) })
	if n.Content != nil {
		n.Content = btrfsContent{n.Content, b.area}
	}
	return n, err
}

type btrfsContent struct {
	content tree.Content
	area    btrfsArea
}

func (c btrfsContent) Open() (tree.Stream, error) { return withWritableBase(c.area, c.content.Open) }
