package trap

import (
	"os"
	"strings"
	"unsafe"

	"github.com/containerd/continuity/sysx"
	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/acl"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
)

const (
	// minNamingACL is the size of the smallest ACL that names someone: a header, the usual three entries,
	// the named one, and the mask that a named entry requires.
	minNamingACL = 4 + 5*8
	maxXattr     = 64 << 10
	// alreadyAnswered is not a real errno. It says that a handler has sent the call's result itself.
	alreadyAnswered = emulatedCall + 1
)

// translateACL makes a call that reads or sets an ACL which names another user or group, since the
// kernel cannot do so in a user namespace. It leaves any other call to the kernel.
func (l *Listener) translateACL(c caller, call call, args [6]uint64) unix.Errno {
	attr, ok := c.text(args[1])
	if !ok || !acl.IsAttr(attr) {
		return 0
	}
	o, flags := operand{cwd, args[0]}, unix.O_PATH|unix.O_CLOEXEC
	switch call {
	case callFgetxattr, callFsetxattr:
		o = operand{args[0], 0}
	case callLgetxattr, callLsetxattr:
		flags |= unix.O_NOFOLLOW
	}
	path, ok := c.path(o)
	if !ok {
		return 0
	}
	// Most files have no ACL, and this one call finds that out.
	if _, err := unix.Getxattr(path, attr, nil); err != nil && call < callSetxattr {
		return 0
	}
	fd, err := c.open(path, flags)
	if err != nil {
		return 0
	}
	defer unix.Close(fd)
	if !c.sharesIDs() {
		return 0
	}
	if call < callSetxattr {
		return l.getACL(c, fd, attr, args[2], args[3])
	}
	value := make([]byte, min(args[3], maxXattr))
	if uint64(c.read(args[2], value)) != args[3] || !acl.NamesOthers(value) || !l.isWaiting(c) {
		return 0
	}
	if err := l.ACLs.Set(fd, attr, value); err != nil {
		return acl.Errno(err)
	}
	return emulatedCall
}

func (l *Listener) getACL(c caller, fd int, attr string, address, size uint64) unix.Errno {
	if shown, err := sysx.Getxattr(wire.FDPath(fd), attr); err != nil || !acl.NamesOthers(shown) {
		return 0
	}
	value, err := l.ACLs.Get(fd, attr)
	fits := len(value) > 0 && uint64(len(value)) <= size
	if err != nil || !fits || !l.isWaiting(c) {
		return 0
	}
	local := []unix.Iovec{{Base: &value[0], Len: uint64(len(value))}}
	n, err := unix.ProcessVMWritev(c.tid, local, []unix.RemoteIovec{{Base: uintptr(address), Len: len(value)}}, 0)
	if err != nil || n != len(value) || l.send(response{id: c.callID, value: int64(n)}) != nil {
		return 0
	}
	return alreadyAnswered
}

// open opens a path that c.path returned. Such a path starts with one of the caller's links in /proc.
// open follows that link and no other in /proc: another would be followed with the supervisor's
// rights, and the supervisor holds descriptors of real files.
func (c caller) open(path string, flags int) (int, error) {
	start, rest, _ := strings.Cut(strings.TrimPrefix(path, c.proc("")), "/")
	if start == "fd" {
		var number string
		number, rest, _ = strings.Cut(rest, "/")
		start += "/" + number
	} else if start != "root" && start != "cwd" {
		return -1, unix.ELOOP
	}
	from, err := unix.Open(c.proc(start), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil || rest == "" {
		return from, err
	}
	defer unix.Close(from)
	return unix.Openat2(from, "./"+rest, &unix.OpenHow{Flags: uint64(flags), Resolve: unix.RESOLVE_NO_MAGICLINKS})
}

// isWaiting reports whether the caller is still in its call. If it is not, it may be using the call's
// buffer for something else.
func (l *Listener) isWaiting(c caller) bool {
	return l.ioctl(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&c.callID)) == nil
}

// sharesIDs is false for a caller in a nested user namespace, where ids mean other users.
func (c caller) sharesIDs() bool {
	theirs, err := os.Readlink(c.proc("ns/user"))
	ours, _ := os.Readlink("/proc/self/ns/user")
	return err == nil && theirs == ours
}
