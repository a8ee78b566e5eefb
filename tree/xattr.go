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
	var b []byte
	for _, name := range slices.Sorted(maps.Keys(attrs)) {
		for _, s := range []string{name, attrs[name]} {
			b = append(binary.AppendUvarint(b, uint64(len(s))), s...)
		}
	}
	return Xattrs(b)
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

var noListxattrat atomic.Bool

// hasXattrs is the fast answer for the usual entry, which has none: it avoids a walk through /proc.
func (d *Dir) hasXattrs(name string) bool {
	p, err := unix.BytePtrFromString(name)
	if err != nil || noListxattrat.Load() {
		return true
	}
	size, _, errno := unix.Syscall6(unix.SYS_LISTXATTRAT, uintptr(d.fd), uintptr(unsafe.Pointer(p)), unix.AT_SYMLINK_NOFOLLOW, 0, 0, 0)
	if errno == unix.ENOSYS || errno == unix.EPERM {
		noListxattrat.Store(true)
	}
	return errno != 0 || size > 0
}

func (d *Dir) readXattrs(name string) (Xattrs, error) {
	if !d.hasXattrs(name) {
		return "", nil
	}
	path := d.procPath(name)
	names, err := sysx.LListxattr(path)
	if errors.Is(err, unix.ENOTSUP) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	attrs := map[string]string{}
	for _, attr := range names {
		if !tracked(attr) {
			continue
		}
		value, err := sysx.LGetxattr(path, attr)
		if errors.Is(err, unix.ENODATA) {
			continue
		} else if err != nil {
			return "", err
		}
		attrs[attr] = string(value)
	}
	return MakeXattrs(attrs), nil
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
