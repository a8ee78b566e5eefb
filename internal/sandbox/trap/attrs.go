package trap

import (
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
)

// guardAttrs refuses to change the mode, owner, times or xattrs of a file outside Writable, because
// Landlock cannot refuse that. It stops only accidents: the caller could change the path after the
// listener has read it.
func (l *Listener) guardAttrs(c caller, call call, args [6]uint64) unix.Errno {
	o, flags := operand{args[0], args[1]}, uint64(0)
	switch call {
	case callAttrPath:
		o = operand{cwd, args[0]}
	case callAttrLink:
		o, flags = operand{cwd, args[0]}, unix.AT_SYMLINK_NOFOLLOW
	case callAttrFD:
		o.address = 0
	case callAttrAtFlags2, callAttrAtFlags3, callAttrAtFlags4:
		flags = args[2+call-callAttrAtFlags2]
	}
	path, ok := c.path(o)
	how := unix.O_PATH | unix.O_CLOEXEC
	if flags&unix.AT_SYMLINK_NOFOLLOW != 0 && path != c.descriptor(o) {
		how |= unix.O_NOFOLLOW
	}
	if !ok {
		return 0
	}
	fd, err := unix.Open(path, how, 0)
	if err != nil {
		return 0
	}
	defer unix.Close(fd)
	var st unix.Stat_t
	path, err = os.Readlink(wire.FDPath(fd))
	hasPath := err == nil && path[0] == '/'
	isLinked := hasPath && unix.Fstat(fd, &st) == nil && st.Nlink != 0
	if !isLinked {
		return 0 // This is a pipe, a memfd or the like, not a file of the real filesystem.
	}
	if slices.ContainsFunc(l.Writable, func(dir string) bool { return wire.Within(path, dir) }) {
		return 0
	}
	return unix.EACCES
}
