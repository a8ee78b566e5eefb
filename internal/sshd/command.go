package sshd

import (
	"cmp"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/crypto/ssh"
	"golang.org/x/sys/unix"
)

// lingerAfterExit is how long a terminal's output is still passed on, if a command has left something running on it.
const lingerAfterExit = 200 * time.Millisecond

// A command is the user's shell, run for a channel.
type command struct {
	*exec.Cmd
	channel ssh.Channel
	// terminal is nil if the command has pipes.
	terminal *os.File
	ended    atomic.Bool
}

// startCommand starts a line in the home directory, as any SSH server does, since editors count on that. Without a
// line it starts a login shell in the workspace. size is nil unless the command is to have a terminal.
func startCommand(channel ssh.Channel, line string, env []string, size *pty.Winsize) (*command, error) {
	shell := cmp.Or(os.Getenv("SHELL"), "/bin/sh")
	c := &command{Cmd: exec.Command(shell, "-c", line), channel: channel}
	if line == "" {
		c.Args = []string{"-" + filepath.Base(shell)}
	}
	c.Dir, _ = os.Getwd() // Setting it also sets $PWD.
	if isInteractive := line == "" && size != nil; isInteractive {
		c.Dir = workspace
	}
	c.Env = append(c.Environ(), env...)
	var err error
	if size != nil {
		err = c.startOnTerminal(size)
	} else {
		err = c.startOnPipes()
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

func (c *command) startOnPipes() error {
	input, err := c.StdinPipe()
	if err != nil {
		return err
	}
	c.Stdout, c.Stderr, c.SysProcAttr = c.channel, c.channel.Stderr(), &syscall.SysProcAttr{Setsid: true}
	go func() {
		_, _ = io.Copy(input, c.channel) // The command need not read all of its input.
		input.Close()
	}()
	return c.Start()
}

func (c *command) startOnTerminal(size *pty.Winsize) error {
	master, err := pty.StartWithSize(c.Cmd, size)
	if err != nil {
		return err
	}
	defer master.Close()
	// Package pty leaves its file blocking, and such a file takes no deadline.
	fd, err := unix.FcntlInt(master.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err == nil {
		err = unix.SetNonblock(fd, true)
	}
	if err != nil {
		return err
	}
	c.terminal = os.NewFile(uintptr(fd), "terminal")
	go func() { _, _ = io.Copy(c.terminal, c.channel) }() // It ends when either does.
	return nil
}

func (c *command) resize(size *pty.Winsize) error {
	raw, err := c.terminal.SyscallConn()
	if err != nil {
		return err
	}
	var resizeErr error
	err = raw.Control(func(fd uintptr) {
		resizeErr = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Col: size.Cols, Row: size.Rows})
	})
	return cmp.Or(err, resizeErr)
}

// wait passes the command's output on, and returns its status as a shell would.
func (c *command) wait() int {
	shown := make(chan struct{})
	go func() {
		defer close(shown)
		if c.terminal != nil {
			_, _ = io.Copy(c.channel, lingeringReader{c}) // A terminal reports its last close as an error.
		}
	}()
	_ = c.Wait() // The status says how it ended.
	c.ended.Store(true)
	if c.terminal != nil {
		defer c.terminal.Close()
		_ = c.terminal.SetReadDeadline(time.Now().Add(lingerAfterExit)) // A terminal supports deadlines.
	}
	<-shown
	if status := c.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal())
	}
	return c.ProcessState.ExitCode()
}

// A lingeringReader reads a command's terminal. Once the command has ended, it gives up at the first silence.
type lingeringReader struct{ *command }

func (r lingeringReader) Read(p []byte) (int, error) {
	if r.ended.Load() {
		_ = r.terminal.SetReadDeadline(time.Now().Add(lingerAfterExit)) // A terminal supports deadlines.
	}
	return r.terminal.Read(p)
}

// signal reaches the command's process group, unless the command has ended. What it left running is an editor's server.
func (c *command) signal(sig unix.Signal) {
	if !c.ended.Load() {
		_ = unix.Kill(-c.Process.Pid, sig) // It may just have ended.
	}
}
