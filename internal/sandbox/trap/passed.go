package trap

import (
	"errors"
	"io"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
)

// emulatedCall is not a real errno. It says that the listener has done a call's work, so the call
// succeeds without the kernel making it.
const emulatedCall unix.Errno = 1 << 16

// replacePassed emulates the rename of a file over a passed file, which is how most programs save.
// The kernel refuses to rename over a mount point, so the content is written in place instead.
func (l *Listener) replacePassed(c caller, fromPath string, to operand) unix.Errno {
	toPath, ok := c.path(to)
	if !ok {
		return 0
	}
	target, ok := openRenameEnd(toPath)
	if !ok {
		return 0
	}
	defer unix.Close(target.parent)
	if !slices.Contains(l.PassedFiles, target.path) {
		return 0
	}
	source, ok := openRenameEnd(fromPath)
	if !ok {
		return 0
	}
	defer unix.Close(source.parent)
	if source.mount != target.mount || source.stat.Uid != uint32(os.Getuid()) || slices.Contains(l.PassedFiles, source.path) {
		return 0
	}
	from, ok := openRegular(source, unix.O_RDONLY, unix.R_OK)
	if !ok {
		return 0
	}
	defer from.Close()
	into, ok := openRegular(target, unix.O_WRONLY, unix.W_OK)
	if !ok {
		return 0
	}
	// Truncate after writing, so that a reader outside the sandbox never finds the file empty.
	size, err := io.Copy(into, from)
	if err == nil {
		err = into.Truncate(size)
	}
	if err = errors.Join(err, into.Close()); err == nil {
		err = unix.Unlinkat(source.parent, source.name, 0)
	}
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		return errno
	} else if err != nil {
		return unix.EIO
	}
	return emulatedCall
}

// openRegular opens one end of a rename, if it is a regular file and the user's own rights allow the access.
func openRegular(e *renameEnd, flags int, access uint32) (*os.File, bool) {
	fd, err := unix.Openat(e.parent, e.name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, false
	}
	defer unix.Close(fd)
	var st unix.Stat_t
	if unix.Fstat(fd, &st) != nil || st.Mode&unix.S_IFMT != unix.S_IFREG || unix.Access(wire.FDPath(fd), access) != nil {
		return nil, false
	}
	file, err := os.OpenFile(wire.FDPath(fd), flags, 0)
	return file, err == nil
}
