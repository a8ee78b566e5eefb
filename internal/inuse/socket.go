package inuse

import (
	"errors"
	"os"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// IsBound reports whether a process is bound to the real socket at p. It connects a datagram socket,
// which no server notices: the kernel sends nothing for one, and refuses the other types by name.
func IsBound(p tree.Path) bool {
	dir, err := tree.OpenDir(p.Dir())
	if err != nil {
		return false
	}
	defer dir.Close()
	file, err := unix.Openat(dir.FD(), p.Base(), unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(file)
	probe, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return true
	}
	defer unix.Close(probe)
	// The path itself may be too long for an address.
	err = unix.Connect(probe, &unix.SockaddrUnix{Name: "/proc/self/fd/" + strconv.Itoa(file)})
	return !errors.Is(err, unix.ECONNREFUSED)
}

// Listener returns a process that is bound to the real socket at p, if one can be found.
func Listener(p tree.Path) Process {
	const inodeField, pathField = 6, 7
	// The kernel has the address as it was given, which may be relative or lead through a symlink.
	addresses := map[string]string{}
	table, _ := os.ReadFile("/proc/net/unix")
	for line := range strings.Lines(string(table)) {
		fields := strings.Fields(line)
		if len(fields) <= pathField {
			continue
		}
		if address := strings.Join(fields[pathField:], " "); path.Base(address) == p.Base() {
			addresses["socket:["+fields[inodeField]+"]"] = address
		}
	}
	want, _ := identify(string(p))
	for _, process := range processes() {
		fds, _ := os.ReadDir(process.path("fd"))
		for _, fd := range fds {
			target, _ := os.Readlink(process.path("fd/" + fd.Name()))
			address, ok := addresses[target]
			if !ok {
				continue
			}
			from := "cwd/"
			if path.IsAbs(address) {
				from = "root"
			}
			if got, _ := identify(process.path(from) + address); got == want {
				return process
			}
		}
	}
	return 0
}
