// Package fsxattr reads and sets the quota project of an inode, through the kernel's struct fsxattr.
package fsxattr

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// Attrs is the kernel's struct fsxattr.
type Attrs struct {
	Flags   uint32
	_       [2]uint32
	Project uint32
	_       [12]byte
}

// InheritsProject is the flag of a directory that gives its project to new entries.
const InheritsProject = 0x200 // FS_XFLAG_PROJINHERIT

const (
	getRequest = 0x801c581f // FS_IOC_FSGETXATTR
	setRequest = 0x401c5820 // FS_IOC_FSSETXATTR
)

// Get returns the attributes of an open file or directory.
func Get(fd int) (Attrs, error) {
	var attrs Attrs
	err := ioctl(fd, getRequest, &attrs)
	return attrs, err
}

// Set stores attributes that Get returned and the caller has changed.
func Set(fd int, attrs Attrs) error { return ioctl(fd, setRequest, &attrs) }

func ioctl(fd int, request uintptr, attrs *Attrs) error {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(unsafe.Pointer(attrs))); errno != 0 {
		return errno
	}
	return nil
}
