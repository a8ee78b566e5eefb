package trap

import (
	"errors"
	"os"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
)

// A heldDir is a directory that the caller has open.
type heldDir struct {
	fd   int
	path string
}

// addFDRequest is struct seccomp_notif_addfd.
type addFDRequest struct {
	id                            uint64
	flags, from, to, targetsFlags uint32
}

func (c caller) proc(name string) string { return "/proc/" + strconv.Itoa(c.tid) + "/" + name }

// heldWithin lists the caller's descriptors of the directories at and below path.
func (c caller) heldWithin(path string) (dirs []heldDir) {
	entries, _ := os.ReadDir(c.proc("fd")) // A caller that has gone holds none.
	for _, entry := range entries {
		link := c.proc("fd/" + entry.Name())
		target, err := os.Readlink(link)
		if err != nil || !wire.Within(target, path) {
			continue
		}
		own, ownErr := os.Stat(link)
		named, namedErr := os.Stat(target)
		isDirAtPath := errors.Join(ownErr, namedErr) == nil && own.IsDir() && os.SameFile(own, named)
		if fd, err := strconv.Atoi(entry.Name()); err == nil && isDirAtPath {
			dirs = append(dirs, heldDir{fd, target})
		}
	}
	return dirs
}

// reopen replaces the caller's descriptor of a directory that makeRenamable has removed by a
// descriptor of the new directory at the same path.
func (l *Listener) reopen(c caller, dir heldDir) error {
	number := strconv.Itoa(dir.fd)
	if now, _ := os.Readlink(c.proc("fd/" + number)); now != dir.path+" (deleted)" {
		return nil
	}
	info, err := os.ReadFile(c.proc("fdinfo/" + number))
	if err != nil {
		return err
	}
	_, rest, _ := strings.Cut(string(info), "flags:\t")
	octal, _, _ := strings.Cut(rest, "\n")
	flags, err := strconv.ParseUint(octal, 8, 32)
	if err != nil {
		return err
	}
	// The kernel refuses to pass on an O_PATH descriptor, so the new one is open for reading. It is handed
	// over only if the user's own rights allow reading the directory.
	fd, err := unix.Openat2(unix.AT_FDCWD, dir.path, &unix.OpenHow{Flags: unix.O_RDONLY | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if err := unix.Access(wire.FDPath(fd), unix.R_OK); err != nil {
		return err
	}
	add := addFDRequest{c.callID, unix.SECCOMP_ADDFD_FLAG_SETFD, uint32(fd), uint32(dir.fd), uint32(flags) & unix.O_CLOEXEC}
	return l.ioctl(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&add))
}
