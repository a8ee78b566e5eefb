package layout

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
)

// Prepare makes the directories that the plan's overlays need in their layers.
func (p *Plan) Prepare() error {
	if err := p.ClearWork(); err != nil {
		return err
	}
	for _, c := range p.mirrors {
		if err := c.Layers.MirrorDir(c.Path); errors.Is(err, fs.ErrNotExist) && !isDir(c.Path) {
			// It was deleted a moment ago, as happens in /tmp.
			p.Mounts = slices.DeleteFunc(p.Mounts, func(m wire.Mount) bool { return m.Path == c.Path && !m.Detached })
		} else if err != nil {
			return err
		}
	}
	for i := range p.Mounts {
		if m := &p.Mounts[i]; m.Kind == wire.Overlay {
			m.Work = filepath.Join(m.Work, strconv.Itoa(i))
			if err := os.MkdirAll(m.Work, 0o700); err != nil {
				return err
			}
		}
	}
	return nil
}

// ClearWork empties the layers' scratch space. A volatile mount leaves a marker there that
// forbids the next one.
func (p *Plan) ClearWork() error {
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
