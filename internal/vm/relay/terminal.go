package relay

import (
	"errors"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/wouldbe-cli/wouldbe/internal/vm/protocol"
)

// A terminal is the user's, for which the guest has a pty. Its methods do nothing if it is nil. They ignore errors,
// which mean that the terminal has hung up.
//
// If the command has the terminal to itself, that is made raw and the pty does all the work. In a pipeline, raw mode
// would take Ctrl-C from the other commands. There the terminal only gets the modes that the command asks for.
type terminal struct {
	fd      int
	channel *channel
	isRaw   bool
	// before is set while the relay has changed the modes.
	before *term.State
	// asked holds the modes that the command has last given the pty, if it has changed them.
	asked atomic.Pointer[unix.Termios]
}

// describe completes the terminal's channel.
func (t *terminal) describe() {
	if t == nil {
		return
	}
	modes, err := unix.IoctlGetTermios(t.fd, unix.TCGETS)
	if err != nil {
		return
	}
	foreground, _ := unix.IoctlGetUint32(t.fd, unix.TIOCGPGRP)
	hasBothEnds := t.channel.In && slices.Contains(t.channel.FDs, unix.Stdout)
	t.isRaw = hasBothEnds && int(foreground) == unix.Getpid()
	t.channel.Terminal = &protocol.Terminal{Modes: *modes, Size: *t.size(), Raw: t.isRaw}
	t.channel.to = t.output()
	if t.channel.In {
		t.channel.from = keyboard{t, descriptor(unix.Stdin)}
	} else if fd, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_CLOEXEC, 0); err == nil {
		// A script on standard input asks its questions there.
		t.channel.In, t.channel.from = true, keyboard{t, descriptor(fd)}
	}
}

// output returns a descriptor that can write to the terminal. Standard input cannot after `</dev/tty`.
func (t *terminal) output() descriptor {
	for _, fd := range t.channel.FDs {
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0); err == nil && flags&unix.O_ACCMODE != unix.O_RDONLY {
			return descriptor(fd)
		}
	}
	if fd, err := unix.Open("/dev/tty", unix.O_WRONLY|unix.O_CLOEXEC, 0); err == nil {
		return descriptor(fd)
	}
	return descriptor(t.fd)
}

func (t *terminal) size() *unix.Winsize {
	if size, err := unix.IoctlGetWinsize(t.fd, unix.TIOCGWINSZ); err == nil {
		return size
	}
	return &unix.Winsize{}
}

// take gives the terminal the modes that the command needs. That stops the relay while it is in the background, as
// it would the command.
func (t *terminal) take() {
	if t == nil {
		return
	}
	asked := t.asked.Load()
	if !t.isRaw && asked == nil {
		return
	}
	if t.before == nil {
		t.before, _ = term.GetState(t.fd)
	}
	if t.isRaw {
		_, _ = term.MakeRaw(t.fd)
	} else if modes, err := unix.IoctlGetTermios(t.fd, unix.TCGETS); err == nil {
		modes.Iflag, modes.Lflag, modes.Cc = asked.Iflag, asked.Lflag&^unix.EXTPROC, asked.Cc
		_ = unix.IoctlSetTermios(t.fd, unix.TCSETS, modes)
	}
}

// adopt follows a change to the pty's modes.
func (t *terminal) adopt(modes unix.Termios) {
	if t != nil {
		t.asked.Store(&modes)
		t.take()
	}
}

func (t *terminal) restore() {
	if t != nil && t.before != nil {
		_ = term.Restore(t.fd, t.before)
		t.before = nil
	}
}

// isUsedByAnother reports whether another program, such as a pager later in the pipeline, is reading single keys.
func (t *terminal) isUsedByAnother() bool {
	modes, err := unix.IoctlGetTermios(t.fd, unix.TCGETS)
	readsKeys := err == nil && modes.Lflag&unix.ICANON == 0
	return readsKeys && !t.isRaw && t.asked.Load() == nil
}

// A keyboard reads what is typed for the command. The relay cannot tell when the command reads, so it takes all that
// is not plainly meant for another program.
type keyboard struct {
	terminal *terminal
	from     descriptor
}

func (k keyboard) Read(p []byte) (int, error) {
	for ; ; time.Sleep(100 * time.Millisecond) {
		ready := []unix.PollFd{{Fd: int32(k.from), Events: unix.POLLIN}}
		if _, err := unix.Poll(ready, -1); err != nil || k.terminal.isUsedByAnother() {
			continue
		}
		switch n, err := k.from.Read(p); {
		case ready[0].Revents&unix.POLLHUP != 0 && n == 0:
			return 0, io.EOF
		case errors.Is(err, io.EOF):
			// Ctrl-D ends only one read, so it is passed on as the key that it was.
			p[0] = k.terminal.channel.Terminal.Modes.Cc[unix.VEOF]
			return 1, nil
		case !errors.Is(err, unix.EIO): // A read fails so while the relay is in the background.
			return n, err
		}
	}
}
