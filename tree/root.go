package tree

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// A Root is a directory on disk that stands for the tree at another path, as a snapshot stands
// for its workspace. Its methods take paths in At. It holds no descriptor.
type Root struct {
	// Real is the directory on disk. It must have no symlink in it.
	Real Path
	At   Path
	// Within, if set, is the root directory of another mount namespace that Real is found in.
	Within *os.File
}

// Live returns the real filesystem.
func Live() *Root { return &Root{Real: "/", At: "/"} }

// Locate returns where p is on disk.
func (r *Root) Locate(p Path) Path {
	if r.Real == r.At {
		return p
	}
	return r.Real.Join(p.Rel(r.At))
}

// OpenDir opens the directory p.
func (r *Root) OpenDir(p Path) (*Dir, error) {
	if r.Within != nil {
		return (&Dir{fd: int(r.Within.Fd()), path: "/"}).Sub(r.Locate(p).Rel("/"))
	}
	return OpenDir(r.Locate(p))
}

// parent opens the directory that holds p, and returns p's name in it.
func (r *Root) parent(p Path) (*Dir, string, error) {
	if p == r.At {
		d, err := r.OpenDir(p)
		return d, ".", err
	}
	d, err := r.OpenDir(p.Dir())
	return d, p.Base(), err
}

// Stat implements Reader.
func (r *Root) Stat(p Path) (Node, error) {
	c := r.Cursor()
	defer c.Close()
	return c.Stat(p)
}

// List implements Reader.
func (r *Root) List(p Path) ([]string, error) {
	if !p.In(r.At) {
		return nil, nil
	}
	d, err := r.OpenDir(p)
	if Missing(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer d.Close()
	return d.Names()
}

// Node joins an entry that was read at p with its content. Opening that content fails with
// ErrChanged once another inode has taken the name.
func (r *Root) Node(p Path, e Entry) Node {
	if e.Kind != File {
		return Node{Entry: e}
	}
	return Node{Entry: e, Content: &onDisk{r, p, e.Ino}}
}

type onDisk struct {
	root *Root
	path Path
	ino  uint64
}

func (c *onDisk) Open() (Stream, error) {
	d, name, err := c.root.parent(c.path)
	var fd int
	if err == nil {
		fd, err = d.open(name, unix.O_NONBLOCK)
		d.Close()
	}
	if Missing(err) || errors.Is(err, unix.ENXIO) {
		return nil, pathError("read", c.path, ErrChanged)
	} else if err != nil {
		return nil, err
	}
	var st unix.Stat_t
	if unix.Fstat(fd, &st) != nil || st.Ino != c.ino || st.Mode&unix.S_IFMT != unix.S_IFREG {
		unix.Close(fd)
		return nil, pathError("read", c.path, ErrChanged)
	}
	// Without O_NONBLOCK, os.NewFile does not try to register the file with the poller.
	if _, err := unix.FcntlInt(uintptr(fd), unix.F_SETFL, 0); err != nil {
		unix.Close(fd)
		return nil, pathError("read", c.path, err)
	}
	return os.NewFile(uintptr(fd), string(c.path)), nil
}

// A Cursor reads a Root, keeping the last directory open, which pays when paths come in order.
// It is not safe for concurrent use.
type Cursor struct {
	root *Root
	at   Path
	dir  *Dir
	err  error
}

// Cursor returns a new cursor. Close it.
func (r *Root) Cursor() *Cursor { return &Cursor{root: r} }

// Parent returns the directory that holds p, valid until the next call, and p's name in it.
func (c *Cursor) Parent(p Path) (*Dir, string, error) {
	at, name := p.Dir(), p.Base()
	if p == c.root.At {
		at, name = p, "."
	}
	if at != c.at || c.dir == nil {
		c.Close()
		c.at = at
		c.dir, c.err = c.root.OpenDir(at)
	}
	return c.dir, name, c.err
}

// Stat is Root.Stat.
func (c *Cursor) Stat(p Path) (Node, error) { return c.StatAgain(p, Entry{}) }

// StatAgain is Stat for a path of which an earlier Stat has returned an entry. A file that is Unmodified still has those
// extended attributes, so they are not read.
func (c *Cursor) StatAgain(p Path, earlier Entry) (Node, error) {
	belowMissingDir := c.err != nil && p.Below(c.at) && Missing(c.err)
	if belowMissingDir || !p.In(c.root.At) {
		return Node{}, nil
	}
	d, name, err := c.Parent(p)
	if Missing(err) {
		return Node{}, nil
	} else if err != nil {
		return Node{}, err
	}
	e, err := d.Lstat(name)
	// The stamp of a file that its owner cannot read does not change with its attributes.
	stampIsProof := e.Kind == File && e.Perm&0o400 != 0
	if stampIsProof && earlier.Unmodified(e) && earlier.SameInode(e) {
		e.Xattrs = earlier.Xattrs
	} else if err == nil {
		e, err = d.Complete(name, e)
	}
	return c.root.Node(p, e), err
}

// Close releases the open directory. The cursor stays usable.
func (c *Cursor) Close() {
	if c.dir != nil {
		c.dir.Close()
		c.dir = nil
	}
}
