package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
)

// A Client controls a running sandbox from any process on the host. Its methods may be called
// from several goroutines, and return ErrEnded once the sandbox has ended.
type Client struct {
	control string
	mu      sync.Mutex
	conn    *wire.Conn
}

// Dial connects to the sandbox whose Spec.Control is control.
func Dial(control string) (*Client, error) {
	conn, err := wire.Dial(control)
	if err != nil {
		return nil, asErrEnded(err)
	}
	return &Client{control: control, conn: conn}, nil
}

// Close closes the connection, which also undoes the client's pauses.
func (c *Client) Close() error { return c.conn.Close() }

func (c *Client) call(op wire.Op, number int) ([]int, error) {
	return c.request(wire.Message{Op: op, Number: number})
}

func (c *Client) request(asked wire.Message, given ...int) ([]int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.conn.Send(asked, given...); err != nil {
		return nil, asErrEnded(err)
	}
	m, fds, err := c.conn.Receive()
	if err != nil {
		return nil, asErrEnded(err)
	}
	if strings.HasPrefix(m.Text, wire.UnknownRequest) {
		return fds, hint.New("an older release of wouldbe started this run, and cannot do that", "end the command, and run it again in the same session")
	}
	return fds, m.Err()
}

func (c *Client) do(op wire.Op) error {
	_, err := c.call(op, 0)
	return err
}

func (c *Client) open(op wire.Op, number int) (int, error) {
	fds, err := c.call(op, number)
	if err != nil {
		return -1, err
	}
	if len(fds) != 1 {
		wire.CloseAll(fds)
		return -1, os.NewSyscallError("recvmsg", unix.EMFILE)
	}
	return fds[0], nil
}

// Refresh makes the overlays show what their layers hold now, except for files that are open.
func (c *Client) Refresh() error { return c.do(wire.Refresh) }

// Pause returns when every process is stopped. The processes stay stopped until every client has
// called Resume as often as Pause, or has been closed, or has died.
func (c *Client) Pause() error { return c.do(wire.Pause) }

// Resume undoes one Pause.
func (c *Client) Resume() error { return c.do(wire.Resume) }

// End sends SIGTERM to every process, and SIGKILL a little later. It does not wait for them.
func (c *Client) End() error { return c.do(wire.End) }

// Root returns an O_PATH descriptor of "/" as the command sees it. A descriptor that is opened
// through it keeps that overlay alive, so close them all before the layers are used again.
func (c *Client) Root() (*os.File, error) {
	fd, err := c.open(wire.Root, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), "/"), nil
}

// DialInside connects to a loopback address in the sandbox's network. It needs Spec.Control.
func (s *Sandbox) DialInside(ctx context.Context, addr string) (net.Conn, error) {
	parsed, err := parseLoopback(addr)
	if err != nil {
		return nil, err
	}
	family, address := parsed.Sockaddr()
	client, err := Dial(s.spec.Control)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	// A socket stays in the network where it was made.
	fd, err := client.open(wire.Socket, family)
	if err != nil {
		return nil, err
	}
	if err := unix.SetNonblock(fd, true); err != nil {
		unix.Close(fd)
		return nil, os.NewSyscallError("fcntl", err)
	}
	socket := os.NewFile(uintptr(fd), addr)
	defer socket.Close()
	if err := connect(ctx, socket, address); err != nil {
		return nil, fmt.Errorf("connecting to %s in the session: %w", addr, err)
	}
	return net.FileConn(socket)
}

func parseLoopback(address string) (wire.Address, error) {
	if port, ok := strings.CutPrefix(address, "localhost:"); ok {
		address = "127.0.0.1:" + port
	}
	parsed, err := netip.ParseAddrPort(address)
	if err != nil || !parsed.Addr().IsLoopback() {
		return wire.Address{}, fmt.Errorf("%s is not a loopback address and port", address)
	}
	return wire.Address{IP: string(parsed.Addr().Unmap().AsSlice()), Port: int(parsed.Port())}, nil
}

func connect(ctx context.Context, socket *os.File, address unix.Sockaddr) error {
	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}
	// Setting the deadline fails only if the socket is closed, and then nothing is left to interrupt.
	defer context.AfterFunc(ctx, func() { _ = socket.SetWriteDeadline(time.Now()) })()
	var outcome error
	err = raw.Write(func(fd uintptr) bool {
		outcome = unix.Connect(int(fd), address) // A repeated connect reports how the first attempt went.
		return !errors.Is(outcome, unix.EINPROGRESS) && !errors.Is(outcome, unix.EALREADY)
	})
	if err != nil {
		return errors.Join(ctx.Err(), err)
	}
	return outcome
}
