package rootfs

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
)

// cover mounts a read-only stand-in on a path. A hidden file becomes an empty, readable, regular
// one, because git refuses to add a directory that holds any other kind.
func (b *builder) cover(m *wire.Mount) error {
	target, st, err := b.open(m.Path)
	if isGone(err) {
		return nil
	} else if err != nil {
		return err
	}
	unix.Close(target)
	standIn, mode := b.newStagePath(), fs.FileMode(st.Mode&0o777)
	if m.Kind == wire.Replace {
		mode = fs.FileMode(m.Mode) | mode&0o111
	}
	revealed := map[string]int{}
	defer func() {
		for _, fd := range revealed {
			unix.Close(fd)
		}
	}()
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFLNK:
		return nil
	case unix.S_IFDIR:
		if err = os.Mkdir(standIn, mode|0o500); err == nil {
			err = b.keepRevealed(m, standIn, revealed)
		}
	default:
		err = os.WriteFile(standIn, []byte(m.Data), mode|0o400)
	}
	if err != nil {
		return err
	}
	source, err := cloneMounts(unix.AT_FDCWD, standIn)
	if err != nil {
		return os.NewSyscallError("open_tree", err)
	}
	defer unix.Close(source)
	if err := b.attach(source, m); err != nil {
		return err
	}
	if err := restrict(source, readOnly); err != nil {
		return err
	}
	for path, fd := range revealed {
		if err := b.attach(fd, &wire.Mount{Path: path}); err != nil {
			return err
		}
	}
	return nil
}

// keepRevealed clones the mount of each path that m reveals into revealed, and makes a mount point
// for the path in standIn.
func (b *builder) keepRevealed(m *wire.Mount, standIn string, revealed map[string]int) error {
	for _, path := range m.Reveal {
		fd, st, err := b.open(path)
		if isGone(err) {
			continue
		} else if err != nil {
			return err
		}
		place := filepath.Join(standIn, strings.TrimPrefix(path, m.Path))
		if err = os.MkdirAll(filepath.Dir(place), 0o755); err == nil {
			err = copyEntry(place, wire.FDPath(b.root)+path, true)
		}
		if err == nil && st.Mode&unix.S_IFMT != unix.S_IFLNK {
			revealed[path], err = cloneMounts(fd, "")
		}
		unix.Close(fd)
		if err != nil {
			return err
		}
	}
	return nil
}
