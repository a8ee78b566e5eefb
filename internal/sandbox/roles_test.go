package sandbox

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"strings"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/trap"
)

// play is the test binary as a program: a host like wouldbe itself, or a command with a system
// call to make. It prints the outcome.
func play(role string, args []string) int {
	var err error
	switch role {
	case "host", "join", "listening-host", "old-host":
		return playHost(role, args)
	case "rename":
		err = unix.Rename(args[0], args[1])
	case "exchange":
		err = unix.Renameat2(unix.AT_FDCWD, args[0], unix.AT_FDCWD, args[1], unix.RENAME_EXCHANGE)
	case "rename-and-write":
		if err = unix.Rename(args[0], args[1]); err == nil {
			err = os.WriteFile(args[2], nil, 0o644)
		}
	case "mark":
		err = unix.Setxattr(args[0], "user.mark", []byte("kept"), 0)
	case "marked":
		_, err = unix.Getxattr(args[0], "user.mark", nil)
	case "dial":
		var conn net.Conn
		if conn, err = net.Dial(args[0], args[1]); err == nil {
			_, err = io.Copy(os.Stdout, conn)
		}
	case "serve":
		err = serveOnce(args[0])
	case "type":
		key := byte('x')
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, 0, unix.TIOCSTI, uintptr(unsafe.Pointer(&key))); errno != 0 {
			err = errno
		}
	case "keyring":
		_, err = unix.KeyctlGetKeyringID(unix.KEY_SPEC_THREAD_KEYRING, false)
	}
	if err != nil {
		fmt.Println(err)
	} else {
		fmt.Println("ok")
	}
	return 0
}

func as(role string) string { return roleVariable + "=" + role + " $SELF " }

func serveOnce(address string) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	conn, err := listener.Accept()
	if err == nil {
		_, err = io.WriteString(conn, "from inside")
	}
	return err
}

func playHost(role string, argv []string) int {
	spec := worldAt(os.Getenv("TOP")).spec
	spec.Argv, spec.InheritFDs = argv, true
	spec.Stdin, spec.Stdout, spec.Stderr = os.Stdin, os.Stdout, os.Stderr
	spec.Warn = func(line string) { fmt.Fprintln(os.Stderr, "warning:", line) }
	for _, path := range strings.Fields(os.Getenv("CAPTURE")) {
		spec.Captures = append(spec.Captures, Capture{Path: path, Layers: spec.Captures[0].Layers})
	}
	status, err := runAs(role, spec)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 125
	}
	if os.Getenv("REPORT") != "" {
		fmt.Printf("status=%d foreground=%t\n", status, isForeground(os.Stdin))
	}
	return status
}

func runAs(role string, spec Spec) (int, error) {
	if role == "join" {
		c, err := Dial(spec.Control)
		if err != nil {
			return 0, err
		}
		return c.Join(context.Background(), spec)
	}
	if role == "listening-host" {
		// As in a container whose runtime has the one listener that a process may have. Opens would
		// wait for an answer, so only renames are watched.
		runtime.LockOSThread()
		if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
			return 0, err
		}
		if _, err := trap.Install(trap.Watch{Renames: true}); err != nil {
			return 0, err
		}
	}
	if role == "old-host" {
		if err := forgetNewCalls(); err != nil {
			return 0, err
		}
	}
	lock, err := os.Create(os.Getenv("TOP") + "/lock")
	if err != nil {
		return 0, err
	}
	defer lock.Close()
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX); err != nil {
		return 0, err
	}
	spec.HeldLocks = []*os.File{lock}
	s, err := Start(context.Background(), spec)
	if err != nil {
		return 0, err
	}
	return s.Wait()
}

// forgetNewCalls makes this thread's children see a kernel that has the mount calls of Linux 5.11.
func forgetNewCalls() error {
	runtime.LockOSThread()
	raw, err := bpf.Assemble([]bpf.Instruction{
		bpf.LoadAbsolute{Size: 4},
		bpf.JumpIf{Val: unix.SYS_FSOPEN, SkipTrue: 2}, // It had this, but not the options that we give.
		bpf.JumpIf{Val: unix.SYS_MOUNT_SETATTR, SkipTrue: 1},
		bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW},
		bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)},
	})
	if err == nil {
		err = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
	}
	if err != nil {
		return err
	}
	prog := unix.SockFprog{Len: uint16(len(raw)), Filter: (*unix.SockFilter)(unsafe.Pointer(&raw[0]))}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&prog))); errno != 0 {
		return errno
	}
	return nil
}
