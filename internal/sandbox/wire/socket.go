package wire

import (
	"errors"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Listen returns a unix socket that listens at path, which may be of any length.
func Listen(path string) (int, error) {
	return socketAt("listen", path, func(fd int, addr *unix.SockaddrUnix) error {
		if err := unix.Unlink(addr.Name); err != nil && !errors.Is(err, unix.ENOENT) {
			return err
		}
		if err := unix.Bind(fd, addr); err != nil {
			return err
		}
		return unix.Listen(fd, unix.SOMAXCONN)
	})
}

// Dial connects to the unix socket at path, which may be of any length.
func Dial(path string) (*Conn, error) {
	fd, err := socketAt("connect", path, func(fd int, addr *unix.SockaddrUnix) error { return unix.Connect(fd, addr) })
	if err != nil {
		return nil, err
	}
	return NewConn(fd)
}

// socketAt names the directory by descriptor, because a socket's address holds only 108 bytes.
func socketAt(op, path string, use func(int, *unix.SockaddrUnix) error) (int, error) {
	dir, err := unix.Open(filepath.Dir(path), unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, &os.PathError{Op: op, Path: path, Err: err}
	}
	defer unix.Close(dir)
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return -1, os.NewSyscallError("socket", err)
	}
	if err := use(fd, &unix.SockaddrUnix{Name: FDPath(dir) + "/" + filepath.Base(path)}); err != nil {
		unix.Close(fd)
		return -1, &os.PathError{Op: op, Path: path, Err: err}
	}
	return fd, nil
}

// FDPath is a path for an open descriptor.
func FDPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// Within reports whether path is dir or lies below it. Both are clean and absolute.
func Within(path, dir string) bool {
	return dir == "/" || path == dir || len(path) > len(dir) && path[len(dir)] == '/' && path[:len(dir)] == dir
}

// Loopback parses a loopback host:port into an address family and an address.
func Loopback(address string) (int, unix.Sockaddr, error) {
	if port, ok := strings.CutPrefix(address, "localhost:"); ok {
		address = "127.0.0.1:" + port
	}
	parsed, err := netip.ParseAddrPort(address)
	if err != nil || !parsed.Addr().IsLoopback() {
		return 0, nil, errors.New("not a loopback address and port")
	}
	if ip := parsed.Addr().Unmap(); ip.Is4() {
		return unix.AF_INET, &unix.SockaddrInet4{Addr: ip.As4(), Port: int(parsed.Port())}, nil
	}
	return unix.AF_INET6, &unix.SockaddrInet6{Addr: parsed.Addr().As16(), Port: int(parsed.Port())}, nil
}
