package trap

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"strconv"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/acl"
)

// A Listener answers the calls that a filter watches. Mostly it only prepares for a call, observes it
// or refuses it. The kernel still makes the call, with the caller's own rights, so a caller gains nothing
// by lying about a path. The listener itself makes only two kinds of call, both of which the user could
// make: it writes to a passed file, and it reads or sets an ACL.
type Listener struct {
	FD int
	// InLower reports whether a directory is one that overlayfs may refuse to rename.
	InLower func(path string, dev uint64) bool
	// Moving is held while a directory's entries are moved into a new directory.
	Moving sync.Locker
	// MoveCwds is called before a directory is rebuilt. The function that it returns is called afterwards,
	// and moves the processes that work in the old directory to the new one. To move the caller, that
	// function interrupts the caller and calls restart; the caller then makes its call again.
	MoveCwds func(path string, caller int) (done func(restart func()))
	Read     func(path string)
	Exec     func(path string, argv []string)
	Warn     func(string)
	// Traces says whether Exec is called.
	Traces bool
	// Programs judges each exec, unless it is nil.
	Programs ProgramJudge
	// Writable are the places where attributes may change, if those are watched.
	Writable []string
	// PassedFiles can be replaced by rename, although they are mount points.
	PassedFiles []string
	// Refresh makes the overlays forget the names that they have looked up. It may be nil.
	Refresh func() error
	// ACLs is the connection to the host, if ACLs are watched.
	ACLs *acl.Client
	// CollectGarbage is called after every few thousand calls.
	CollectGarbage func()

	seen      map[string]bool
	refreshes refreshLimiter
}

// notification and response are struct seccomp_notif and struct seccomp_notif_resp.
type notification struct {
	id     uint64
	pid, _ uint32
	number uint32
	arch   uint32
	_      uint64
	args   [6]uint64
}

type response struct {
	id    uint64
	value int64
	errno int32
	flags uint32
}

func (l *Listener) ioctl(request uintptr, arg unsafe.Pointer) error {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(l.FD), request, uintptr(arg)); errno != 0 {
		return errno
	}
	return nil
}

// Serve answers calls until the listener breaks.
func (l *Listener) Serve() error {
	// Since 6.6, caller and listener can hand the processor straight to each other.
	err := unix.IoctlSetInt(l.FD, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	if err != nil && !errors.Is(err, unix.EINVAL) {
		return os.NewSyscallError("seccomp listener", err)
	}
	l.seen = map[string]bool{}
	known := abis()
	for calls := 1; ; calls++ {
		if calls%2000 == 0 {
			l.CollectGarbage()
		}
		var n notification
		err := l.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&n))
		if err == nil {
			if errno := l.handle(known, &n); errno != restartCall && errno != alreadyAnswered {
				err = l.answer(n.id, errno)
			}
		}
		if err != nil && !errors.Is(err, unix.EINTR) && !errors.Is(err, unix.ENOENT) {
			return os.NewSyscallError("seccomp listener", err)
		}
	}
}

// restartCall is the kernel's ERESTARTNOINTR. A thread with a stop pending never sees this error: it
// makes its call again.
const restartCall unix.Errno = 513

// answer fails a call with errno. If errno is 0 the kernel makes the call, and if it is emulatedCall
// the call succeeds without the kernel.
func (l *Listener) answer(id uint64, errno unix.Errno) error {
	r := response{id: id, errno: -int32(errno)}
	switch errno {
	case 0:
		r.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	case emulatedCall:
		r.errno = 0
	}
	return l.send(r)
}

func (l *Listener) send(r response) error {
	for {
		err := l.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&r))
		if errors.Is(err, unix.ENOENT) {
			return nil // The caller was interrupted or killed meanwhile.
		} else if !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// handle returns the answer to a call. If that is restartCall or alreadyAnswered, the answer has been sent.
func (l *Listener) handle(known []abi, n *notification) unix.Errno {
	for _, a := range known {
		for _, c := range a.acls {
			if l.ACLs != nil && a.arch == n.arch && c.number == n.number {
				return l.translateACL(caller{n.id, int(n.pid), a.pointerSize}, c.call, n.args)
			}
		}
		for _, c := range a.calls {
			if a.arch != n.arch || c.number != n.number {
				continue
			}
			if a.pointerSize == 4 {
				for i := range n.args {
					n.args[i] = uint64(uint32(n.args[i]))
				}
			}
			return l.dispatch(caller{n.id, int(n.pid), a.pointerSize}, c.call, n.args)
		}
	}
	return 0
}

func (l *Listener) dispatch(c caller, call call, args [6]uint64) unix.Errno {
	switch call {
	case callLink:
		return l.link(c, operand{cwd, args[0]}, args[1], 0)
	case callLinkat:
		return l.link(c, operand{args[0], args[1]}, args[3], args[4])
	case callRename:
		return l.rename(c, operand{cwd, args[0]}, operand{cwd, args[1]}, 0)
	case callRenameat:
		return l.rename(c, operand{args[0], args[1]}, operand{args[2], args[3]}, 0)
	case callRenameat2:
		return l.rename(c, operand{args[0], args[1]}, operand{args[2], args[3]}, uint32(args[4]))
	case callOpen:
		l.traceOpen(c, operand{cwd, args[0]}, args[1])
	case callOpenat:
		l.traceOpen(c, operand{args[0], args[1]}, args[2])
	case callOpenat2:
		var flags [8]byte
		if c.read(args[2], flags[:]) == len(flags) {
			l.traceOpen(c, operand{args[0], args[1]}, binary.LittleEndian.Uint64(flags[:]))
		}
	case callExecve:
		return l.exec(c, operand{cwd, args[0]}, args[1])
	case callExecveat:
		return l.exec(c, operand{args[0], args[1]}, args[2])
	default:
		return l.guardAttrs(c, call, args)
	}
	return 0
}

// A caller is the thread that is waiting in a call.
type caller struct {
	callID           uint64
	tid, pointerSize int
}

// An operand is a directory descriptor and the address of a path.
type operand struct{ dir, address uint64 }

// cwd is AT_FDCWD as a register holds it.
const cwd = 1<<32 + unix.AT_FDCWD

// read returns how many bytes of the caller's memory it got.
func (c caller) read(address uint64, into []byte) int {
	local := []unix.Iovec{{Base: &into[0], Len: uint64(len(into))}}
	n, err := unix.ProcessVMReadv(c.tid, local, []unix.RemoteIovec{{Base: uintptr(address), Len: len(into)}}, 0)
	if err != nil {
		return 0
	}
	return n
}

// text reads a string, of which it keeps at most the length of a path.
func (c caller) text(address uint64) (string, bool) {
	var buffer [unix.PathMax]byte
	for n := 0; n < len(buffer); {
		// Most strings are short, and a read must not run into a page that is not mapped.
		const step = 512
		chunk := buffer[n:min(len(buffer), n+step-int((address+uint64(n))%step))]
		if c.read(address+uint64(n), chunk) != len(chunk) {
			return "", false
		}
		if end := bytes.IndexByte(chunk, 0); end >= 0 {
			return string(buffer[:n+end]), true
		}
		n += len(chunk)
	}
	return string(buffer[:]), true
}

// path returns a path by which the supervisor reaches the file that the operand names for the caller.
func (c caller) path(o operand) (string, bool) {
	if o.address == 0 {
		return c.descriptor(o), true
	}
	path, ok := c.text(o.address)
	proc := "/proc/" + strconv.Itoa(c.tid)
	for _, self := range [...][2]string{{"/proc/self/", "/"}, {"/proc/thread-self/", "/"}, {"/dev/fd/", "/fd/"}} {
		if rest, found := strings.CutPrefix(path, self[0]); found {
			return proc + self[1] + rest, ok
		}
	}
	switch {
	case strings.HasPrefix(path, "/"):
		return proc + "/root" + path, ok
	case int32(o.dir) == unix.AT_FDCWD:
		return proc + "/cwd/" + path, ok && path != ""
	case path == "":
		return c.descriptor(o), ok
	default:
		return c.descriptor(o) + "/" + path, ok
	}
}

func (c caller) descriptor(o operand) string {
	return "/proc/" + strconv.Itoa(c.tid) + "/fd/" + strconv.Itoa(int(int32(o.dir)))
}
