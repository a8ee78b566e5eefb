package rootfs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/moby/sys/mount"
	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
)

const readOnly = unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NODEV | unix.MOUNT_ATTR_NOSUID

func openPath(path string) (int, error) {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, &os.PathError{Op: "open", Path: path, Err: err}
	}
	return fd, nil
}

// cloneMounts returns a detached copy of the mounts at and below a path.
func cloneMounts(dir int, path string) (int, error) {
	return unix.OpenTree(dir, path, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE|unix.AT_EMPTY_PATH|unix.AT_NO_AUTOMOUNT)
}

// open opens a path of the view. Only its last element may be a symlink, which is not followed.
func (b *builder) open(path string) (fd int, st unix.Stat_t, err error) {
	return openBelow(b.root, path)
}

func openBelow(root int, path string) (fd int, st unix.Stat_t, err error) {
	fd, err = unix.Openat2(root, "."+path, &unix.OpenHow{
		Flags:   unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC,
		Resolve: unix.RESOLVE_NO_SYMLINKS,
	})
	if err != nil {
		return -1, st, err
	}
	if err = unix.Fstat(fd, &st); err != nil {
		unix.Close(fd)
	}
	return fd, st, err
}

func isDir(st unix.Stat_t) bool { return st.Mode&unix.S_IFMT == unix.S_IFDIR }

// openMountPoint opens the path on which m goes. If the path is in a tmpfs of the sandbox's own, it is
// made first.
func (b *builder) openMountPoint(m *wire.Mount, dir bool) (int, error) {
	if m.Create {
		stub := wire.Mount{Kind: wire.File, Path: m.Path, Mode: 0o755, Create: true}
		if dir {
			stub.Kind = wire.Dir
		}
		if err := b.create(&stub); err != nil {
			return -1, err
		}
	}
	fd, st, err := b.open(m.Path)
	if err == nil && (isDir(st) != dir || st.Mode&unix.S_IFMT == unix.S_IFLNK) {
		unix.Close(fd)
		return -1, unix.ENOTDIR
	}
	return fd, err
}

func (b *builder) attach(source int, m *wire.Mount) error {
	var st unix.Stat_t
	if err := unix.Fstat(source, &st); errors.Is(err, unix.EACCES) || errors.Is(err, unix.ENOTCONN) {
		st.Mode = unix.S_IFDIR // A FUSE mount that is another user's, or whose server has gone.
	} else if err != nil {
		return os.NewSyscallError("fstat", err)
	}
	target, err := b.openMountPoint(m, isDir(st))
	if err != nil {
		return err
	}
	defer unix.Close(target)
	return os.NewSyscallError("move_mount", unix.MoveMount(source, "", target, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH))
}

func (b *builder) mountNew(m *wire.Mount, fstype, options string) error {
	target, err := b.openMountPoint(m, true)
	if err != nil {
		return err
	}
	defer unix.Close(target)
	err = mount.Mount(fstype, wire.FDPath(target), fstype, options)
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		return os.NewSyscallError("mount "+fstype, errno)
	}
	return err
}

// create makes an entry, and its parents, in a tmpfs of the sandbox's own.
func (b *builder) create(m *wire.Mount) error {
	if !m.Create {
		return nil // The real entry is in the view already, because it was passed or captured.
	}
	dir, _, err := b.open(filepath.Dir(m.Path))
	if errors.Is(err, unix.ENOENT) {
		if err = b.create(&wire.Mount{Kind: wire.Dir, Path: filepath.Dir(m.Path), Mode: 0o755, Create: true}); err == nil {
			dir, _, err = b.open(filepath.Dir(m.Path))
		}
	}
	if isGone(err) {
		return nil
	} else if err != nil {
		return err
	}
	defer unix.Close(dir)
	return createIn(dir, m)
}

// createIn makes an entry in its parent directory, unless the name is taken.
func createIn(dir int, m *wire.Mount) (err error) {
	name := filepath.Base(m.Path)
	switch m.Kind {
	case wire.Dir:
		err = unix.Mkdirat(dir, name, uint32(m.Mode))
	case wire.Symlink:
		err = unix.Symlinkat(m.Source, dir, name)
	default:
		if err = unix.Mknodat(dir, name, unix.S_IFREG|uint32(m.Mode), 0); err == nil && m.Data != "" {
			err = os.WriteFile(wire.FDPath(dir)+"/"+name, []byte(m.Data), 0)
		}
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// restrict sets attributes on the attached mount whose root is fd, and on all below it.
func restrict(fd int, attrs uint64) error {
	err := unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: attrs})
	if errors.Is(err, unix.ENOSYS) {
		return restrictEach(fd, attrs)
	}
	return os.NewSyscallError("mount_setattr", err)
}

// restrictEach does the work of restrict on Linux 5.11, which has no mount_setattr.
func restrictEach(fd int, attrs uint64) error {
	top, err := os.Readlink(wire.FDPath(fd))
	if err != nil {
		return err
	}
	mounts, err := mountinfo.GetMounts(func(m *mountinfo.Info) (skip, stop bool) { return !wire.Within(m.Mountpoint, top), false })
	if err != nil {
		return err
	}
	for _, m := range mounts {
		// A remount must repeat the flags that are locked. If it gives no atime flag, the kernel keeps the old one.
		options := "remount,bind,ro"
		for _, flag := range []string{"nosuid", "nodev", "noexec"} {
			alreadySet := strings.Contains(m.Options, flag)
			wanted := attrs == readOnly && flag != "noexec"
			if alreadySet || wanted {
				options += "," + flag
			}
		}
		// A mount that no path leads to cannot be remounted, but the command cannot write to it either.
		if err := mount.Mount("", m.Mountpoint, "", options); err != nil && !isGone(err) && !errors.Is(err, unix.EINVAL) {
			return err
		}
	}
	return nil
}
