package tree

import (
	"errors"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// Create makes a new entry like n. A directory is left with mode 0700, so that it can be filled:
// finish it with SetAttrs.
func (d *Dir) Create(name string, n Node) error {
	var err error
	switch n.Kind {
	case Directory:
		return pathError("create", d.path.Join(name), unix.Mkdirat(d.fd, name, 0o700))
	case File:
		err = d.createFile(name, n)
	case Symlink:
		err = unix.Symlinkat(n.Target, d.fd, name)
	default:
		err = unix.Mknodat(d.fd, name, kinds[n.Kind].bits|0o600, int(n.Rdev))
	}
	if err != nil {
		return pathError("create", d.path.Join(name), err)
	}
	if n.Kind == File {
		return d.finish(name, n.Entry)
	}
	return d.SetAttrs(name, n.Entry)
}

func (d *Dir) createFile(name string, n Node) error {
	fd, err := unix.Openat(d.fd, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	f := os.NewFile(uintptr(fd), string(d.path.Join(name)))
	err = CopyContent(f, n)
	if err == nil {
		err = own(fd, n.Entry)
	}
	if err == nil {
		err = d.writeXattrs(name, n.Xattrs)
	}
	if err == nil {
		err = unix.Fchmod(fd, n.Perm)
	}
	return errors.Join(err, f.Close())
}

// own gives an inode e's owner and group, as far as this user may. Only root can change the
// owner. Any other user can change the group only to one that they belong to.
func own(fd int, e Entry) error {
	var st unix.Stat_t
	if err := unix.Fstat(fd, &st); err != nil || st.Uid == e.UID && st.Gid == e.GID {
		return err
	}
	uid := -1
	if os.Geteuid() == 0 {
		uid = int(e.UID)
	}
	err := unix.Fchownat(fd, "", uid, int(e.GID), unix.AT_EMPTY_PATH)
	if errors.Is(err, unix.EPERM) || errors.Is(err, unix.EINVAL) {
		return nil
	}
	return err
}

// SetAttrs gives an entry e's owner, extended attributes, mode and, unless it is 0, mtime.
func (d *Dir) SetAttrs(name string, e Entry) error {
	var fd int
	err := d.withOwnerAccess(".", 0, func() (err error) {
		fd, err = unix.Openat(d.fd, name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		return err
	})
	if err != nil {
		return pathError("open", d.path.Join(name), err)
	}
	defer unix.Close(fd)
	var st unix.Stat_t
	if err = unix.Fstat(fd, &st); err == nil && st.Mode&unix.S_IFMT != kinds[e.Kind].bits {
		err = ErrChanged
	}
	// chown clears setuid bits and capabilities, and an ACL moves the mode: hence the order.
	if err == nil {
		err = own(fd, e)
	}
	if err == nil && slices.Contains([]Kind{File, Directory, Fifo, Socket}, e.Kind) {
		err = d.withOwnerAccess(name, 0o600, func() error { return d.writeXattrs(name, e.Xattrs) })
	}
	if err == nil {
		err = unix.Fstat(fd, &st)
	}
	if err == nil && e.Kind != Symlink && st.Mode&0o7777 != e.Perm {
		err = chmod(fd, e.Perm)
	}
	if err != nil {
		return pathError("set the attributes of", d.path.Join(name), err)
	}
	return d.finish(name, e)
}

func (d *Dir) finish(name string, e Entry) error {
	if e.Mtime == 0 {
		return nil
	}
	return d.SetMtime(name, e.Mtime)
}

// SetMtime sets an entry's modification time, in nanoseconds since the epoch.
func (d *Dir) SetMtime(name string, mtime int64) error {
	times := []unix.Timespec{{Nsec: unix.UTIME_OMIT}, unix.NsecToTimespec(mtime)}
	err := d.withOwnerAccess(".", 0, func() error { return unix.UtimesNanoAt(d.fd, name, times, unix.AT_SYMLINK_NOFOLLOW) })
	return pathError("set the time of", d.path.Join(name), err)
}

// RemoveAll removes an entry and all below it, whatever their modes. It never enters a mount.
func (d *Dir) RemoveAll(name string) error {
	unlink := func(flags int) error {
		return d.withOwnerAccess(".", 0o200, func() error { return unix.Unlinkat(d.fd, name, flags) })
	}
	err := unlink(0)
	if errors.Is(err, unix.EISDIR) {
		// A mount point fails here with EBUSY.
		if err = unlink(unix.AT_REMOVEDIR); errors.Is(err, unix.ENOTEMPTY) || errors.Is(err, unix.EEXIST) {
			if err := d.empty(name); err != nil {
				return err
			}
			err = unlink(unix.AT_REMOVEDIR)
		}
	}
	if errors.Is(err, unix.ENOENT) {
		return nil
	}
	return pathError("remove", d.path.Join(name), err)
}

func (d *Dir) empty(name string) error {
	sub, err := d.Enter(name)
	if Missing(err) {
		return nil
	} else if err != nil {
		return err
	}
	defer sub.Close()
	_ = chmod(sub.fd, 0o700) // this only spares a mode change for each entry; a failure shows below
	names, err := sub.Names()
	for _, child := range names {
		err = errors.Join(err, sub.RemoveAll(child))
	}
	if Missing(err) {
		return nil
	}
	return err
}

// RemoveAll removes a real path and all below it.
func RemoveAll(p Path) error { return Live().Put(p, Node{}) }

// Put makes p like n, replacing what is there. A directory that stays one keeps its entries. The
// parent must exist, unless n is absent. After a crash, the same call cleans up and finishes.
func (r *Root) Put(p Path, n Node) error {
	d, name, err := r.parent(p)
	if Missing(err) && !n.Exists() {
		return nil
	} else if err != nil {
		return err
	}
	defer d.Close()
	if !n.Exists() {
		return d.RemoveAll(name)
	}
	old, err := d.Lstat(name)
	if err != nil {
		return err
	}
	if old.IsDir() && n.IsDir() {
		return d.SetAttrs(name, n.Entry)
	}
	return withBits(d.fd, 0o300, func() error { return d.replace(name, old, n) })
}

func (d *Dir) replace(name string, old Entry, n Node) error {
	const aside = ".wouldbe-incoming"
	err := d.RemoveAll(aside)
	if err == nil {
		err = d.Create(aside, n)
	}
	if err == nil && n.IsDir() {
		err = d.SetAttrs(aside, n.Entry)
	}
	if err == nil && (old.IsDir() || n.IsDir()) {
		err = d.RemoveAll(name)
	}
	if err == nil {
		return pathError("replace", d.path.Join(name), unix.Renameat(d.fd, aside, d.fd, name))
	}
	return errors.Join(err, d.RemoveAll(aside))
}
