package tree

import (
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"unsafe"

	"github.com/containerd/continuity/sysx"
	"golang.org/x/sys/unix"
)

// Xattrs holds extended attributes in a canonical form, so that == compares them. Only those that
// belong to a file's meaning are read: user attributes, ACLs and capabilities, but no LSM label.
type Xattrs string

// MakeXattrs encodes a set of attributes.
func MakeXattrs(attrs map[string]string) Xattrs {
	if len(attrs) == 0 {
		return ""
	}
	var b []byte
	for _, name := range slices.Sorted(maps.Keys(attrs)) {
		b = appendXattr(b, name, attrs[name])
	}
	return Xattrs(b)
}

func appendXattr(b []byte, name, value string) []byte {
	b = append(binary.AppendUvarint(b, uint64(len(name))), name...)
	return append(binary.AppendUvarint(b, uint64(len(value))), value...)
}

// All yields each name and value, in order of name.
func (x Xattrs) All(yield func(name, value string) bool) {
	next := func() string {
		size, n := binary.Uvarint([]byte(x[:min(len(x), binary.MaxVarintLen64)]))
		if n <= 0 || size > uint64(len(x)-n) {
			x = ""
			return ""
		}
		s := x[n : n+int(size)]
		x = x[n+int(size):]
		return string(s)
	}
	for x != "" {
		if !yield(next(), next()) {
			return
		}
	}
}

func tracked(name string) bool {
	return strings.HasPrefix(name, "user.") || strings.HasPrefix(name, "system.posix_acl_") || name == "security.capability"
}

func (d *Dir) readXattrs(name string) (Xattrs, error) {
	names, err := d.listXattrs(name)
	if errors.Is(err, unix.ENOTSUP) || err == nil && len(names) == 0 {
		return "", nil
	} else if err != nil {
		return "", err
	}
	slices.Sort(names)
	var x []byte
	for _, attr := range names {
		if !tracked(attr) {
			continue
		}
		value, err := d.getXattr(name, attr)
		if errors.Is(err, unix.ENODATA) {
			continue
		} else if err != nil {
			return "", err
		}
		x = appendXattr(x, attr, string(value))
	}
	return Xattrs(x), nil
}

// Linux 6.13 can read attributes relative to a directory, which is several times quicker than a walk
// through /proc. If the new call fails, the attributes are read again through /proc.
var noXattrat atomic.Bool

func (d *Dir) listXattrs(name string) ([]string, error) {
	if p, err := unix.BytePtrFromString(name); err == nil && !noXattrat.Load() {
		var buf [256]byte
		n, _, errno := unix.Syscall6(unix.SYS_LISTXATTRAT, uintptr(d.fd), uintptr(unsafe.Pointer(p)), unix.AT_SYMLINK_NOFOLLOW,
			uintptr(unsafe.Pointer(&buf)), uintptr(len(buf)), 0)
		switch errno {
		case 0:
			return strings.FieldsFunc(string(buf[:n]), func(r rune) bool { return r == 0 }), nil
		case unix.ENOSYS, unix.EPERM:
			noXattrat.Store(true)
		}
	}
	return sysx.LListxattr(d.procPath(name))
}

func (d *Dir) getXattr(name, attr string) ([]byte, error) {
	p, err := unix.BytePtrFromString(name)
	a, attrErr := unix.BytePtrFromString(attr)
	if err == nil && attrErr == nil && !noXattrat.Load() {
		var buf [64]byte
		args := struct {
			value       *[len(buf)]byte
			size, flags uint32
		}{&buf, uint32(len(buf)), 0}
		n, _, errno := unix.Syscall6(unix.SYS_GETXATTRAT, uintptr(d.fd), uintptr(unsafe.Pointer(p)), unix.AT_SYMLINK_NOFOLLOW,
			uintptr(unsafe.Pointer(a)), uintptr(unsafe.Pointer(&args)), unsafe.Sizeof(args))
		if errno == 0 {
			return slices.Clone(buf[:n]), nil
		}
	}
	return sysx.LGetxattr(d.procPath(name), attr)
}

// writeXattrs makes the entry's tracked attributes exactly want.
func (d *Dir) writeXattrs(name string, want Xattrs) error {
	have, err := d.readXattrs(name)
	if err != nil || have == want {
		return err
	}
	path, stale := d.procPath(name), maps.Collect(have.All)
	for attr, value := range want.All {
		if old, ok := stale[attr]; !ok || old != value {
			if err := sysx.LSetxattr(path, attr, []byte(value), 0); err != nil {
				return err
			}
		}
		delete(stale, attr)
	}
	for attr := range stale {
		if err := unix.Lremovexattr(path, attr); err != nil {
			return err
		}
	}
	return nil
}
