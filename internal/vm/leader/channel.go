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

// withFD calls f with the descriptor of the leader's end, unless that is closed.
func (c *channel) withFD(f func(fd int)) {
	if raw, err := c.own.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { f(int(fd)) })
	}
}

// copyIn ignores errors, which mean that the command has closed its end.
func (c *channel) copyIn() {
	var to io.Writer = struct{ io.Writer }{c.own}
	if c.Terminal != nil && !c.Terminal.Raw {
		to = typist{c}
	}
	_, _ = io.Copy(to, c.stream)
	switch {
	case c.Terminal != nil:
		// The user's terminal has hung up, and the relay passes on the signal for that.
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
