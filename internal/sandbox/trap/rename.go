package trap

import (
	"errors"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
)

// A renameEnd is the source or the destination of a rename.
type renameEnd struct {
	parent int
	name   string
	// path has no symlinks.
	path  string
	mount uint64
	// stat is zero if nothing has the name.
	stat unix.Stat_t
}

func (e *renameEnd) exists() bool { return e.stat.Mode != 0 }
func (e *renameEnd) isDir() bool  { return e.stat.Mode&unix.S_IFMT == unix.S_IFDIR }

func isDir(path string) bool {
	var st unix.Stat_t
	return unix.Lstat(strings.TrimRight(path, "/"), &st) == nil && st.Mode&unix.S_IFMT == unix.S_IFDIR
}

// openRenameEnd opens the parent of one end of a rename. It returns false for a path that the kernel will refuse.
func openRenameEnd(path string) (*renameEnd, bool) {
	path = strings.TrimRight(path, "/")
	slash := strings.LastIndexByte(path, '/')
	e := &renameEnd{name: path[slash+1:]}
	if e.name == "." || e.name == ".." {
		return nil, false
	}
	var err error
	if e.parent, err = unix.Open(path[:slash+1], unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0); err != nil {
		return nil, false
	}
	var parent unix.Statx_t
	dir, err := os.Readlink(wire.FDPath(e.parent))
	// access(2) goes by the user's own rights, not by the supervisor's capabilities.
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

// rename prepares the directories in a rename before the kernel makes it. Overlayfs answers EXDEV for a
// directory that has a part in a lower layer, so such a directory is first rebuilt wholly in the upper
// layer, under the same name.
func (l *Listener) rename(c caller, from, to operand, flags uint32) unix.Errno {
	exchange := flags == unix.RENAME_EXCHANGE
	fromPath, ok := c.path(from)
	if !ok {
		return 0
	}
	mayReplacePassed := flags == 0 && len(l.PassedFiles) > 0
	if mayReplacePassed && !isDir(fromPath) {
		return l.replacePassed(c, fromPath, to)
	}
	ordinary := flags&^unix.RENAME_NOREPLACE == 0
	mayMoveDir := exchange || (ordinary && isDir(fromPath))
	if !mayMoveDir {
		return 0
	}
	toPath, ok := c.path(to)
	if !ok {
		return 0
	}
	source, ok := openRenameEnd(fromPath)
	if !ok {
		return 0
	}
	defer unix.Close(source.parent)
	target, ok := openRenameEnd(toPath)
	if !ok {
		return 0
	}
	defer unix.Close(target.parent)
	if ordinary && l.hideRemovedDir(target) {
		target.stat = unix.Stat_t{}
	}
	if kernelDecides(source, target, flags) {
		return 0
	}
	for _, e := range []*renameEnd{source, target} {
		moves := e == source || exchange
		if !moves || !e.isDir() || !l.InLower(e.path, e.stat.Dev) {
			continue
		}
		if !exchange && target.exists() && hasEntries(target) {
			return unix.ENOTEMPTY // Overlayfs would say EXDEV first, and mv would start copying.
		}
		if errno := l.makeRenamable(e, c); errno != 0 {
			return errno
		}
	}
	return 0
}

// kernelDecides reports whether a rename will fail, or do nothing, whichever layers its directories are in.
func kernelDecides(source, target *renameEnd, flags uint32) bool {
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

func hasEntries(e *renameEnd) bool {
	dir, err := openDir(e.parent, e.name)
	if err != nil {
		return false
	}
	defer dir.Close()
	_, err = dir.Readdirnames(1)
	return !errors.Is(err, io.EOF)
}

// makeRenamable rebuilds the directory e in the upper layer. It moves the caller's descriptors, and
// the processes that work in the old directory, to the new one.
func (l *Listener) makeRenamable(e *renameEnd, c caller) (answer unix.Errno) {
	l.Moving.Lock()
	defer l.Moving.Unlock()
	follow, open := l.MoveCwds(e.path, c.tid), c.heldWithin(e.path)
	err := dirRebuilder{l.ACLs}.makeRenamable(e.parent, e.name)
	for _, dir := range open {
		if err := l.reopen(c, dir); err != nil {
			l.Warn("a descriptor of " + dir.path + " did not follow its rename: " + err.Error())
		}
	}
	if stuck, ok := errors.AsType[*stuckError](err); ok {
		l.Warn("renaming " + e.path + " failed, and " + stuck.Error())
	}
	// Only these errors reach the caller. After any other failure the kernel answers EXDEV, and programs
	// such as mv then copy the directory.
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
