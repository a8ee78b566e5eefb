package frozen

import (
	"errors"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// Nearly all of a project is small files without extended attributes. They are copied here with half the
// system calls that package tree needs for any file.

const maxPlainFile = 256 << 10

// A plainBuffer has room for one more byte, which shows that a file has grown.
type plainBuffer [maxPlainFile + 1]byte

var plainBuffers = sync.Pool{New: func() any { return new(plainBuffer) }}

// plainLimit returns the size up to which copyPlain is right for the layer, or -1.
func (w *layerWriter) plainLimit() int64 {
	const block = 4096
	if top, err := w.layer.Stat(w.layer.At); err != nil || top.Xattrs != "" {
		return -1 // New files may inherit an ACL here.
	} else if disk.Reflinks(w.real.At, w.layer.Real) {
		return block
	}
	return maxPlainFile
}

// copyPlain reports whether it has copied a file. If not, it leaves no trace, and copyFile finds out why.
func (w *layerWriter) copyPlain(from, to *tree.Dir, name string, e *entry, buffer *plainBuffer) bool {
	const typeAndSpecialBits = unix.S_IFMT | 0o7000
	isSettled := e.Real.Time < w.found.since && e.Real.Mode&0o400 != 0
	if e.Real.Mode&typeAndSpecialBits != unix.S_IFREG || e.Real.Size > w.maxPlain || !isSettled {
		return false
	}
	real, ok := readPlain(from, name, e.Real, buffer)
	if !ok {
		return false
	}
	fd, err := unix.Openat(to.FD(), name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, real.Mode&0o777)
	if err != nil {
		return false
	}
	var made unix.Stat_t
	written, err := unix.Write(fd, buffer[:real.Size])
	err = errors.Join(err, unix.UtimesNanoAt(fd, "", []unix.Timespec{real.Atim, real.Mtim}, unix.AT_EMPTY_PATH), unix.Fstat(fd, &made))
	if made.Mode != real.Mode { // the umask has taken some bits
		err = errors.Join(err, unix.Fchmod(fd, real.Mode&0o777), unix.Fstat(fd, &made))
	}
	hasRightOwner := int(made.Gid) == w.gid
	if keepsOwner := w.gid < 0; keepsOwner {
		hasRightOwner = made.Uid == real.Uid && made.Gid == real.Gid
	}
	if errors.Join(err, unix.Close(fd)) != nil || int64(written) != real.Size || !hasRightOwner {
		_ = to.RemoveAll(name)
		return false
	}
	e.Copy = stampOfStat(&made)
	return true
}

// readPlain reads a file that has no extended attributes, and is still the version that the scan saw.
func readPlain(dir *tree.Dir, name string, seen tree.Stamp, buffer *plainBuffer) (st unix.Stat_t, ok bool) {
	fd, err := unix.Openat(dir.FD(), name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return st, false
	}
	defer unix.Close(fd)
	if size, err := unix.Flistxattr(fd, nil); size > 0 || (err != nil && !errors.Is(err, unix.ENOTSUP)) {
		return st, false
	}
	n, err := unix.Pread(fd, buffer[:seen.Size+1], 0)
	err = errors.Join(err, unix.Fstat(fd, &st))
	return st, err == nil && int64(n) == seen.Size && stampOfStat(&st) == seen
}

// stampOfStat is tree.Entry.Stamp for a file that its owner can read.
func stampOfStat(st *unix.Stat_t) tree.Stamp {
	return tree.Stamp{Ino: st.Ino, Time: st.Ctim.Nano(), Size: st.Size, Mode: st.Mode}
}
