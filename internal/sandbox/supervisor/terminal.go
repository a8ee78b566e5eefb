package supervisor

import (
	"errors"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// A terminal is a pty for a joined command. The user's own terminal cannot be used: it already controls
// another session of processes, and a terminal can control only one.
type terminal struct{ master, slave int }

// openTerminal makes a pty with the modes and size of the terminal model.
func openTerminal(model int) (*terminal, error) {
	const flags = unix.O_RDWR | unix.O_NOCTTY | unix.O_CLOEXEC
	modes, modesErr := unix.IoctlGetTermios(model, unix.TCGETS)
	size, sizeErr := unix.IoctlGetWinsize(model, unix.TIOCGWINSZ)
	if err := errors.Join(modesErr, sizeErr); err != nil {
		return nil, os.NewSyscallError("reading the terminal's modes", err)
	}
	master, err := unix.Open("/dev/ptmx", flags, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: "/dev/ptmx", Err: err}
	}
	t := &terminal{master: master, slave: -1}
	err = errors.Join(unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0),
		unix.IoctlSetTermios(master, unix.TCSETS, modes), unix.IoctlSetWinsize(master, unix.TIOCSWINSZ, size))
	if err == nil {
		slave, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(master), unix.TIOCGPTPEER, flags)
		if errno == 0 {
			t.slave = int(slave)
			return t, nil
		}
		err = errno
	}
	unix.Close(master)
	return nil, os.NewSyscallError("opening a terminal", err)
}

func (t *terminal) close() {
	unix.Close(t.master)
	unix.Close(t.slave)
}

func (t *terminal) replaceTerminals(fds []int) []int {
	fds = slices.Clone(fds)
	for i, fd := range fds[:min(len(fds), 3)] {
		if _, err := unix.IoctlGetTermios(fd, unix.TCGETS); err == nil {
			fds[i] = t.slave
		}
	}
	return fds
}
