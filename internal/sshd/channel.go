package sshd

import (
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/creack/pty"
	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
	"golang.org/x/sys/unix"
)

// commands are a connection's channels of the type "session", each of which runs one command or SFTP server.
type commands struct{ open sync.WaitGroup }

func (cs *commands) serve(offered ssh.NewChannel) {
	accepted, requests, err := offered.Accept()
	if err != nil {
		return
	}
	cs.open.Go(func() {
		c := &channel{Channel: accepted}
		for r := range requests {
			afterReply, err := c.handle(r)
			_ = r.Reply(err == nil, nil) // It fails only if the client has gone.
			if afterReply != nil {
				go func() { c.exit(afterReply()) }()
			}
		}
		c.hangUp()
	})
}

// awaitHangUps returns once each command has been told that the connection has closed.
func (cs *commands) awaitHangUps() { cs.open.Wait() }

// A channel collects what the client asks for, until that is a command.
type channel struct {
	ssh.Channel
	env []string
	// size is nil unless the client wants a terminal.
	size    *pty.Winsize
	started bool
	// command is nil until one runs.
	command *command
}

var errRefused = errors.New("refused")

// handle carries out a request. If that starts something, it also returns the function that waits for its status.
func (c *channel) handle(r *ssh.Request) (wait func() int, err error) {
	var named struct{ Name string }
	switch r.Type {
	case "env":
		var variable struct{ Name, Value string }
		err = ssh.Unmarshal(r.Payload, &variable)
		c.env = append(c.env, variable.Name+"="+variable.Value)
	case "pty-req":
		var terminal struct {
			Name string
			Size []byte `ssh:"rest"`
		}
		err = errors.Join(ssh.Unmarshal(r.Payload, &terminal), c.resize(terminal.Size))
		c.env = append(c.env, "TERM="+terminal.Name)
	case "window-change":
		err = c.resize(r.Payload)
	case "signal":
		if err = ssh.Unmarshal(r.Payload, &named); err == nil && c.command != nil {
			c.command.signal(unix.SignalNum("SIG" + named.Name))
		}
	case "shell":
		return c.start("")
	case "exec":
		if err = ssh.Unmarshal(r.Payload, &named); err == nil {
			return c.start(named.Name)
		}
	case "subsystem":
		if ssh.Unmarshal(r.Payload, &named) != nil || named.Name != "sftp" || c.started {
			return nil, errRefused
		}
		c.started = true
		return c.serveFiles, nil
	default:
		err = errRefused
	}
	return nil, err
}

func (c *channel) resize(payload []byte) error {
	var size struct {
		Columns, Rows uint32
		Rest          []byte `ssh:"rest"`
	}
	if err := ssh.Unmarshal(payload, &size); err != nil {
		return err
	}
	c.size = &pty.Winsize{Cols: uint16(size.Columns), Rows: uint16(size.Rows)}
	if c.command == nil || c.command.terminal == nil {
		return nil
	}
	return c.command.resize(c.size)
}

func (c *channel) start(line string) (wait func() int, err error) {
	if c.started {
		return nil, errRefused
	}
	c.started = true
	if c.command, err = startCommand(c.Channel, line, c.env, c.size); err != nil {
		return func() int {
			_, _ = io.WriteString(c.Stderr(), "wouldbe: "+err.Error()+"\n") // It fails only if the client has gone.
			return 127
		}, nil
	}
	return c.command.wait, nil
}

// staysOpen keeps the SFTP server from closing a channel before its status is sent.
type staysOpen struct{ io.ReadWriter }

func (staysOpen) Close() error { return nil }

func (c *channel) serveFiles() (status int) {
	server, err := sftp.NewServer(staysOpen{c})
	if err == nil {
		err = server.Serve()
	}
	if err != nil && !errors.Is(err, io.EOF) {
		fmt.Fprintln(c.Stderr(), "wouldbe: sftp:", err)
		return 1
	}
	return 0
}

// exit sends a status, and closes the channel. Each step fails only if the client has gone.
func (c *channel) exit(status int) {
	_ = c.CloseWrite()
	_, _ = c.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{uint32(status)}))
	c.Close()
}

func (c *channel) hangUp() {
	if c.command != nil {
		c.command.signal(unix.SIGHUP)
	}
	c.Close()
}
