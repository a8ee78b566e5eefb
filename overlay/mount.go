package overlay

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/moby/sys/mount"
	"golang.org/x/sys/unix"
)

// MountDirs are the directories of one mount.
type MountDirs struct {
	// Lowers are the read-only layers, topmost first.
	Lowers []string
	// Upper and Work are both empty for a read-only mount. Work must not have been used before.
	Upper, Work string
}

// Mount returns a descriptor of a new overlay, for move_mount(2) to attach. Kernels before 6.8
// also keep it mounted on scratch, a path that Mount then creates.
//
// The mount is volatile: the kernel never syncs Upper, so the caller must.
func Mount(dirs MountDirs, scratch string) (int, error) {
	// Descriptors stand in for the paths, which may be long or hold ',', ':' and '\'.
	var fds []int
	defer func() {
		for _, fd := range fds {
			unix.Close(fd)
		}
	}()
	paths := append([]string{dirs.Upper, dirs.Work}, dirs.Lowers...)
	for i, path := range paths {
		if path == "" {
			continue
		}
		fd, err := unix.Open(path, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		if err != nil {
			return -1, &os.PathError{Op: "open", Path: path, Err: err}
		}
		fds = append(fds, fd)
		paths[i] = "/proc/self/fd/" + strconv.Itoa(fd)
	}
	short := MountDirs{Upper: paths[0], Work: paths[1], Lowers: paths[2:]}
	fd, err := short.mountByContext()
	if errors.Is(err, unix.EINVAL) || errors.Is(err, unix.ENOSYS) {
		return short.mountByString(scratch)
	}
	return fd, err
}

func (d MountDirs) mountOptions() []string {
	if d.Upper == "" {
		return []string{"userxattr", "xino=off"}
	}
	// With index or xino, the kernel does not allow a lower directory to change between mounts.
	return []string{"userxattr", "volatile", "index=off", "xino=off", "upperdir=" + d.Upper, "workdir=" + d.Work}
}

func (d MountDirs) mountByContext() (int, error) {
	fs, err := unix.Fsopen("overlay", unix.FSOPEN_CLOEXEC)
	if err != nil {
		return -1, os.NewSyscallError("fsopen", err)
	}
	defer unix.Close(fs)
	options := append(d.mountOptions(), "source=overlay")
	for _, lower := range d.Lowers {
		options = append(options, "lowerdir+="+lower)
	}
	for _, option := range options {
		key, value, ok := strings.Cut(option, "=")
		if ok {
			err = unix.FsconfigSetString(fs, key, value)
		} else {
			err = unix.FsconfigSetFlag(fs, key)
		}
		if err != nil {
			return -1, fmt.Errorf("overlay option %s: %w", key, err)
		}
	}
	if err := unix.FsconfigCreate(fs); err != nil {
		return -1, os.NewSyscallError("mount", err)
	}
	fd, err := unix.Fsmount(fs, unix.FSMOUNT_CLOEXEC, 0)
	return fd, os.NewSyscallError("fsmount", err)
}

func (d MountDirs) mountByString(target string) (int, error) {
	options := strings.Join(append(d.mountOptions(), "lowerdir="+strings.Join(d.Lowers, ":")), ",")
	if len(options) >= os.Getpagesize() { // The kernel would silently truncate the options.
		return -1, fmt.Errorf("%d layers are more than this kernel can stack", len(d.Lowers))
	}
	if err := os.Mkdir(target, 0o700); err != nil {
		return -1, err
	}
	if err := mount.Mount("overlay", target, "overlay", options); err != nil {
		if errno, ok := errors.AsType[unix.Errno](err); ok {
			err = os.NewSyscallError("mount", errno) // The options name only descriptors.
		}
		return -1, errors.Join(err, os.Remove(target))
	}
	fd, err := unix.OpenTree(unix.AT_FDCWD, target, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	return fd, os.NewSyscallError("open_tree", err)
}

// Refresh makes the overlay whose root is open as fd forget the names that it has looked up, so
// that it shows what its layers hold now. Files that are open stay as they were. It does not sync.
func Refresh(fd int) error {
	fs, err := unix.Fspick(fd, "", unix.FSPICK_EMPTY_PATH|unix.FSPICK_CLOEXEC)
	if err != nil {
		return os.NewSyscallError("fspick", err)
	}
	defer unix.Close(fs)
	var st unix.Statfs_t
	if err = unix.Fstatfs(fd, &st); err == nil && st.Flags&unix.ST_RDONLY != 0 {
		err = unix.FsconfigSetFlag(fs, "ro") // Without the flag, reconfiguring would ask to make the overlay writable.
	}
	if err == nil {
		err = unix.FsconfigReconfigure(fs)
	}
	return os.NewSyscallError("reconfigure overlay", err)
}
