package leader

import (
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/vm/mux"
	"github.com/wouldbe-cli/wouldbe/internal/vm/protocol"
)

// maxLastOutput is the most that a pipe can hold. It bounds the output that is passed on after the command has exited,
// since a process that the command has left running may write without end.
const maxLastOutput = 1 << 20

// A channel copies between the relay and one of the command's files: a pty, a pipe, or for both directions a socket.
type channel struct {
	protocol.Channel
	stream *mux.Stream
	// own is the leader's end.
	own *os.File
	// modes are those that a pty had before the command started.
	modes unix.Termios
}

func openChannel(description protocol.Channel, stream *mux.Stream) (c *channel, commandsEnd int, err error) {
	var ends [2]int // The first is the leader's.
	switch d := description; {
	case d.Terminal != nil:
		ends, err = openTerminal(*d.Terminal)
	case d.In && d.Out:
		ends, err = unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	default:
		if err = unix.Pipe2(ends[:], unix.O_CLOEXEC); d.In {
			ends[0], ends[1] = ends[1], ends[0]
		}
	}
	if err == nil {
		err = unix.SetNonblock(ends[0], true)
	}
	if err != nil {
		return nil, -1, err
	}
	c = &channel{Channel: description, stream: stream, own: os.NewFile(uintptr(ends[0]), "channel")}
	c.modes = c.currentModes()
	return c, ends[1], nil
}

// openTerminal returns the master and the slave of a new pty, which becomes the session's controlling terminal.
func openTerminal(t protocol.Terminal) (ends [2]int, err error) {
	const flags = unix.O_RDWR | unix.O_NOCTTY | unix.O_CLOEXEC
	master, err := unix.Open("/dev/ptmx", flags, 0)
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
	slave, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(master), unix.TIOCGPTPEER, flags)
	if errno != 0 {
		return ends, os.NewSyscallError("opening a terminal", errno)
	}
	return [2]int{master, int(slave)}, unix.IoctlSetInt(int(slave), unix.TIOCSCTTY, 0)
}

// withFD calls f with the descriptor of the leader's end, unless that is closed.
func (c *channel) withFD(f func(fd int)) {
	if raw, err := c.own.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { f(int(fd)) })
	}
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

// copyIn ignores errors, which mean that the command has closed its end.
func (c *channel) copyIn() {
	_, _ = io.Copy(struct{ io.Writer }{c.own}, c.stream)
	switch {
	case c.Terminal != nil:
		_, _ = c.own.Write([]byte{c.Terminal.Modes.Cc[unix.VEOF]})
	case c.Out:
		c.withFD(func(fd int) { _ = unix.Shutdown(fd, unix.SHUT_WR) })
	default:
		c.own.Close()
		c.stream.Close()
	}
}

// interruptOutput tells copyOut that the command has exited.
func (c *channel) interruptOutput() { _ = c.own.SetReadDeadline(time.Now()) }

// copyOut passes on what the command writes, until it has exited. What other processes write after that is thrown
// away, and not refused, so that a server which a joined command has started lives on.
func (c *channel) copyOut() {
	_, err := io.Copy(c.stream, struct{ io.Reader }{c.own})
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		c.copyLastOutput()
		_ = errors.Join(c.stream.CloseWrite(), c.own.SetReadDeadline(time.Time{}))
		_, _ = io.Copy(io.Discard, struct{ io.Reader }{c.own})
	case errors.Is(err, io.ErrClosedPipe) && c.Terminal == nil:
		c.own.Close() // Nobody reads on the host, so the command gets SIGPIPE.
	default:
		_ = c.stream.CloseWrite()
	}
}

// copyLastOutput passes on what can be read without waiting.
func (c *channel) copyLastOutput() {
	buffer := make([]byte, 32<<10)
	c.withFD(func(fd int) {
		for left := maxLastOutput; left > 0; {
			n, _ := unix.Read(fd, buffer)
			if n <= 0 {
				return
			}
			if _, err := c.stream.Write(buffer[:n]); err != nil {
				return
			}
			left -= n
		}
	})
}
