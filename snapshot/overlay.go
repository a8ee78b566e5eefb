package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	cfs "github.com/containerd/continuity/fs"
	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/overlay"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// overlayBackend keeps changes in an upper layer over the live files. It has no frozen base.
type overlayBackend struct{}

func (overlayBackend) Check(tree.Path) error { return nil } // Only a mount can tell whether overlayfs works.

func (overlayBackend) Create(_ context.Context, at Place, _ Progress) error {
	root, err := tree.Live().Stat(at.Root)
	if err != nil {
		return err
	}
	return createLayers(at.Dir, root)
}

// createLayers makes an empty upper layer, whose top stands for root.
func createLayers(dir tree.Path, root tree.Node) error {
	if err := os.Mkdir(string(dir.Join("work")), 0o700); err != nil {
		return err
	}
	return tree.Live().Put(dir.Join("upper"), root)
}

func (overlayBackend) Open(at Place) (Area, error) { return openOverlayArea(at, at.Root) }

func (overlayBackend) Destroy(at Place) error {
	if err := releaseSealed(at.Dir, 0); err != nil {
		return err
	}
	return tree.RemoveAll(at.Dir)
}

type overlayArea struct {
	dir    tree.Path
	layers overlay.Layers
}

func openOverlayArea(at Place, lower tree.Path) (*overlayArea, error) {
	a := &overlayArea{at.Dir, overlay.Layers{
		Root: string(at.Root), Lower: string(lower), Upper: string(at.Dir.Join("upper")), Work: string(at.Dir.Join("work")),
	}}
	if err := a.reload(); err != nil {
		return nil, err
	}
	for _, dir := range append([]string{a.layers.Upper}, a.layers.Sealed...) {
		if _, err := os.Lstat(dir); errors.Is(err, fs.ErrNotExist) {
			return nil, hint.New(fmt.Sprintf("the layer %s is missing", dir), "mount its filesystem again, or discard the session")
		}
	}
	return a, nil
}

func (a *overlayArea) reload() (err error) {
	a.layers.Sealed, err = listSealed(a.dir)
	return err
}

func (a *overlayArea) Mount() (Mount, error) { return Mount{Layers: &a.layers}, nil }
func (a *overlayArea) Head() tree.Reader     { return a.layers.Stack() }
func (a *overlayArea) Base() tree.Reader     { return nil }

func (a *overlayArea) Touched(ctx context.Context) ([]Touch, error) {
	return a.layers.Stack().Items(ctx)
}

func (a *overlayArea) TouchedWith(ctx context.Context, shortcut overlay.Shortcut) ([]Touch, error) {
	return a.layers.Stack().ItemsWith(ctx, shortcut)
}

func (a *overlayArea) Put(p tree.Path, n tree.Node) error { return a.layers.Stack().Put(p, n) }

func (a *overlayArea) Forget(p tree.Path) (bool, error) {
	if a.layers.Lower != a.layers.Root {
		return false, nil // The lower layer is a snapshot, so forgetting would not show the real files.
	}
	return a.layers.Stack().Forget(p)
}

func (a *overlayArea) Yield(p tree.Path, below []Touch) (tree.Path, error) {
	if a.layers.Lower != a.layers.Root {
		return "", nil
	}
	return a.layers.Stack().Yield(p, below)
}

func (a *overlayArea) Fork(ctx context.Context, dir tree.Path, running bool) error {
	root, err := a.Head().Stat(tree.Path(a.layers.Root))
	if err == nil && !running {
		err = a.seal(ctx, root)
	}
	if err == nil {
		err = createLayers(dir, root)
	}
	if err == nil {
		err = shareSealed(a.layers.Sealed, dir)
	}
	if err != nil || !running {
		return err
	}
	// A mounted upper layer cannot be sealed, so the fork gets a copy of it.
	top := a.layers
	top.Sealed = nil
	return top.Stack().Squash(ctx, dir.Join("upper"), false)
}

func (a *overlayArea) Usage(ctx context.Context) (int64, error) {
	usage, err := cfs.DiskUsage(ctx, a.layers.Upper)
	if !errors.Is(err, unix.EACCES) && !errors.Is(err, fs.ErrNotExist) {
		return usage.Size, err
	}
	// The command has denied a directory's owner access, or is still removing files.
	items, err := a.Touched(ctx)
	usage.Size = 0
	for _, it := range items {
		usage.Size += it.Head.Size
	}
	return usage.Size, err
}
