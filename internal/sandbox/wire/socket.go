package wire

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"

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

// socketAt makes a unix socket and calls use with an address for path. The address names the directory
// by descriptor, because a socket's address holds only 108 bytes.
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
	if dir == "/" || path == dir {
		return true
	}
	return len(path) > len(dir) && path[len(dir)] == '/' && path[:len(dir)] == dir
}

// Sockaddr returns a's family and its form for system calls.
func (a Address) Sockaddr() (int, unix.Sockaddr) {
	var ip [16]byte
	if copy(ip[:], a.IP) == 4 {
		return unix.AF_INET, &unix.SockaddrInet4{Addr: [4]byte(ip[:4]), Port: a.Port}
	}
	return unix.AF_INET6, &unix.SockaddrInet6{Addr: ip, Port: a.Port}
}
