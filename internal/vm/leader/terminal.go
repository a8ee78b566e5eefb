package leader

import (
	"bytes"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/vm/protocol"
)

const terminalFlags = unix.O_RDWR | unix.O_NOCTTY | unix.O_CLOEXEC

// openTerminal returns the master and the slave of a new pty, which becomes the session's controlling terminal.
func openTerminal(t protocol.Terminal) (ends [2]int, err error) {
	master, err := unix.Open("/dev/ptmx", terminalFlags, 0)
	if err != nil {
		return ends, &os.PathError{Op: "open", Path: "/dev/ptmx", Err: err}
	}
	if !t.Raw {
		// The host's terminal processes output and input, which the pty must not do again.
		t.Modes.Oflag &^= unix.OPOST
		t.Modes.Lflag |= unix.EXTPROC
	}
	err = errors.Join(unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0),
		unix.IoctlSetTermios(master, unix.TCSETS, &t.Modes), unix.IoctlSetWinsize(master, unix.TIOCSWINSZ, &t.Size))
	if err != nil {
		return ends, os.NewSyscallError("setting up a terminal", err)
	}
	slave, err := openSlave(master)
	if err != nil {
		return ends, err
	}
	return [2]int{master, slave}, unix.IoctlSetInt(slave, unix.TIOCSCTTY, 0)
}

func openSlave(master int) (int, error) {
	slave, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(master), unix.TIOCGPTPEER, terminalFlags)
	if errno != 0 {
		return -1, os.NewSyscallError("opening a terminal", errno)
	}
	return int(slave), nil
}

func (c *channel) resize(size *unix.Winsize) {
	if c.Terminal != nil {
		c.withFD(func(fd int) { _ = unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, size) })
	}
}

// watchModes calls changed whenever the pty has other modes than before, until the command has exited.
func (c *channel) watchModes(exited <-chan struct{}, changed func(unix.Termios)) {
	last := c.modes
	for ticks := time.Tick(20 * time.Millisecond); ; {
		select {
		case <-exited:
			return
		case <-ticks:
		}
		if now := c.currentModes(); now != last {
			last = now
			changed(now)
		}
	}
}

// currentModes returns zero modes unless the channel is a pty.
func (c *channel) currentModes() (modes unix.Termios) {
	c.withFD(func(fd int) {
		if now, err := unix.IoctlGetTermios(fd, unix.TCGETS); err == nil {
			modes = *now
		}
	})
	return modes
}

// A typist writes to a pty whose lines the host has edited. Such a pty takes Ctrl-D for an end of file only if a read
// finds nothing else with it.
type typist struct{ *channel }

func (t typist) Write(keys []byte) (written int, err error) {
	endOfFile := []byte{t.modes.Cc[unix.VEOF]}
	for part := range bytes.SplitAfterSeq(keys, endOfFile) {
		text, endsFile := bytes.CutSuffix(part, endOfFile)
		if _, err = t.own.Write(text); err == nil && endsFile {
			t.awaitRead()
			_, err = t.own.Write(endOfFile)
			t.awaitRead()
		}
		if err != nil {
			return written, err
		}
		written += len(part)
	}
	return written, nil
}

// awaitRead returns once the command has read all that was typed.
func (t typist) awaitRead() {
	for unread := true; unread; time.Sleep(10 * time.Millisecond) {
		unread = false
		t.withFD(func(master int) {
			if slave, err := openSlave(master); err == nil {
				ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(slave), Events: unix.POLLIN}}, 0)
				unread = ready != 0
				unix.Close(slave)
			}
		})
	}
}
