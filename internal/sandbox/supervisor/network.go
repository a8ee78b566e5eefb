package supervisor

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
)

// openSockets returns the sockets for the host to accept on: one for each address in config.Listen,
// and then the inside socket, if config asks for it.
func openSockets(config wire.Config) ([]int, error) {
	if config.PrivateNet {
		if err := raiseLoopback(); err != nil {
			return nil, os.NewSyscallError("bringing up the loopback interface", err)
		}
	}
	var sockets []int
	for _, address := range config.Listen {
		fd, err := listenTCP(address)
		if err != nil {
			return nil, fmt.Errorf("listening on port %d in the session: %w", address.Port, err)
		}
		sockets = append(sockets, fd)
	}
	if config.InsideSocket == "" {
		return sockets, nil
	}
	inside, err := wire.Listen(config.InsideSocket)
	return append(sockets, inside), err
}

func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	return unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request)
}

func listenTCP(address wire.Address) (int, error) {
	family, addr := address.Sockaddr()
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err == nil {
		err = unix.Bind(fd, addr)
	}
	if err == nil {
		err = unix.Listen(fd, unix.SOMAXCONN)
	}
	return fd, err
}
