package relay

import (
	"slices"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/wouldbe-cli/wouldbe/internal/vm/protocol"
)

// A terminal is the user's, for which the guest has a pty. Its methods do nothing if it is nil. They ignore errors,
// which mean that the terminal has hung up.
type terminal struct {
	fd      int
	channel *channel
	// cooked is set while the terminal is raw.
	cooked *term.State
}

// describe completes the terminal's channel. The guest's pty takes over only if the command has the terminal to itself.
// In a pipeline or a script, raw mode would take Ctrl-C from the other commands.
func (t *terminal) describe() {
	if t == nil {
		return
	}
	modes, err := unix.IoctlGetTermios(t.fd, unix.TCGETS)
	if err != nil {
		return
	}
	foreground, _ := unix.IoctlGetUint32(t.fd, unix.TIOCGPGRP)
	leadsForeground := int(foreground) == unix.Getpid()
	hasBothEnds := t.channel.In && slices.Contains(t.channel.FDs, unix.Stdout)
	t.channel.Terminal = &protocol.Terminal{Modes: *modes, Size: *t.size(), Raw: leadsForeground && hasBothEnds}
}

func (t *terminal) size() *unix.Winsize {
	if size, err := unix.IoctlGetWinsize(t.fd, unix.TIOCGWINSZ); err == nil {
		return size
	}
	return &unix.Winsize{}
}

// makeRaw stops the relay while it is in the background, as it would any program that wants the terminal.
func (t *terminal) makeRaw() {
	if t == nil || t.channel.Terminal == nil {
		return
	}
	if t.channel.Terminal.Raw {
		t.cooked, _ = term.MakeRaw(t.fd)
	}
}

func (t *terminal) restore() {
	if t != nil && t.cooked != nil {
		_ = term.Restore(t.fd, t.cooked)
		t.cooked = nil
	}
}
