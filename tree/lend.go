package tree

import (
	"errors"
	"os"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

// lending keeps two goroutines from taking a lent mode for the real one.
var lending sync.Mutex

// lend runs op. If that is refused, it gives the owner search permission on d and bits on name
// for as long as a second try takes. A command may leave files that their own owner cannot read
// (chmod 0), and those must still be listed, committed and removed.
func (d *Dir) lend(name string, bits uint32, op func() error) error {
	err := op()
	if !errors.Is(err, unix.EACCES) {
		return err
	}
	lending.Lock()
	defer lending.Unlock()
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
