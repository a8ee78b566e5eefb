package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// MaxFiles is the kernel's limit on the descriptors in one message.
	MaxFiles = 253
	// maxSize is far above the largest arguments that exec accepts.
	maxSize    = 64 << 20
	headerSize = 5
)

// A Conn carries messages and descriptors over a unix stream socket. Any goroutine may send; one
// may receive.
type Conn struct {
	file *os.File
	raw  syscall.RawConn

	sending sync.Mutex
}

// NewConn takes over a connected socket.
func NewConn(fd int) (*Conn, error) {
	if err := unix.SetNonblock(fd, true); err != nil {
		return nil, os.NewSyscallError("fcntl", err)
	}
	c := &Conn{file: os.NewFile(uintptr(fd), "sandbox connection")}
	var err error
	c.raw, err = c.file.SyscallConn()
	return c, err
}

// Close closes the connection, and interrupts a Receive that is waiting.
func (c *Conn) Close() error { return c.file.Close() }

// Send sends m with copies of the descriptors.
func (c *Conn) Send(m Message, fds ...int) error {
	if len(fds) > MaxFiles {
		return fmt.Errorf("%d open files are more than the %d that a sandbox can be given", len(fds), MaxFiles)
	}
	c.sending.Lock()
	defer c.sending.Unlock()
	frame := encode([]byte{headerSize - 1: version}, reflect.ValueOf(m))
	binary.LittleEndian.PutUint32(frame, uint32(len(frame)-headerSize))
	var rights []byte
	if len(fds) > 0 {
		rights = unix.UnixRights(fds...)
	}
	var sendErr error
	err := c.raw.Write(func(fd uintptr) bool {
		for len(frame) > 0 {
			n, err := unix.SendmsgN(int(fd), frame, rights, nil, unix.MSG_NOSIGNAL)
			if err != nil {
				sendErr = os.NewSyscallError("sendmsg", err)
				return !errors.Is(err, unix.EAGAIN)
			}
			frame, rights, sendErr = frame[n:], nil, nil
		}
		return true
	})
	return errors.Join(err, sendErr)
}

// Answer sends Done with the outcome of a request.
func (c *Conn) Answer(outcome error, fds ...int) error {
	if outcome == nil {
		return c.Send(Message{Op: Done}, fds...)
	}
	m := Message{Op: Done, Text: outcome.Error()}
	if e, ok := errors.AsType[*Error](outcome); ok {
		m.Number = int(e.Failure)
	}
	return c.Send(m)
}

// Receive returns the next message and its descriptors, which the caller must close.
func (c *Conn) Receive() (Message, []int, error) {
	var header [headerSize]byte
	rights := make([]byte, unix.CmsgSpace(4*MaxFiles))
	var n, rightsLen, flags int
	var recvErr error
	err := c.raw.Read(func(fd uintptr) bool {
		n, rightsLen, flags, _, recvErr = unix.Recvmsg(int(fd), header[:], rights, unix.MSG_CMSG_CLOEXEC)
		return !errors.Is(recvErr, unix.EAGAIN)
	})
	if err := errors.Join(err, recvErr); err != nil {
		return Message{}, nil, err
	}
	fds, err := parseRights(rights[:rightsLen])
	if err == nil && flags&unix.MSG_CTRUNC != 0 { // The kernel has dropped the descriptors that did not fit.
		err = os.NewSyscallError("recvmsg", unix.EMFILE)
	}
	if err == nil {
		_, err = io.ReadFull(c.file, header[n:])
	}
	var m Message
	if err == nil {
		err = c.readBody(header, &m)
	}
	if err != nil {
		CloseAll(fds)
		return Message{}, nil, err
	}
	return m, fds, nil
}

func (c *Conn) readBody(header [headerSize]byte, m *Message) error {
	size := binary.LittleEndian.Uint32(header[:])
	if header[headerSize-1] != version || size > maxSize {
		return errors.New("the session is being run by another version of wouldbe")
	}
	body := make([]byte, size)
	_, err := io.ReadFull(c.file, body)
	if err == nil {
		_, err = decode(body, reflect.ValueOf(m).Elem())
	}
	return err
}

func parseRights(data []byte) ([]int, error) {
	messages, err := unix.ParseSocketControlMessage(data)
	if err != nil || len(messages) == 0 {
		return nil, err
	}
	return unix.ParseUnixRights(&messages[0])
}

// IsClosed reports whether err means that the other end has gone.
func IsClosed(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, unix.ECONNRESET) || errors.Is(err, unix.EPIPE)
}

// CloseAll closes descriptors.
func CloseAll(fds []int) {
	for _, fd := range fds {
		unix.Close(fd)
	}
}
