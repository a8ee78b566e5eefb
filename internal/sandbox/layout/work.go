package layout

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/containerd/continuity/sysx"
	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
)

// Prepare makes the directories that the plan's overlays need in their layers.
func (p *Plan) Prepare() error {
	if err := p.clearWork(); err != nil {
		return err
	}
	p.incidental = slices.DeleteFunc(p.incidental, func(c Capture) bool { return isDir(c.Layers.UpperPath(c.Path)) })
	for _, c := range p.mirrors {
		if err := c.Layers.MirrorDir(c.Path); errors.Is(err, fs.ErrNotExist) && !isDir(c.Path) {
			// The real directory was deleted a moment ago, as happens in /tmp.
			p.Mounts = slices.DeleteFunc(p.Mounts, func(m wire.Mount) bool { return m.Path == c.Path && !m.Detached })
		} else if err != nil {
			return err
		}
	}
	p.made = map[Capture]string{}
	for _, c := range p.incidental {
		p.made[c] = describeDir(c.Layers.UpperPath(c.Path))
	}
	for i := range p.Mounts {
		if m := &p.Mounts[i]; m.Kind == wire.Overlay {
			m.Work = filepath.Join(m.Work, strconv.Itoa(i))
			if err := os.MkdirAll(m.Work, 0o700); err != nil {
				return err
			}
			if err := copyOnDiskForACLs(m); err != nil {
				return err
			}
		}
	}
	return nil
}

// RemoveMarks does part of Tidy's work while the command runs. Overlayfs marks a volatile mount's work directory when it
// mounts it, and never looks at the mark again. What cannot be removed now is left to Tidy.
func (p *Plan) RemoveMarks() {
	for _, m := range p.Mounts {
		if m.Kind != wire.Overlay {
			continue
		}
		own := filepath.Join(m.Work, "work")
		if os.Chmod(own, 0o700) != nil {
			continue
		}
		marks := filepath.Join(own, "incompat")
		if info, err := os.Lstat(marks); err == nil {
			_ = removeTree(marks, fs.FileInfoToDirEntry(info))
		}
	}
}

// Tidy undoes Prepare, and must be called only when nothing can write to the layers. If an unused mirror
// stayed, it would look like the command's work once the real directory was deleted or changed.
func (p *Plan) Tidy() error {
	errs := []error{p.clearWork()}
	for _, c := range slices.Backward(p.incidental) {
		if was := p.made[c]; was != "" && was == describeDir(c.Layers.UpperPath(c.Path)) {
			errs = append(errs, c.Layers.UnmirrorDir(c.Path))
		}
	}
	return errors.Join(errs...)
}

// describeDir returns a text of all that a command can change about a directory itself: its mode, owner,
// mtime and xattrs. It returns "" if they cannot be read.
func describeDir(dir string) string {
	var st unix.Stat_t
	names, err := sysx.LListxattr(dir)
	if err != nil || unix.Lstat(dir, &st) != nil {
		return ""
	}
	description := fmt.Sprint(st.Mode, st.Uid, st.Gid, st.Mtim)
	for _, name := range slices.Sorted(slices.Values(names)) {
		if name == "user.overlay.uuid" || name == "user.overlay.origin" || name == "user.overlay.impure" { // Mounting an overlay sets these.
			continue
		}
		value, err := sysx.LGetxattr(dir, name)
		if err != nil {
			return ""
		}
		description += fmt.Sprintf(" %q=%q", name, value)
	}
	return description
}

// clearWork empties the layers' work directories. A volatile mount leaves a marker there that
// forbids the next mount.
func (p *Plan) clearWork() error {
	for _, layers := range p.layers {
		entries, err := os.ReadDir(layers.Work)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		for _, entry := range entries {
			if err := removeTree(filepath.Join(layers.Work, entry.Name()), entry); err != nil {
				return err
			}
		}
	}
	return nil
}

// removeTree is os.RemoveAll for overlay's directories, which have mode 0.
func removeTree(path string, entry fs.DirEntry) error {
	if entry.IsDir() {
		if err := os.Chmod(path, 0o700); err != nil {
			return err
		}
		children, err := os.ReadDir(path)
		if err != nil {
			return err
		}
		for _, child := range children {
			if err := removeTree(filepath.Join(path, child.Name()), child); err != nil {
				return err
			}
		}
	}
	return os.Remove(path)
}
