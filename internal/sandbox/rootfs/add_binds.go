package rootfs

import (
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
)

// CloneSources returns a detached mount of each bind's source.
func CloneSources(binds []wire.Mount) (detached []int, err error) {
	for _, m := range binds {
		fd, err := cloneMounts(unix.AT_FDCWD, m.Source)
		if err != nil {
			return nil, &os.PathError{Op: "bind", Path: m.Source, Err: err}
		}
		detached = append(detached, fd)
	}
	return detached, nil
}

// AddBinds attaches the mounts from CloneSources to a view that is in use already.
func AddBinds(binds []wire.Mount, detached []int) error {
	if len(binds) != len(detached) {
		return errors.New("the mounts and their descriptors do not match")
	}
	root, err := openPath("/")
	if err != nil {
		return err
	}
	defer unix.Close(root)
	b := &builder{root: root}
	for i, m := range binds {
		if err := b.attachUnlessMounted(detached[i], &m); err != nil {
			return &os.PathError{Op: "mount", Path: m.Path, Err: err}
		}
	}
	return nil
}

func (b *builder) attachUnlessMounted(source int, m *wire.Mount) error {
	parent, _, err := b.open(filepath.Dir(m.Path))
	if err != nil {
		return err
	}
	defer unix.Close(parent)
	var st unix.Statx_t
	err = unix.Statx(parent, filepath.Base(m.Path), unix.AT_SYMLINK_NOFOLLOW, unix.STATX_TYPE, &st)
	if err == nil && st.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0 {
		return nil
	} else if errors.Is(err, unix.ENOENT) {
		err = unix.Mkdirat(parent, filepath.Base(m.Path), 0o700)
	}
	if err != nil {
		return err
	}
	return b.attach(source, m)
}
