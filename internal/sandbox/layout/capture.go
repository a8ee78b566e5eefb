package layout

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
	"github.com/wouldbe-cli/wouldbe/overlay"
)

const (
	// maxOverlays bounds the time that splitting can add to a start, at half a millisecond each.
	maxOverlays = 1000
	// The files directly in a split directory are copied into memory, up to these sizes.
	maxSplitFile  = 4 << 20
	maxSplitTotal = 32 << 20
)

// planCapture plans the mounts that make c.Path copy-on-write.
func (p *planner) planCapture(c Capture) error {
	if c.Layers == nil {
		p.add(wire.Mount{Kind: wire.Bind, Path: c.Path, Source: c.Bind})
		// The copy has at most an empty directory for each mount inside the real one. Writes to such a
		// directory could never be committed.
		for _, point := range p.table.below(c.Path) {
			if _, claimed := p.claims[point]; !claimed {
				p.addGap(point, "it was mounted after the session's copy was made")
				p.add(wire.Mount{Kind: wire.ReadOnly, Path: point, Source: point})
			}
		}
		return nil
	}
	if !wire.Within(c.Path, c.Layers.Root) {
		return fmt.Errorf("%s is outside its layers' root %s", c.Path, c.Layers.Root)
	}
	if !p.servedBy(c.Path, c.Layers) || !isDir(c.Path) {
		return nil
	}
	nested := c.Path != "/" && p.servedBy(filepath.Dir(c.Path), c.Layers)
	m := p.overlayOf(c.Path)
	alreadyPlanned := m != nil && (nested || m.Path == c.Path)
	if !alreadyPlanned {
		if err := p.planOverlay(c.Layers, c.Path, nested); err != nil {
			return err
		}
	}
	return p.copyForeign(c)
}

// overlayOf returns the deepest mount so far that holds path, if it is an overlay of path's layers.
func (p *planner) overlayOf(path string) *wire.Mount {
	var deepest *wire.Mount
	for i := range p.Mounts {
		m := &p.Mounts[i]
		holdsPath := m.Kind != wire.Dir && wire.Within(path, m.Path)
		if holdsPath && (deepest == nil || len(m.Path) >= len(deepest.Path)) {
			deepest = m
		}
	}
	layers := p.claims[path]
	if deepest == nil || deepest.Kind != wire.Overlay || !wire.Within(deepest.Upper, layers.Upper) {
		return nil
	}
	return deepest
}

// planOverlay plans the mounts for the directory at path and all below it. If nested, path lies in an
// overlay of the same layers.
func (p *planner) planOverlay(layers *overlay.Layers, path string, nested bool) error {
	at, err := layers.MountpointAt(path)
	switch {
	case err != nil:
		return err
	case at.Covered && nested:
		return nil // The enclosing overlay already shows what the session put there.
	case at.Covered && !at.Dir:
		p.addGap(path, "the session deleted it in an earlier run")
		p.Hide = append(slices.Clip(p.Hide), path)
		return nil
	}
	p.overlays++
	p.mirrors = append(p.mirrors, Capture{Path: path, Layers: layers})
	m := wire.Mount{Kind: wire.Overlay, Path: path, Upper: at.Upper, Work: layers.Work, Sealed: at.Sealed}
	if !slices.Contains(p.layers, layers) {
		p.layers = append(p.layers, layers)
	}
	if at.Covered {
		p.add(m)
		return nil
	}
	m.Source = path
	inner := p.table.below(path)
	onInnerMount := func(point string) bool { return wire.Within(path, point) }
	// Layers whose lower directory is not the real one have a snapshot there, which lacks the mounts inside.
	inSnapshot := layers.Lower != layers.Root && !slices.ContainsFunc(p.table.below(layers.Root), onInnerMount)
	if inSnapshot {
		m.Source = filepath.Join(layers.Lower, strings.TrimPrefix(path, layers.Root))
	} else if len(inner) > 0 {
		if m.Detached = p.detach(path); !m.Detached {
			return p.split(layers, m)
		}
	}
	p.add(m)
	for _, point := range inner {
		if strings.Contains(point, "/.zfs/snapshot/") {
			continue // ZFS mounts a snapshot when it is looked at, and overlayfs refuses to reach an automount point.
		}
		if err := p.submount(layers, point); err != nil {
			return err
		}
	}
	return nil
}

// detach takes a copy of the mount at path without the mounts inside it, and reports whether it
// could. Only root may take such a copy.
func (p *planner) detach(path string) bool {
	if p.user.uid != 0 || len(p.detached) >= wire.MaxFiles/2 {
		return false
	}
	fd, err := unix.OpenTree(unix.AT_FDCWD, path, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err != nil {
		return false
	}
	// A copy of a shared mount would receive the host's later mounts, and pass on ours.
	if unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH, &unix.MountAttr{Propagation: unix.MS_PRIVATE}) != nil {
		unix.Close(fd)
		return false
	}
	p.detached[path] = fd
	return true
}

// submount plans a mount for a path where the enclosing overlay has only a placeholder: an overlay
// if that is possible and of use, and otherwise the real files, read-only.
func (p *planner) submount(layers *overlay.Layers, path string) error {
	if !p.servedBy(path, layers) {
		return nil
	}
	mount := p.table[path]
	var st unix.Stat_t
	switch {
	case mount != nil && (isReadOnly(mount) || !holdsFiles(mount)):
		// There are no files to write here.
	case unix.Lstat(path, &st) != nil:
		p.addGap(path, "its filesystem does not answer")
	case st.Mode&unix.S_IFMT != unix.S_IFDIR:
		p.addGap(path, "it is a file that is mounted on its own")
	case !p.user.mayChange(path, &st) && !wire.Within(p.Dir, path):
		// The user cannot write to this directory outside the sandbox either.
	case p.overlays >= maxOverlays && !wire.Within(p.Dir, path):
		p.addGap(path, "more than %d directories lie beside mount points", maxOverlays)
	default:
		p.incidental = append(p.incidental, Capture{Path: path, Layers: layers})
		return p.planOverlay(layers, path, true)
	}
	return p.showReadOnly(layers, path)
}

func (p *planner) showReadOnly(layers *overlay.Layers, path string) error {
	at, err := layers.MountpointAt(path)
	if err == nil && !at.Covered {
		p.add(wire.Mount{Kind: wire.ReadOnly, Path: path, Source: path})
	}
	return err
}

// split plans the overlay m for a directory that has mounts inside. The kernel refuses such a directory
// as a layer, because the layer would reveal what those mounts cover. So the directory's own entries are
// copied, and each directory among them gets a mount of its own.
func (p *planner) split(layers *overlay.Layers, m wire.Mount) error {
	entries, err := os.ReadDir(m.Path)
	if err != nil {
		p.addGap(m.Path, "it has a mount inside and cannot be listed")
		p.mirrors = p.mirrors[:len(p.mirrors)-1]
		return p.showReadOnly(layers, m.Path)
	}
	m.Source, m.CopyFrom = "", m.Path
	budget := int64(maxSplitTotal)
	for _, entry := range entries {
		path := filepath.Join(m.Path, entry.Name())
		c := wire.Copy{Name: entry.Name()}
		switch {
		case entry.IsDir():
			err = p.submount(layers, path)
		case entry.Type().IsRegular():
			if c.Stub = !p.reserveCopy(path, &budget); c.Stub {
				err = p.showReadOnly(layers, path)
			}
		case entry.Type()&(fs.ModeSymlink|fs.ModeNamedPipe) == 0:
			c.Stub = true // A socket or device is cut off, unless it is passed.
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		m.Copies = append(m.Copies, c)
	}
	p.add(m)
	return nil
}

// reserveCopy reports whether a file directly in a split directory is to be copied into memory. If
// so, it takes the file's size from budget.
func (p *planner) reserveCopy(path string, budget *int64) bool {
	var st unix.Stat_t
	if unix.Lstat(path, &st) != nil || !p.user.mayChange(path, &st) {
		return false
	}
	if st.Size > min(maxSplitFile, *budget) {
		p.addGap(path, "it is too large to copy, and its directory has a mount inside")
		return false
	}
	*budget -= st.Size
	return true
}
