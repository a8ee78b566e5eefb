package agent

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// maxShared bounds a shared file, which is held in memory.
const maxShared = 256e6

// A version is a shared file as one side had it.
type version struct {
	tree.Entry
	path tree.Path
	data []byte
}

func load(r tree.Reader, p tree.Path) (version, error) {
	n, err := r.Stat(p)
	v := version{Entry: n.Entry, path: p}
	if err != nil || n.Kind != tree.File {
		return v, err
	}
	if n.Size > maxShared {
		return v, fmt.Errorf("it is over the limit of %s", text.Size(maxShared))
	}
	if v.data, err = n.Bytes(); err != nil {
		return v, err
	}
	if n, err = r.Stat(p); err == nil && n.Stamp() != v.Stamp() {
		err = tree.ErrChanged
	}
	return v, err
}

// isOtherKind reports whether something other than a regular file has the name. A symlink is never
// followed, because the session could point it at a file that the session may not read.
func (v version) isOtherKind() bool { return v.Exists() && v.Kind != tree.File }

// with returns the next version of v.
func (v version) with(data []byte, mtime int64) tree.Node {
	entry := v.Entry
	if !v.Exists() {
		entry = tree.Entry{Perm: 0o600, UID: uint32(os.Geteuid()), GID: uint32(os.Getegid())}
	}
	n := tree.Node{Entry: entry}.WithBytes(data)
	n.Mtime = min(mtime, time.Now().UnixNano())
	return n
}

// replace puts n in v's place, unless the file has changed since v was read.
func (v version) replace(root *tree.Root, n tree.Node) error {
	dir, err := root.OpenDir(v.path.Dir())
	if tree.Missing(err) && root.Within != nil {
		return nil // The session has removed the directory.
	} else if err != nil {
		return err
	}
	defer dir.Close()
	name, real := v.path.Base(), root.Within == nil
	if !n.Exists() {
		if err := v.unchanged(dir); err != nil {
			return err
		}
		return dir.RemoveAll(name)
	}
	aside := name + ".wouldbe-" + store.NewID()
	if err = dir.Create(aside, n); err == nil && real {
		err = dir.Sync(aside)
	}
	if err == nil {
		err = v.unchanged(dir)
	}
	if err == nil {
		err = unix.Renameat(dir.FD(), aside, dir.FD(), name)
	}
	if err == nil && real {
		return dir.Sync(".")
	} else if err == nil {
		return nil
	}
	if left, _ := dir.Lstat(aside); left.Exists() {
		err = errors.Join(err, dir.RemoveAll(aside))
	}
	isMountPoint := errors.Is(err, unix.EBUSY) || (errors.Is(err, unix.EROFS) && v.Exists())
	if isMountPoint {
		// The file is a mount of its own, as in a container or a hidden home, so it is written in place.
		data, err := n.Bytes()
		if err = cmp.Or(err, v.unchanged(dir)); err != nil {
			return err
		}
		return write(dir, name, unix.O_TRUNC, data)
	}
	return err
}

func (v version) unchanged(dir *tree.Dir) error {
	now, err := dir.Lstat(v.path.Base())
	if err == nil && now.Stamp() != v.Stamp() {
		return tree.ErrChanged
	}
	return err
}

// extend appends to a real file, in place, since an agent outside may be appending too.
func (v version) extend(data []byte) error {
	dir, err := tree.OpenDir(v.path.Dir())
	if err != nil {
		return err
	}
	defer dir.Close()
	return write(dir, v.path.Base(), unix.O_APPEND|unix.O_CREAT, data)
}

func write(dir *tree.Dir, name string, flags int, data []byte) error {
	fd, err := unix.Openat(dir.FD(), name, flags|unix.O_WRONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return os.NewSyscallError("open", err)
	}
	f := os.NewFile(uintptr(fd), name)
	_, err = f.Write(data)
	return errors.Join(err, f.Close())
}
