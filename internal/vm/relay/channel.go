package relay

import (
	"errors"
	"io"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/vm/mux"
	"github.com/wouldbe-cli/wouldbe/internal/vm/protocol"
)

// A channel copies between one of the relay's open files and the guest.
type channel struct {
	protocol.Channel
	// from and to are the file, for In and Out.
	from   io.Reader
	to     io.Writer
	file   fileID
	stream *mux.Stream
}

type fileID struct{ device, inode uint64 }

// inheritedChannels returns a channel for each file that the command was given, and the terminal among them, if any.
// Standard streams that lead to the same file share a channel, so that what is written stays in order.
func inheritedChannels() (channels []*channel, tty *terminal) {
	for _, fd := range inheritedFDs() {
		var st unix.Stat_t
		flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
		if err != nil || unix.Fstat(fd, &st) != nil {
			continue
		}
		file, isStandard := fileID{st.Dev, st.Ino}, fd <= unix.Stderr
		in, out := flags&unix.O_ACCMODE != unix.O_WRONLY, flags&unix.O_ACCMODE != unix.O_RDONLY
		if isStandard {
			in, out = fd == unix.Stdin, fd != unix.Stdin
		}
		_, err = unix.IoctlGetTermios(fd, unix.TCGETS)
		isTerminal := err == nil
		i := slices.IndexFunc(channels, func(c *channel) bool { return c.file == file && (isTerminal || !c.In) })
		if !isStandard || i < 0 {
			i, channels = len(channels), append(channels, &channel{file: file})
		}
		c := channels[i]
		c.FDs = append(c.FDs, fd)
		// Reading a terminal that is not standard input would take keys that are meant for another program.
		if in && (isStandard || !isTerminal) {
			c.In, c.from = true, descriptor(fd)
		}
		// A pty has output even if only standard input is on it, from a program that opens /dev/tty.
		if (out || isTerminal) && !c.Out {
			c.Out, c.to = true, descriptor(fd)
		}
		if isTerminal && isStandard && tty == nil {
			tty = &terminal{fd: fd, channel: c}
		}
	}
	tty.describe()
	return channels, tty
}

// inheritedFDs lists the descriptors without close-on-exec, in order. Go opens everything with that flag.
func inheritedFDs() (fds []int) {
	entries, _ := os.ReadDir("/proc/self/fd") // A sandbox always has it.
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && flags&unix.FD_CLOEXEC == 0 {
			fds = append(fds, fd)
		}
	}
	slices.Sort(fds)
	return fds
}

// copyIn has no error to report. A file that cannot be read has ended, and a write fails only if the command has gone.
func (c *channel) copyIn() {
	_, _ = io.Copy(c.stream, c.from)
	_ = c.stream.CloseWrite()
}

// copyOut closes the stream if the file takes no more, so that the command gets SIGPIPE.
func (c *channel) copyOut() {
	if _, err := io.Copy(c.to, c.stream); err != nil {
		c.stream.Close()
	}
}

// A descriptor is read and written without changing its flags, which other processes share.
type descriptor int

func (d descriptor) Read(p []byte) (int, error) {
	n, err := d.retry(unix.POLLIN, func() (int, error) { return unix.Read(int(d), p) })
	if n == 0 && err == nil {
		return 0, io.EOF
	}
	return n, err
}

func (d descriptor) Write(p []byte) (written int, err error) {
	for n := 0; written < len(p) && err == nil; written += n {
		n, err = d.retry(unix.POLLOUT, func() (int, error) { return unix.Write(int(d), p[written:]) })
	}
	return written, err
}

func (d descriptor) retry(ready int16, call func() (int, error)) (int, error) {
	for {
		switch n, err := call(); {
		case errors.Is(err, unix.EAGAIN):
			_, _ = unix.Poll([]unix.PollFd{{Fd: int32(d), Events: ready}}, -1) // The call itself reports any trouble.
		case !errors.Is(err, unix.EINTR):
			return max(n, 0), err
		}
	}
}
