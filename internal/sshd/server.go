// Package sshd is an SSH server for one connection, on standard input and output. It runs inside a session, so all that
// it does is under that session's isolation and policy. It asks for no login, since whoever started it is the user.
package sshd

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"golang.org/x/crypto/ssh"
)

// Flag makes a process the server, when it is the only argument.
const Flag = "--wouldbe-sshd"

// workspace is the directory in which the server was started.
var workspace string

// ServeIfAsked never returns in a process that was started with Flag.
func ServeIfAsked() {
	if len(os.Args) != 2 || os.Args[1] != Flag {
		return
	}
	// SFTP resolves relative paths in the server's own directory. Its library's option for another directory would
	// rewrite the targets of symlinks too.
	workspace, _ = os.Getwd()
	_ = os.Chdir(os.Getenv("HOME")) // Without a home, everything starts in the workspace.
	if err := serve(stdio{os.Stdin, os.Stdout}); err != nil {
		fmt.Fprintln(os.Stderr, "wouldbe: serve-ssh:", err)
		fmt.Fprintln(os.Stderr, "hint: it is for ssh's ProxyCommand; `wouldbe ide --print` shows how")
		os.Exit(1)
	}
	os.Exit(0)
}

func serve(conn net.Conn) error {
	// The protocol needs a host key. Nothing stands between the two ends, so this one proves nothing and is not kept.
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	signer, err := ssh.NewSignerFromKey(key)
	if err != nil {
		return err
	}
	config := &ssh.ServerConfig{NoClientAuth: true}
	config.AddHostKey(signer)
	_, channels, requests, err := ssh.NewServerConn(conn, config)
	if errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return err
	}
	// This refuses forwarding out of the session, which would lead around its network policy.
	go ssh.DiscardRequests(requests)
	var running commands
	for offered := range channels {
		switch offered.ChannelType() {
		case "session":
			running.serve(offered)
		case "direct-tcpip":
			go forwardTCP(offered)
		case "direct-streamlocal@openssh.com":
			go forwardUnix(offered)
		default:
			_ = offered.Reject(ssh.UnknownChannelType, "not supported") // It fails only if the client has gone.
		}
	}
	running.awaitHangUps()
	return nil
}

// stdio is a connection made of two streams, which has neither addresses nor deadlines.
type stdio struct {
	io.Reader
	io.WriteCloser
}

func (stdio) LocalAddr() net.Addr              { return &net.UnixAddr{Net: "unix"} }
func (stdio) RemoteAddr() net.Addr             { return &net.UnixAddr{Net: "unix"} }
func (stdio) SetDeadline(time.Time) error      { return os.ErrNoDeadline }
func (stdio) SetReadDeadline(time.Time) error  { return os.ErrNoDeadline }
func (stdio) SetWriteDeadline(time.Time) error { return os.ErrNoDeadline }
