package tree

import (
	"strings"

	"golang.org/x/sys/unix"
)

// openLevels is how many levels of a recursive walk keep their descriptors.
const openLevels = 32

// Sub opens the directory at a relative path.
func (d *Dir) Sub(rel string) (*Dir, error) { return d.descend(rel, d.path.Join(rel)) }

// Enter is Sub for one step of a recursive walk, which then needs few descriptors however deep it goes. If d IsDeep,
// it cannot be used until the subdirectory has been closed. Should the subdirectory be moved meanwhile, d stays
// unusable.
func (d *Dir) Enter(name string) (*Dir, error) {
	sub, err := d.Sub(name)
	if err != nil {
		return nil, err
	}
	if sub.level = d.level + 1; !d.IsDeep() {
		return sub, nil
	}
	self, err := d.Lstat(".")
	if err != nil {
		sub.Close()
		return nil, err
	}
	unix.Close(d.fd)
	d.fd, sub.parent = -1, &closedDir{d, self}
	return sub, nil
}

// IsDeep reports whether Enter gives up d's descriptor. Only one goroutine may then use d.
func (d *Dir) IsDeep() bool { return d.level >= openLevels }

// A closedDir has given up its descriptor while a walk is below it.
type closedDir struct {
	dir *Dir
	was Entry
}

func (c *closedDir) reopenFrom(sub *Dir) {
	above, err := sub.descend("..", c.dir.path)
	if err != nil {
		return
	}
	if now, err := above.Lstat("."); err != nil || !c.was.SameInode(now) || c.was.Dev != now.Dev {
		above.Close()
		return
	}
	c.dir.fd = above.fd
}

// descend opens rel, which is known as full. It takes a path past PATH_MAX in parts.
func (d *Dir) descend(rel string, full Path) (*Dir, error) {
	if len(rel) < unix.PathMax {
		return d.descendOnce(rel, full)
	}
	cut := strings.LastIndexByte(rel[:unix.PathMax], '/')
	if cut <= 0 {
		return nil, pathError("open", full, unix.ENAMETOOLONG)
	}
	part, err := d.descendOnce(rel[:cut], full)
	if err != nil {
		return nil, err
	}
	defer part.Close()
	return part.descend(rel[cut+1:], full)
}

func (d *Dir) descendOnce(rel string, full Path) (*Dir, error) {
	const flags = unix.O_PATH | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC
	fd, err := unix.Openat2(d.fd, rel, &unix.OpenHow{Flags: flags, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err == nil {
		return &Dir{fd: fd, path: full}, nil
	} else if Missing(err) {
		return nil, pathError("open", full, err)
	}
	// One name at a time copes with unsearchable directories, and with container runtimes that refuse openat2.
	at := d
	names := strings.Split(rel, "/")
	if names[0] == "" {
		names[0] = "/"
	}
	for _, name := range names {
		if name == "" {
			continue
		}
		err := at.withOwnerAccess(".", 0, func() (err error) { fd, err = unix.Openat(at.fd, name, flags, 0); return err })
		if at != d {
			at.Close()
		}
		if err != nil {
			return nil, pathError("open", full, err)
		}
		at = &Dir{fd: fd, path: full}
	}
	return at, nil
}
