package sandbox

import (
	"errors"
	"net"
	"net/netip"
	"os"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
)

// ListenInside listens in a running sandbox's network, on a socket that its supervisor makes.
func ListenInside(control string, at netip.AddrPort) (net.Listener, error) {
	family, address := wire.Address{IP: string(at.Addr().AsSlice()), Port: int(at.Port())}.Sockaddr()
	conn, err := wire.Dial(control)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	if err := conn.Send(wire.Message{Op: wire.Socket, Number: family}); err != nil {
		return nil, err
	}
	m, fds, err := conn.Receive()
	if err != nil || len(fds) != 1 {
		wire.CloseAll(fds)
		return nil, errors.Join(errors.New("no socket was made"), err, m.Err())
	}
	socket := os.NewFile(uintptr(fds[0]), at.String())
	defer socket.Close()
	if err := unix.Bind(fds[0], address); err != nil {
		return nil, err
	}
	if err := unix.Listen(fds[0], unix.SOMAXCONN); err != nil {
		return nil, err
	}
	return net.FileListener(socket)
}
