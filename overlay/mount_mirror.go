package overlay

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/containerd/continuity/sysx"
	"golang.org/x/sys/unix"
)

// A Mountpoint is what the layers hold for one path.
type Mountpoint struct {
	// Upper is where the path is, or would be, in the upper layer.
	Upper string
	// Sealed are the path's directories in the sealed layers that show through, topmost first.
	Sealed []string
	// Covered means that a layer hides the real path, by deleting or replacing it or an ancestor.
	Covered bool
	// Dir means that a layer has a directory that shows at the path.
	Dir bool
}

// MountpointAt looks up a path at or below Root. An overlay that is mounted at the path ignores what the
// layers hold above that path, such as a deleted ancestor. So whoever mounts it must take the answer into account.
func (l *Layers) MountpointAt(path string) (Mountpoint, error) {
	names := l.namesTo(path)
	m := Mountpoint{Upper: l.UpperPath(path)}
	for i, layer := range append([]string{l.Upper}, l.Sealed...) {
		dir, covers, err := descendLayer(layer, names)
		if err != nil {
			return m, err
		}
		m.Dir = m.Dir || dir != ""
		if dir != "" && i > 0 {
			m.Sealed = append(m.Sealed, dir)
		}
		if m.Covered = covers; covers {
			break
		}
	}
	return m, nil
}

// UpperPath returns where a path at or below Root is, or would be, in the upper layer.
func (l *Layers) UpperPath(path string) string {
	return filepath.Join(l.Upper, strings.TrimPrefix(path, l.Root))
}

func (l *Layers) namesTo(path string) []string {
	return strings.FieldsFunc(strings.TrimPrefix(path, l.Root), func(r rune) bool { return r == '/' })
}

// descendLayer returns the layer's directory at names, if it has one, and whether the layer hides
// what the layers below have there.
func descendLayer(layer string, names []string) (dir string, covers bool, err error) {
	dir = layer
	for _, name := range names {
		dir = filepath.Join(dir, name)
		info, err := os.Lstat(dir)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return "", covers, nil
		case err != nil:
			return "", false, err
		case !info.IsDir():
			return "", true, nil
		}
		var value [1]byte
		n, err := unix.Lgetxattr(dir, "user.overlay.opaque", value[:])
		if err != nil && !errors.Is(err, unix.ENODATA) && !errors.Is(err, unix.ENOTSUP) {
			return "", false, &os.PathError{Op: "getxattr", Path: dir, Err: err}
		}
		opaque := n == 1 && value[0] == 'y'
		covers = covers || opaque
	}
	return dir, covers, nil
}

// MirrorDir makes the upper layer's missing directories down to path. Each gets the attributes of the
// directory that it stands for, so that it is not a change. The layers must show a directory at path.
func (l *Layers) MirrorDir(path string) error {
	names := l.namesTo(path)
	for depth := 0; depth <= len(names); depth++ {
		rel := filepath.Join(names[:depth]...)
		dir := filepath.Join(l.Upper, rel)
		if info, err := os.Lstat(dir); err == nil && info.IsDir() {
			continue
		}
		at, err := l.MountpointAt(filepath.Join(l.Root, rel))
		if err != nil {
			return err
		}
		model := filepath.Join(l.Lower, rel)
		if len(at.Sealed) > 0 {
			model = at.Sealed[0]
		} else if _, err := os.Lstat(model); err != nil {
			model = filepath.Join(l.Root, rel) // A snapshot lacks what is on the mounts inside it.
		}
		if err := keepingAttrs(filepath.Dir(dir), func() error { return l.mkdirLike(dir, model) }); err != nil {
			return err
		}
	}
	return nil
}

// UnmirrorDir removes the upper layer's directory for path, if it is empty.
func (l *Layers) UnmirrorDir(path string) error {
	dir := l.UpperPath(path)
	err := keepingAttrs(filepath.Dir(dir), func() error { return os.Remove(dir) })
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// mkdirLike makes dir in the upper layer with the attributes of model. It is built beside the layer and
// renamed into place, since a kill halfway would leave it with another mode, which would be a change.
func (l *Layers) mkdirLike(dir, model string) error {
	aside, err := os.MkdirTemp(filepath.Dir(l.Upper), "mirror")
	if err != nil {
		return err
	}
	if err := MirrorAttrs(aside, model); err != nil {
		return errors.Join(err, os.Remove(aside))
	}
	if unix.Renameat2(unix.AT_FDCWD, aside, unix.AT_FDCWD, dir, unix.RENAME_NOREPLACE) == nil {
		return nil
	}
	// Only root can move a directory that its owner cannot write, and some filesystems lack the flag.
	if err := os.Remove(aside); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	if err := MirrorAttrs(dir, model); err != nil {
		return errors.Join(err, os.Remove(dir))
	}
	return nil
}

// keepingAttrs calls change, which adds or removes an entry of parent, and leaves parent's mode and
// times as they were. If the mode forbids the change, it is widened briefly.
func keepingAttrs(parent string, change func() error) (err error) {
	var st unix.Stat_t
	if err := unix.Stat(parent, &st); err != nil {
		return &os.PathError{Op: "stat", Path: parent, Err: err}
	}
	if st.Mode&0o300 != 0o300 {
		if err := unix.Chmod(parent, st.Mode&0o7777|0o300); err != nil {
			return &os.PathError{Op: "chmod", Path: parent, Err: err}
		}
		defer func() { err = errors.Join(err, unix.Chmod(parent, st.Mode&0o7777)) }()
	}
	if err := change(); err != nil {
		return err
	}
	return unix.UtimesNano(parent, []unix.Timespec{st.Atim, st.Mtim})
}

// MirrorAttrs gives path the mode, ACLs, SELinux label, user xattrs and times of model. Root also gives
// it model's owner. Neither path is followed if it is a symlink.
func MirrorAttrs(path, model string) error {
	var st unix.Stat_t
	if err := unix.Lstat(model, &st); err != nil {
		return &os.PathError{Op: "lstat", Path: model, Err: err}
	}
	if os.Geteuid() == 0 {
		// EINVAL means that the owner has no id in this user namespace.
		if err := os.Lchown(path, int(st.Uid), int(st.Gid)); err != nil && !errors.Is(err, unix.EINVAL) {
			return err
		}
	}
	if st.Mode&unix.S_IFMT != unix.S_IFLNK {
		if err := mirrorXattrs(path, model); err != nil {
			return &os.PathError{Op: "copy xattrs of", Path: model, Err: err}
		}
		if err := mirrorAccessControl(path, model); err != nil {
			return &os.PathError{Op: "copy the ACL of", Path: model, Err: err}
		}
		if err := unix.Chmod(path, st.Mode&0o7777); err != nil {
			return &os.PathError{Op: "chmod", Path: path, Err: err}
		}
	}
	times := []unix.Timespec{st.Atim, st.Mtim}
	return os.NewSyscallError("utimensat", unix.UtimesNanoAt(unix.AT_FDCWD, path, times, unix.AT_SYMLINK_NOFOLLOW))
}

func mirrorXattrs(path, model string) error {
	names, err := sysx.LListxattr(model)
	if err != nil && !errors.Is(err, unix.ENOTSUP) {
		return err
	}
	for _, name := range names {
		// If the command sets an xattr under user.overlay, a layer holds it escaped. The unescaped ones are overlayfs's own.
		own := strings.HasPrefix(name, "user.overlay.") && !strings.HasPrefix(name, "user.overlay.overlay.")
		if own || !strings.HasPrefix(name, "user.") {
			continue
		}
		value, err := sysx.LGetxattr(model, name)
		if err == nil {
			err = sysx.LSetxattr(path, name, value, 0)
		}
		// tmpfs has no user xattrs before Linux 6.6, and an unreadable model shows none.
		if err != nil && !errors.Is(err, unix.ENOTSUP) && !errors.Is(err, unix.EACCES) {
			return err
		}
	}
	return nil
}

// mirrorAccessControl gives path the label and the ACLs of model, and removes the ACLs that path has
// inherited from the state directory.
func mirrorAccessControl(path, model string) error {
	if label, err := sysx.LGetxattr(model, "security.selinux"); err == nil {
		_ = sysx.LSetxattr(path, "security.selinux", label, 0) // SELinux may forbid this, and labels are not compared.
	}
	for _, name := range []string{"system.posix_acl_access", "system.posix_acl_default"} {
		acl, err := sysx.LGetxattr(model, name)
		if err == nil {
			err = sysx.LSetxattr(path, name, acl, 0)
		} else {
			err = unix.Lremovexattr(path, name)
		}
		// EINVAL means that the ACL names someone who has no id in this user namespace.
		if err != nil && !slices.Contains([]error{unix.ENODATA, unix.ENOTSUP, unix.EINVAL}, err) {
			return err
		}
	}
	return nil
}
