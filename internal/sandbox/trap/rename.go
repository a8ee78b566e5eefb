package trap

import (
	"errors"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
)

// An end is the source or the destination of a rename.
type end struct {
	parent int
	name   string
	// path has no symlinks.
	path  string
	mount uint64
	// stat is zero if nothing has the name.
	stat unix.Stat_t
}

func (e *end) exists() bool { return e.stat.Mode != 0 }
func (e *end) isDir() bool  { return e.stat.Mode&unix.S_IFMT == unix.S_IFDIR }

func isDir(path string) bool {
	var st unix.Stat_t
	return unix.Lstat(strings.TrimRight(path, "/"), &st) == nil && st.Mode&unix.S_IFMT == unix.S_IFDIR
}

// openEnd returns false for a path that the kernel will refuse.
func openEnd(path string) (*end, bool) {
	path = strings.TrimRight(path, "/")
	slash := strings.LastIndexByte(path, '/')
	e := &end{name: path[slash+1:]}
	if e.name == "." || e.name == ".." {
		return nil, false
	}
	var err error
	if e.parent, err = unix.Open(path[:slash+1], unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0); err != nil {
		return nil, false
	}
	var parent unix.Statx_t
	dir, err := os.Readlink(wire.FDPath(e.parent))
	// access(2) goes by the user's own rights, not by our capabilities.
	err = errors.Join(err, unix.Statx(e.parent, "", unix.AT_EMPTY_PATH, unix.STATX_MNT_ID, &parent),
		unix.Access(wire.FDPath(e.parent), unix.W_OK|unix.X_OK))
	if statErr := unix.Fstatat(e.parent, e.name, &e.stat, unix.AT_SYMLINK_NOFOLLOW); !errors.Is(statErr, unix.ENOENT) {
		err = errors.Join(err, statErr)
	}
	if err != nil {
		unix.Close(e.parent)
		return nil, false
	}
	e.path, e.mount = strings.TrimSuffix(dir, "/")+"/"+e.name, parent.Mnt_id
	return e, true
}

// rename gets the directories in a rename ready for it. Overlayfs answers EXDEV for one that has
// a part in a lower layer, so that is first lifted wholly into the upper layer, under the same name.
func (l *Listener) rename(c caller, from, to operand, flags uint32) unix.Errno {
	exchange := flags == unix.RENAME_EXCHANGE
	fromPath, ok := c.path(from)
	if ok && flags == 0 && len(l.PassedFiles) > 0 && !isDir(fromPath) {
		return l.replacePassed(c, fromPath, to)
	}
	if !ok || !exchange && (flags&^unix.RENAME_NOREPLACE != 0 || !isDir(fromPath)) {
		return 0
	}
	toPath, ok := c.path(to)
	if !ok {
		return 0
	}
	source, ok := openEnd(fromPath)
	if !ok {
		return 0
	}
	defer unix.Close(source.parent)
	target, ok := openEnd(toPath)
	if !ok {
		return 0
	}
	defer unix.Close(target.parent)
	if kernelDecides(source, target, flags) {
		return 0
	}
	for _, e := range []*end{source, target} {
		if e == target && !exchange || !e.isDir() || !l.InLower(e.path, e.stat.Dev) {
			continue
		}
		if !exchange && target.exists() && hasEntries(target) {
			return unix.ENOTEMPTY // Overlayfs would say EXDEV first, and mv would start copying.
		}
		if errno := l.lift(e, c); errno != 0 {
			return errno
		}
	}
	return 0
}

// kernelDecides is true for a rename that fails, or does nothing, wherever its directories are.
func kernelDecides(source, target *end, flags uint32) bool {
	switch {
	case !source.exists() || source.mount != target.mount:
		return true
	case wire.Within(source.path, target.path) || wire.Within(target.path, source.path):
		return true
	case flags == unix.RENAME_EXCHANGE:
		return !target.exists()
	}
	return target.exists() && (flags == unix.RENAME_NOREPLACE || !target.isDir())
}

func hasEntries(e *end) bool {
	dir, err := openDir(e.parent, e.name)
	if err != nil {
		return false
	}
	defer dir.Close()
	_, err = dir.Readdirnames(1)
	return !errors.Is(err, io.EOF)
}

func (l *Listener) lift(e *end, c caller) (answer unix.Errno) {
	l.Moving.Lock()
	defer l.Moving.Unlock()
	follow, open := l.Follow(e.path, c.tid), c.heldWithin(e.path)
	err := lifter{l.ACLs}.lift(e.parent, e.name)
	for _, dir := range open {
		if err := l.reopen(c, dir); err != nil {
			l.Warn("a descriptor of " + dir.path + " did not follow its rename: " + err.Error())
		}
	}
	if stuck, ok := errors.AsType[*stuckError](err); ok {
		l.Warn("renaming " + e.path + " failed, and " + stuck.Error())
	}
	// After any other failure the kernel says EXDEV, and programs that can will copy.
	for _, errno := range []unix.Errno{unix.ENOSPC, unix.EDQUOT, unix.EIO} {
		if errors.Is(err, errno) {
			answer = errno
		}
	}
	follow(func() {
		if l.answer(c.callID, restartCall) == nil {
			answer = restartCall
		}
	})
	return answer
}
