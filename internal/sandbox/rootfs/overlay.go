package rootfs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
	"github.com/wouldbe-cli/wouldbe/overlay"
)

// A View is the finished filesystem.
type View struct {
	overlays []mountedOverlay
}

type mountedOverlay struct {
	root int
	// The fields below are unset for an overlay that only serves as a layer of another.
	path   string
	dev    uint64
	lowers []int
}

// Refresh makes every overlay show what its layers hold now.
func (v *View) Refresh() error {
	var errs []error
	// An overlay is refreshed before the overlays that are its layers, because it keeps their entries in use.
	for _, m := range slices.Backward(v.overlays) {
		// EINVAL means that the overlay was never attached, or that the host has deleted its mount point.
		if err := overlay.Refresh(m.root); !errors.Is(err, unix.EINVAL) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// InLower reports whether the entry at path, in a directory on device dev, is on one of the view's overlays
// and has a counterpart in a lower layer. The kernel can rename any other directory.
func (v *View) InLower(path string, dev uint64) bool {
	i := slices.IndexFunc(v.overlays, func(m mountedOverlay) bool { return m.path != "" && m.dev == dev })
	if i < 0 {
		return false
	}
	m := v.overlays[i]
	if !wire.Within(path, m.path) {
		return true // A nested sandbox shows the overlay at another path, so the layers cannot be searched.
	}
	return slices.ContainsFunc(m.lowers, func(lower int) bool {
		var st unix.Stat_t
		return unix.Fstatat(lower, "./"+strings.TrimPrefix(path, m.path), &st, unix.AT_SYMLINK_NOFOLLOW) == nil
	})
}

// openOverlay mounts m detached. Where that is impossible, the real files are shown read-only.
func (b *builder) openOverlay(m *wire.Mount) error {
	err := b.mountOverlay(m)
	if err == nil {
		return nil
	}
	if m.Required {
		return &wire.Error{Failure: wire.NoOverlay, Text: fmt.Sprintf("%s: %v", m.Path, err)}
	}
	delete(b.sources, m)
	m.Kind = wire.ReadOnly
	if fd, cloneErr := cloneMounts(unix.AT_FDCWD, m.Path); cloneErr == nil {
		b.sources[m] = fd
		b.warn(fmt.Sprintf("%s is read-only: overlayfs cannot cover it (%v)", m.Path, err))
	}
	return nil
}

func (b *builder) mountOverlay(m *wire.Mount) (err error) {
	dirs := overlay.MountDirs{Upper: m.Upper, Work: m.Work, Lowers: slices.Clone(m.Sealed)}
	if len(m.Copies) > 0 || m.Source == "" {
		layer := b.newStagePath()
		if err := CopyLayer(layer, m); err != nil {
			return err
		}
		dirs.Lowers = append(dirs.Lowers, layer)
	}
	if source := m.Source; source != "" {
		if m.Detached {
			source, err = b.attachToStage(b.sources[m])
			unix.Close(b.sources[m])
		}
		if err == nil && slices.ContainsFunc(m.Sealed, func(layer string) bool { return sameTree(layer, m.Source) }) {
			source, err = b.wrapInOverlay(source)
		}
		if err != nil {
			return err
		}
		dirs.Lowers = append(dirs.Lowers, source)
	}
	root, err := overlay.Mount(dirs, b.newStagePath())
	if err != nil {
		return err
	}
	b.sources[m] = root
	var st unix.Stat_t
	if err := unix.Fstat(root, &st); err != nil {
		return os.NewSyscallError("fstat", err)
	}
	made := mountedOverlay{root: root, path: m.Path, dev: st.Dev}
	for _, lower := range dirs.Lowers {
		fd, err := openPath(lower)
		if err != nil {
			return err
		}
		made.lowers = append(made.lowers, fd)
	}
	b.overlays = append(b.overlays, made)
	return nil
}

// sameTree reports whether layer lies inside dir and may be on the same filesystem. That is so for
// a sealed layer in the home directory.
func sameTree(layer, dir string) bool {
	resolved, err := filepath.EvalSymlinks(layer)
	var inner, outer unix.Statfs_t
	return errors.Join(err, unix.Statfs(layer, &inner), unix.Statfs(dir, &outer)) == nil &&
		inner.Type == outer.Type && wire.Within(resolved, dir)
}

// wrapInOverlay returns a path that shows dir through a read-only overlay. The kernel refuses a lower
// layer that lies inside another one, unless the two are different filesystems, as they are after this.
func (b *builder) wrapInOverlay(dir string) (string, error) {
	empty := b.newStagePath() // An overlay with no upper layer must have two lower ones.
	if err := os.Mkdir(empty, 0o700); err != nil {
		return "", err
	}
	root, err := overlay.Mount(overlay.MountDirs{Lowers: []string{dir, empty}}, b.newStagePath())
	if err != nil {
		return "", err
	}
	b.overlays = append(b.overlays, mountedOverlay{root: root})
	return b.attachToStage(root)
}

// CopyLayer makes the new directory layer, and fills it with the copies that m lists.
func CopyLayer(layer string, m *wire.Mount) error {
	if err := os.Mkdir(layer, 0o755); err != nil {
		return err
	}
	var made []string
	for _, c := range m.Copies {
		err := copyEntry(layer+"/"+c.Name, filepath.Join(m.CopyFrom, c.Name), c.Stub)
		if err == nil {
			made = append(made, c.Name)
		} else if !isGone(err) {
			return err
		}
	}
	for _, name := range slices.Backward(made) {
		err := overlay.MirrorAttrs(layer+"/"+name, filepath.Join(m.CopyFrom, name))
		if err != nil && !isGone(err) && !errors.Is(err, unix.ENOTCONN) {
			return err
		}
	}
	return nil
}

// copyEntry copies one entry, without attributes or children.
func copyEntry(path, model string, stub bool) error {
	info, err := os.Lstat(model)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return err
	case err != nil || info.IsDir(): // Only a mount point refuses to be looked at.
		return os.Mkdir(path, 0o755)
	case info.Mode().Type() == fs.ModeSymlink:
		target, err := os.Readlink(model)
		if err != nil {
			return err
		}
		return os.Symlink(target, path)
	case info.Mode().Type() == fs.ModeNamedPipe:
		return unix.Mkfifo(path, 0o600)
	case info.Mode().Type() == fs.ModeSocket:
		return unix.Mknod(path, unix.S_IFSOCK|0o600, 0)
	case stub || !info.Mode().IsRegular():
		return unix.Mknod(path, unix.S_IFREG|0o600, 0)
	}
	from, err := os.OpenFile(model, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}
