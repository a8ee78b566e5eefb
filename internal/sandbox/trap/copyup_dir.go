package trap

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"

	"github.com/containerd/continuity/sysx"
	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/acl"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
)

// A stuckError names the directory that holds files which could not be moved back.
type stuckError struct {
	name string
	err  error
}

func (e *stuckError) Error() string {
	return fmt.Sprintf("some of its files are left in a directory named %s: %v", e.name, e.err)
}

func openDir(parent int, name string) (*os.File, error) {
	fd, err := unix.Openat2(parent, name, &unix.OpenHow{
		Flags:   unix.O_RDONLY | unix.O_DIRECTORY | unix.O_CLOEXEC,
		Resolve: unix.RESOLVE_NO_SYMLINKS | unix.RESOLVE_NO_XDEV,
	})
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}

func tempName() string { return fmt.Sprintf(".wouldbe-rename-%016x", rand.Uint64()) }

func move(from int, old string, to int, name string) error {
	err := unix.Renameat2(from, old, to, name, unix.RENAME_NOREPLACE)
	if errors.Is(err, unix.EINVAL) { // ZFS before 2.2 takes no flags.
		return unix.Renameat(from, old, to, name)
	}
	return err
}

// A dirRebuilder moves directories into the upper layer. Its acls may be nil.
type dirRebuilder struct{ acls *acl.Client }

// makeRenamable makes a directory one that overlayfs can rename, without changing how it looks.
func (l dirRebuilder) makeRenamable(parent int, name string) error {
	var before unix.Stat_t
	if err := unix.Fstat(parent, &before); err != nil {
		return err
	}
	// The directory may be renamable already, because it was rebuilt before, or was deleted and made
	// again. Only a trial rename can tell.
	spare := tempName()
	err := move(parent, name, parent, spare)
	if err == nil {
		if err := move(parent, spare, parent, name); err != nil {
			return &stuckError{spare, err}
		}
	} else if errors.Is(err, unix.EXDEV) {
		err = l.rebuild(parent, name)
	}
	return errors.Join(err, setTimes(parent, &before))
}

// rebuild moves a directory's entries into a new directory, which then takes the old one's place. On
// failure it moves the entries back.
func (l dirRebuilder) rebuild(parent int, name string) (err error) {
	old, err := openDir(parent, name)
	if err != nil {
		return err
	}
	defer old.Close()
	from := int(old.Fd())
	var st unix.Stat_t
	if err := unix.Fstat(from, &st); err != nil {
		return err
	}
	names, err := old.Readdirnames(-1)
	if err != nil {
		return err
	}
	spare := tempName()
	if err := unix.Mkdirat(parent, spare, 0o700); err != nil {
		return err
	}
	fresh, err := openDir(parent, spare)
	if err != nil {
		return errors.Join(err, unix.Unlinkat(parent, spare, unix.AT_REMOVEDIR))
	}
	defer fresh.Close()
	to := int(fresh.Fd())
	moved, err := l.moveAll(from, to, names)
	if err == nil {
		err = l.copyAttrs(from, to, &st)
	}
	if err == nil {
		err = unix.Renameat(parent, spare, parent, name)
	}
	if err == nil {
		return nil
	}
	if _, undoErr := l.moveAll(to, from, moved); undoErr != nil {
		return &stuckError{spare, undoErr}
	}
	return errors.Join(err, unix.Unlinkat(parent, spare, unix.AT_REMOVEDIR), setTimes(from, &st))
}

// moveAll moves the named entries from one directory to another. It returns the names that it has
// dealt with, which after an error are not all of them.
func (l dirRebuilder) moveAll(from, to int, names []string) ([]string, error) {
	for i, name := range names {
		err := move(from, name, to, name)
		if errors.Is(err, unix.EXDEV) {
			if err = l.rebuild(from, name); err == nil {
				err = move(from, name, to, name)
			}
		}
		if err != nil && !errors.Is(err, unix.ENOENT) {
			return names[:i], err
		}
	}
	return names, nil
}

func (l dirRebuilder) copyAttrs(from, to int, st *unix.Stat_t) error {
	// EINVAL means that the owner has no id in this user namespace.
	if err := unix.Fchown(to, int(st.Uid), int(st.Gid)); err != nil && !errors.Is(err, unix.EINVAL) {
		return err
	}
	if err := l.copyXattrs(from, to); err != nil && !errors.Is(err, unix.ENOTSUP) {
		return err
	}
	if err := unix.Fchmod(to, st.Mode&0o7777); err != nil {
		return err
	}
	return setTimes(to, st)
}

func (l dirRebuilder) copyXattrs(fromFD, toFD int) error {
	from, to := wire.FDPath(fromFD), wire.FDPath(toFD)
	wanted, err := sysx.Listxattr(from)
	if err != nil {
		return err
	}
	inherited, err := sysx.Listxattr(to)
	if err != nil {
		return err
	}
	for _, name := range inherited {
		if strings.HasPrefix(name, "system.posix_acl") && !slices.Contains(wanted, name) {
			if err := sysx.Removexattr(to, name); err != nil {
				return err
			}
		}
	}
	for _, name := range wanted {
		if strings.HasPrefix(name, "security.") { // The kernel sets security labels itself.
			continue
		}
		value, err := sysx.Getxattr(from, name)
		switch {
		case err != nil:
		case l.acls != nil && acl.IsAttr(name) && acl.NamesOthers(value):
			if value, err = l.acls.Get(fromFD, name); err == nil {
				err = l.acls.Set(toFD, name, value)
			}
		default:
			err = sysx.Setxattr(to, name, value, 0)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func setTimes(fd int, st *unix.Stat_t) error {
	return unix.UtimesNano(wire.FDPath(fd), []unix.Timespec{st.Atim, st.Mtim})
}
