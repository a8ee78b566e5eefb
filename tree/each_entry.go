package tree

import (
	"bytes"
	"encoding/binary"
	"unsafe"

	"golang.org/x/sys/unix"
)

// EachEntry calls visit with each name in the directory and what Lstat says of it, in no order. It is quicker than Names
// and Lstat because it copies no name, so a name is valid only during its call. It fails if an entry vanishes meanwhile.
func (d *Dir) EachEntry(visit func(name []byte, e Entry)) error {
	fd, err := d.open(".", unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	var buf [16 << 10]byte
	var st unix.Statx_t
	for {
		n, err := unix.Getdents(fd, buf[:])
		if n <= 0 || err != nil {
			return pathError("list", d.path, err)
		}
		for records := buf[:n]; len(records) > 0; {
			length := binary.NativeEndian.Uint16(records[unsafe.Offsetof(unix.Dirent{}.Reclen):])
			name, _, _ := bytes.Cut(records[unsafe.Offsetof(unix.Dirent{}.Name):length], []byte{0})
			if records = records[length:]; string(name) == "." || string(name) == ".." {
				continue
			}
			// The kernel has ended the name with a NUL.
			_, _, errno := unix.Syscall6(unix.SYS_STATX, uintptr(fd), uintptr(unsafe.Pointer(&name[0])),
				unix.AT_SYMLINK_NOFOLLOW|unix.AT_NO_AUTOMOUNT, unix.STATX_BASIC_STATS|unix.STATX_BTIME, uintptr(unsafe.Pointer(&st)), 0)
			if errno != 0 {
				return pathError("stat", d.path.Join(string(name)), errno)
			}
			visit(name, entryOf(&st))
		}
	}
}
