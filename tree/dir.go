package tree

import (
	"errors"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

// A Dir is an open directory. Its methods take single names, or "." for the directory itself.
type Dir struct {
	fd   int
	path Path
	// level counts the calls of Enter that led here, and parent is set if the last one gave up its descriptor.
	level  int
	parent *closedDir
}

// OpenDir opens a real directory. A symlink anywhere in p is an error that Missing recognises.
func OpenDir(p Path) (*Dir, error) { return (&Dir{fd: unix.AT_FDCWD, path: "/"}).descend(string(p), p) }

// Missing reports whether err says that a path is not there, or leads through something that is
// not a directory.
func Missing(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP)
}

// Close releases the descriptor.
func (d *Dir) Close() {
	if d.parent != nil {
		d.parent.reopenFrom(d)
	}
	unix.Close(d.fd)
}

// FD returns the O_PATH descriptor, for calls that Dir does not wrap.
func (d *Dir) FD() int { return d.fd }

func (d *Dir) procPath(name string) string { return "/proc/self/fd/" + strconv.Itoa(d.fd) + "/" + name }

// Lstat is Stat without the link target and extended attributes, in one system call.
func (d *Dir) Lstat(name string) (Entry, error) {
	var st unix.Statx_t
	at, flags := name, unix.AT_SYMLINK_NOFOLLOW|unix.AT_NO_AUTOMOUNT
	if name == "." {
		at, flags = "", unix.AT_EMPTY_PATH
	}
	err := d.withOwnerAccess(".", 0, func() error { return unix.Statx(d.fd, at, flags, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &st) })
	if Missing(err) {
		return Entry{}, nil
	} else if err != nil {
		return Entry{}, pathError("stat", d.path.Join(name), err)
	}
	return entryOf(&st), nil
}

// Stat describes an entry, which may be absent.
func (d *Dir) Stat(name string) (Entry, error) {
	e, err := d.Lstat(name)
	if err != nil {
		return e, err
	}
	return d.Complete(name, e)
}

// Complete adds to what Lstat has returned the rest of what Stat does: a link's target, or extended attributes.
func (d *Dir) Complete(name string, e Entry) (_ Entry, err error) {
	switch e.Kind {
	case Symlink:
		err = d.withOwnerAccess(".", 0, func() error {
			var buf [unix.PathMax]byte
			n, err := unix.Readlinkat(d.fd, name, buf[:])
			e.Target = string(buf[:max(n, 0)])
			return err
		})
	case File, Directory, Fifo, Socket:
		err = d.withOwnerAccess(name, 0o400, func() (err error) { e.Xattrs, err = d.readXattrs(name); return err })
	default:
		return e, nil
	}
	if Missing(err) || errors.Is(err, unix.EINVAL) {
		return Entry{}, nil // removed or replaced between the two calls
	}
	return e, pathError("stat", d.path.Join(name), err)
}

// Names returns the sorted names in the directory.
func (d *Dir) Names() ([]string, error) {
	fd, err := d.open(".", unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	var names []string
	var buf [16 << 10]byte
	for {
		n, err := unix.Getdents(fd, buf[:])
		if n <= 0 || err != nil {
			slices.Sort(names)
			return names, pathError("list", d.path, err)
		}
		_, _, names = unix.ParseDirent(buf[:n], -1, names)
	}
}

// Open opens a file or directory for reading. It does not block on a fifo.
func (d *Dir) Open(name string) (*os.File, error) {
	fd, err := d.open(name, unix.O_NONBLOCK)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), string(d.path.Join(name))), nil
}

func (d *Dir) open(name string, flags int) (fd int, err error) {
	err = d.withOwnerAccess(name, 0o400, func() (err error) {
		fd, err = unix.Openat(d.fd, name, flags|unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
		return err
	})
	return fd, pathError("open", d.path.Join(name), err)
}

// Sync makes an entry durable. For a directory that means the names in it.
func (d *Dir) Sync(name string) error { return d.sync(name, unix.Fsync) }

// SyncFS makes everything on the directory's filesystem durable.
func (d *Dir) SyncFS() error { return d.sync(".", unix.Syncfs) }

func (d *Dir) sync(name string, call func(int) error) error {
	fd, err := d.open(name, unix.O_NONBLOCK)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return pathError("sync", d.path.Join(name), call(fd))
}
