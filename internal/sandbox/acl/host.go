package acl

import (
	"errors"
	"os"
	"strings"

	"github.com/containerd/continuity/sysx"
	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// Serve answers a supervisor's requests about the files in its mounts. It returns the descriptor for
// NewClient, and stops when the last copy of that descriptor is closed.
func Serve(mounts []wire.Mount) (int, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return -1, os.NewSyscallError("socketpair", err)
	}
	conn, err := wire.NewConn(pair[0])
	if err != nil {
		wire.CloseAll(pair[:])
		return -1, err
	}
	go func() {
		defer conn.Close()
		for {
			request, fds, err := conn.Receive()
			if err != nil {
				return
			}
			value, err := answer(mounts, request.Text, fds)
			wire.CloseAll(fds)
			if conn.Send(wire.Message{Number: int(Errno(err)), Text: string(value)}) != nil {
				return
			}
		}
	}()
	return pair[1], nil
}

func answer(mounts []wire.Mount, request string, fds []int) ([]byte, error) {
	attr, acl, sets := strings.Cut(request, "\x00")
	if len(fds) != 1 || !IsAttr(attr) {
		return nil, unix.EINVAL
	}
	if !sets {
		return sysx.Getxattr(wire.FDPath(fds[0]), attr)
	}
	err := unix.Setxattr(wire.FDPath(fds[0]), attr, []byte(acl), 0)
	if !errors.Is(err, unix.EINVAL) {
		return nil, err
	}
	// An overlay accepts only the ids of the namespace that mounted it, so set the ACL in the upper
	// layer instead. An overlay caches no ACLs, so the new one shows at once.
	upper, err := openUpper(mounts, fds[0])
	if err != nil {
		return nil, unix.EINVAL
	}
	defer unix.Close(upper)
	return nil, unix.Setxattr(wire.FDPath(upper), attr, []byte(acl), 0)
}

// openUpper opens the upper layer's entry for a file of an overlay that has been copied up.
func openUpper(mounts []wire.Mount, fd int) (int, error) {
	path, err := os.Readlink(wire.FDPath(fd))
	if err != nil {
		return -1, err
	}
	var deepest wire.Mount
	for _, m := range mounts {
		if m.Kind == wire.Overlay && wire.Within(path, m.Path) && len(m.Path) >= len(deepest.Path) {
			deepest = m
		}
	}
	if deepest.Upper == "" {
		return -1, unix.ENOENT
	}
	layer := &tree.Root{Real: tree.Path(deepest.Upper), At: tree.Path(deepest.Path)}
	cursor := layer.Cursor()
	defer cursor.Close()
	dir, name, err := cursor.Parent(tree.Path(path))
	if err != nil {
		return -1, err
	}
	upper, err := unix.Openat(dir.FD(), name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	// Another file may have taken the name meanwhile. An overlay shows the times of its upper entry, so
	// the mode and ctime tell whether both descriptors are of one file.
	var shown, held unix.Stat_t
	err = errors.Join(unix.Fstat(fd, &shown), unix.Fstat(upper, &held))
	if err != nil || shown.Mode != held.Mode || shown.Ctim != held.Ctim {
		unix.Close(upper)
		return -1, unix.ESTALE
	}
	return upper, nil
}

// OnFile reports whether a real entry has an ACL that names another user or group.
func OnFile(path string) bool {
	for _, attr := range []string{accessAttr, defaultAttr} {
		if acl, err := sysx.LGetxattr(path, attr); err == nil && NamesOthers(acl) {
			return true
		}
	}
	return false
}
