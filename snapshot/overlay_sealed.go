package snapshot

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// A sealed layer lies beside the areas that share it:
//
//	shared-ID/tree            the layer
//	shared-ID/users/A         one for each area A that needs the layer; the last area to leave removes the layer
//	A/sealed/NNNNNN           a symlink to the layer's directory; the highest number is on top
const sharedPrefix = "shared-"

// maxSealed bounds the cost of a lookup through the stack. Past it, the layers are squashed.
const maxSealed = 16

// sealedLinks returns the links of the area in dir, bottom first.
func sealedLinks(dir tree.Path) ([]string, error) {
	names, err := tree.Live().List(dir.Join("sealed"))
	for i, name := range names {
		names[i] = string(dir.Join("sealed").Join(name))
	}
	return names, err
}

func listSealed(dir tree.Path) ([]string, error) {
	links, err := sealedLinks(dir)
	if err != nil {
		return nil, err
	}
	var layers []string
	for _, link := range slices.Backward(links) {
		shared, err := os.Readlink(link)
		if err != nil {
			return nil, err
		}
		layers = append(layers, filepath.Join(shared, "tree"))
	}
	return layers, nil
}

// useSealed puts a shared layer on top of an area's sealed ones.
func useSealed(dir tree.Path, shared string) error {
	links, err := sealedLinks(dir)
	number := 0
	if err == nil && len(links) > 0 {
		_, err = fmt.Sscanf(filepath.Base(links[len(links)-1]), "%06d", &number)
	}
	if err == nil {
		err = os.MkdirAll(string(dir.Join("sealed")), 0o700)
	}
	if err == nil {
		err = os.WriteFile(filepath.Join(shared, "users", dir.Base()), nil, 0o600)
	}
	if err != nil {
		return err
	}
	return os.Symlink(shared, fmt.Sprintf("%s/sealed/%06d", dir, number+1))
}

func shareSealed(layers []string, dir tree.Path) error {
	for _, layer := range slices.Backward(layers) {
		if err := useSealed(dir, filepath.Dir(layer)); err != nil {
			return err
		}
	}
	return nil
}

// releaseSealed releases an area's sealed layers, except the keep topmost ones. It works from the bottom
// up, so that a crash never leaves a layer without the layers that cover it.
func releaseSealed(dir tree.Path, keep int) error {
	links, err := sealedLinks(dir)
	if err != nil {
		return err
	}
	for _, link := range links[:max(0, len(links)-keep)] {
		shared, err := os.Readlink(link)
		if err == nil {
			err = os.Remove(link)
		}
		if err == nil {
			err = Collect(tree.Path(shared))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Collect takes a directory that lies beside areas' directories. It removes the directory if a back end
// made it for areas to share and no area uses it. The caller must not race with a Fork that is making it.
func Collect(shared tree.Path) error {
	if !strings.HasPrefix(shared.Base(), sharedPrefix) {
		return nil
	}
	users, err := tree.Live().List(shared.Join("users"))
	if err != nil {
		return err
	}
	for _, user := range users {
		layers, err := listSealed(shared.Dir().Join(user))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if inUse := slices.Contains(layers, string(shared.Join("tree"))); inUse {
			return nil
		}
	}
	return tree.RemoveAll(shared)
}

func (a *overlayArea) newSealed(root tree.Node) (tree.Path, error) {
	shared := a.dir.Dir().Join(sharedPrefix + rand.Text()[:12])
	if err := os.MkdirAll(string(shared.Join("users")), 0o700); err != nil {
		return "", err
	}
	return shared, tree.Live().Put(shared.Join("tree"), root)
}

// seal turns the upper layer into a sealed one. The head is the same after every step.
func (a *overlayArea) seal(ctx context.Context, root tree.Node) error {
	upper := tree.Path(a.layers.Upper)
	if names, err := tree.Live().List(upper); err != nil || len(names) == 0 {
		return err
	}
	// Moving a directory takes write permission on it.
	movable := root
	movable.Perm |= 0o700
	shared, err := a.newSealed(movable)
	if err == nil {
		err = useSealed(a.dir, string(shared))
	}
	if err == nil {
		err = os.Chmod(string(upper), fs.FileMode(movable.Perm&0o777))
	}
	if err == nil {
		err = unix.Renameat2(unix.AT_FDCWD, string(upper), unix.AT_FDCWD, string(shared.Join("tree")), unix.RENAME_EXCHANGE)
	}
	// The upper layer gets its mode back, and the list of layers is read again, even after an error.
	if err := errors.Join(err, tree.Live().Put(upper, root), a.reload()); err != nil || len(a.layers.Sealed) <= maxSealed {
		return err
	}
	if shared, err = a.newSealed(root); err == nil {
		err = a.layers.Stack().Squash(ctx, shared.Join("tree"), true)
	}
	if err == nil {
		err = useSealed(a.dir, string(shared))
	}
	if err == nil {
		err = releaseSealed(a.dir, 1)
	}
	return errors.Join(err, a.reload())
}
