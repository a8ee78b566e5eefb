package guest

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/vm/loopback"
	"github.com/wouldbe-cli/wouldbe/internal/vm/protocol"
)

// raiseInterfaces brings up the loopback interface, and the network card if there is one.
func raiseInterfaces(hasCard bool) error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	configure := func(name string, request uint, set func(*unix.Ifreq) error) error {
		setting, err := unix.NewIfreq(name)
		if err == nil {
			err = errors.Join(set(setting), unix.IoctlIfreq(fd, request, setting))
		}
		return os.NewSyscallError("configuring "+name, err)
	}
	up := func(r *unix.Ifreq) error {
		r.SetUint16(unix.IFF_UP)
		return nil
	}
	address := func(text string) func(*unix.Ifreq) error {
		return func(r *unix.Ifreq) error { return r.SetInet4Addr(netip.MustParseAddr(text).AsSlice()) }
	}
	if err := configure("lo", unix.SIOCSIFFLAGS, up); err != nil || !hasCard {
		return err
	}
	return errors.Join(
		configure("eth0", unix.SIOCSIFADDR, address(protocol.GuestAddress)),
		configure("eth0", unix.SIOCSIFNETMASK, address("255.255.255.0")),
		configure("eth0", unix.SIOCSIFFLAGS, up),
		addDefaultRoute(fd),
	)
}

// route is struct rtentry on a 64-bit machine.
type route struct {
	_                          uint64
	destination, gateway, mask unix.RawSockaddrInet4
	flags                      uint16
	_                          [62]byte
}

func addDefaultRoute(socket int) error {
	anywhere := unix.RawSockaddrInet4{Family: unix.AF_INET}
	gateway := unix.RawSockaddrInet4{Family: unix.AF_INET, Addr: netip.MustParseAddr(protocol.GatewayAddress).As4()}
	r := route{destination: anywhere, gateway: gateway, mask: anywhere, flags: unix.RTF_UP | unix.RTF_GATEWAY}
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(socket), unix.SIOCADDRT, uintptr(unsafe.Pointer(&r))); errno != 0 {
		return os.NewSyscallError("adding the default route", errno)
	}
	return nil
}

// forwardSocket makes path lead to the sandbox's socket at that path. A socket in a share cannot be connected to, so
// one of the guest's own is mounted on it.
func (g *guest) forwardSocket(number int, path string) error {
	own := fmt.Sprintf("%s/socket-%d", protocol.OwnDir, number)
	l, err := listenForAll(own)
	if err != nil {
		return err
	}
	go loopback.PassOver(l, g.host, protocol.Request{Op: protocol.DialSocket, Path: path})
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) && filepath.Dir(path) == "/dev" {
		return os.Symlink(own, path)
	}
	if err := unix.Mount(own, path, "", unix.MS_BIND, ""); err != nil && !errors.Is(err, unix.ENOENT) {
		return &os.PathError{Op: "forward", Path: path, Err: err}
	}
	return nil
}

func listenForAll(path string) (*net.UnixListener, error) {
	l, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	if err != nil {
		return nil, err
	}
	return l, os.Chmod(path, 0o666)
}
