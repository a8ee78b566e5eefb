package acl

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
)

// The host and the supervisor exchange wire messages. A request comes with the file's descriptor. Its
// Text is the attribute's name and, to set the attribute, a NUL and the value. A reply's Number is an
// errno, and its Text is the value that was read.

// A Client is the supervisor's end of the connection to the host. Only one goroutine may use it.
type Client struct{ conn *wire.Conn }

// NewClient takes over the descriptor that Serve returned. It returns nil if the descriptor is unusable.
func NewClient(fd int) *Client {
	conn, err := wire.NewConn(fd)
	if err != nil {
		return nil
	}
	return &Client{conn}
}

func (c *Client) ask(fd int, request string) ([]byte, error) {
	if c.conn.Send(wire.Message{Text: request}, fd) != nil {
		return nil, unix.EIO
	}
	reply, _, err := c.conn.Receive()
	switch {
	case err != nil:
		return nil, unix.EIO
	case reply.Number != 0:
		return nil, unix.Errno(reply.Number)
	}
	return []byte(reply.Text), nil
}

// Get returns an ACL of a file with its real ids. Its error is an errno.
func (c *Client) Get(fd int, attr string) ([]byte, error) { return c.ask(fd, attr) }

// Set gives a file an ACL that has real ids. Its error is an errno.
func (c *Client) Set(fd int, attr string, acl []byte) error {
	if hasUnmapped(acl) {
		return unix.EINVAL
	}
	// First set the entries that can be set from inside the sandbox. That makes the kernel check the
	// mount and the owner, copy the file up, and give the file the mode that goes with the ACL.
	if err := unix.Setxattr(wire.FDPath(fd), attr, withoutOthers(acl), 0); err != nil {
		return err
	}
	_, err := c.ask(fd, attr+"\x00"+string(acl))
	return err
}

// Errno returns the errno in an error of this package, or 0 for nil.
func Errno(err error) unix.Errno {
	if errno, ok := errors.AsType[unix.Errno](err); ok || err == nil {
		return errno
	}
	return unix.EIO
}
