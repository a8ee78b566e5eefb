package tree

import (
	"errors"
	"os"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

// ownerAccessMu keeps two goroutines from changing modes at once. The second would take the
// first one's temporary mode for the real mode, and restore the wrong one.
var ownerAccessMu sync.Mutex

// withOwnerAccess runs op. If op is denied permission, withOwnerAccess gives the owner search
// permission on d and the permission bits on name, runs op again, and restores both modes. A command
// may leave files that their own owner cannot read (chmod 0), and those must still be listed,
// committed and removed.
func (d *Dir) withOwnerAccess(name string, bits uint32, op func() error) error {
	err := op()
	if !errors.Is(err, unix.EACCES) {
		return err
	}
	ownerAccessMu.Lock()
	defer ownerAccessMu.Unlock()
	if name == "." {
		return withBits(d.fd, 0o100|bits, op)
	}
	return withBits(d.fd, 0o100, func() error {
		fd, err := unix.Openat(d.fd, name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		return withBits(fd, bits, op)
	})
}

func withBits(fd int, bits uint32, op func() error) error {
	var st unix.Stat_t
	if unix.Fstat(fd, &st) != nil || int(st.Uid) != os.Geteuid() || st.Mode&bits == bits {
		return op()
	}
	if chmod(fd, st.Mode|bits) != nil {
		return op()
	}
	return errors.Join(op(), chmod(fd, st.Mode))
}

// chmod works on an O_PATH descriptor, which fchmod refuses.
func chmod(fd int, mode uint32) error {
	return unix.Chmod("/proc/self/fd/"+strconv.Itoa(fd), mode&0o7777)
}
