package snapshot

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A progressMeter passes progress on, one call at a time. The nil meter does nothing.
type progressMeter struct {
	sync.Mutex
	report      Progress
	done, total int64
}

func newMeter(report Progress, total int64) *progressMeter {
	if report == nil {
		return nil
	}
	report(0, total)
	return &progressMeter{report: report, total: total}
}

func (m *progressMeter) add(n int64) {
	if m == nil || n == 0 {
		return
	}
	m.Lock()
	defer m.Unlock()
	m.done = min(m.done+n, m.total) // Files may have grown since they were counted.
	m.report(m.done, m.total)
}

func (m *progressMeter) finish() {
	if m != nil {
		m.add(m.total - m.done)
	}
}

// A copier copies one tree, with its hard links, holes, extended attributes, modes and mtimes.
type copier struct {
	from  *tree.Root
	to    tree.Path
	skip  skipList
	meter *progressMeter
	// share makes hard links to the source's files, which is right only if neither tree will change.
	share bool

	pool   *walkPool
	mu     sync.Mutex
	inodes map[inodeID]*copiedInode // only the inodes that have several names
	links  []hardLink
	dirs   []pathEntry
}

type inodeID struct {
	dev, ino uint64
	born     int64
}

type copiedInode struct {
	sync.Mutex
	path tree.Path
}

type hardLink struct{ old, name tree.Path }

type pathEntry struct {
	path tree.Path
	tree.Entry
}

// run fills the empty directory c.to.
func (c *copier) run(ctx context.Context) error {
	src, err := c.from.OpenDir(c.from.At)
	if err != nil {
		return err
	}
	defer src.Close()
	dst, err := tree.OpenDir(c.to)
	if err != nil {
		return err
	}
	defer dst.Close()
	c.inodes = map[inodeID]*copiedInode{}
	err = withWalkPool(ctx, func(pool *walkPool) error {
		c.pool = pool
		return c.copyDir(src, dst, c.from.At)
	})
	if err != nil {
		return err
	}
	return c.finish(&tree.Root{Real: c.to, At: c.from.At})
}

// finish makes the hard links, and then gives directories their modes and times, children before
// parents. The modes come last because they may forbid making a link.
func (c *copier) finish(to *tree.Root) error {
	olds, names := to.Cursor(), to.Cursor()
	defer olds.Close()
	defer names.Close()
	for _, l := range c.links {
		oldDir, old, err := olds.Parent(l.old)
		if err != nil {
			return err
		}
		dir, name, err := names.Parent(l.name)
		if err != nil {
			return err
		}
		if err := unix.Linkat(oldDir.FD(), old, dir.FD(), name, 0); err != nil {
			return fmt.Errorf("link %s to %s in the copy: %w", l.name, l.old, err)
		}
	}
	for _, d := range slices.Backward(c.dirs) {
		dir, name, err := names.Parent(d.path)
		if err == nil {
			err = dir.SetAttrs(name, d.Entry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *copier) copyDir(src, dst *tree.Dir, p tree.Path) error {
	self, err := src.Stat(".")
	var names []string
	if err == nil {
		names, err = src.Names()
	}
	if tree.Missing(err) || (err == nil && !self.Exists()) {
		return nil // The directory was removed after it was opened.
	} else if err != nil {
		return err
	}
	c.mu.Lock()
	c.dirs = append(c.dirs, pathEntry{p, self})
	c.mu.Unlock()
	return c.pool.eachIn(src, len(names), func(i int) error {
		if c.skip.hides(p.Join(names[i])) {
			// Leave the skipped directory empty, as a place for the sandbox to mask.
			return dst.Create(names[i], tree.Node{Entry: tree.Entry{Kind: tree.Directory}})
		}
		return c.copyWithRetries(src, dst, p.Join(names[i]))
	})
}

// copyWithRetries copies an entry, and starts again if the entry changes while it is being copied.
func (c *copier) copyWithRetries(src, dst *tree.Dir, p tree.Path) error {
	for try := range 6 {
		err := c.copyEntry(src, dst, p)
		if !errors.Is(err, tree.ErrChanged) || c.pool.ctx.Err() != nil {
			return err
		}
		if err := dst.RemoveAll(p.Base()); err != nil {
			return err
		}
		time.Sleep(time.Millisecond << try)
	}
	return hint.New(fmt.Sprintf("%s keeps changing while it is copied", p), "stop the program that writes it, and try again")
}

func (c *copier) copyEntry(src, dst *tree.Dir, p tree.Path) error {
	name := p.Base()
	e, err := src.Stat(name)
	switch {
	case err != nil || !e.Exists():
		return err
	case e.IsDir():
		return c.copySubdir(src, dst, p, e)
	case c.share && unix.Linkat(src.FD(), name, dst.FD(), name, 0) == nil:
		return nil
	case e.Links > 1:
		return c.copyLinked(src, dst, p, e)
	}
	return c.copyFile(src, dst, p, e)
}

func (c *copier) copySubdir(src, dst *tree.Dir, p tree.Path, e tree.Entry) error {
	from, err := src.Enter(p.Base())
	if tree.Missing(err) {
		return tree.ErrChanged
	} else if err != nil {
		return err
	}
	defer from.Close()
	if err := dst.Create(p.Base(), tree.Node{Entry: e}); err != nil {
		return err
	}
	to, err := dst.Enter(p.Base())
	if err != nil {
		return err
	}
	defer to.Close()
	return c.copyDir(from, to, p)
}

// copyLinked copies a file that has several names. The first name whose copy succeeds gets the
// content, and the others are noted for finish to link.
func (c *copier) copyLinked(src, dst *tree.Dir, p tree.Path, e tree.Entry) error {
	c.mu.Lock()
	id := inodeID{e.Dev, e.Ino, e.Btime}
	inode := c.inodes[id]
	if inode == nil {
		inode = new(copiedInode)
		c.inodes[id] = inode
	}
	c.mu.Unlock()

	inode.Lock()
	defer inode.Unlock()
	if inode.path == "" {
		err := c.copyFile(src, dst, p, e)
		if err == nil {
			inode.path = p
		}
		return err
	}
	c.meter.add(e.Size)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.links = append(c.links, hardLink{inode.path, p})
	return nil
}

func (c *copier) copyFile(src, dst *tree.Dir, p tree.Path, e tree.Entry) error {
	if err := dst.Create(p.Base(), c.from.Node(p, e)); err != nil {
		return err
	}
	if after, err := src.Lstat(p.Base()); err != nil {
		return err
	} else if after.Stamp() != e.Stamp() {
		return tree.ErrChanged
	}
	c.meter.add(e.Size)
	return nil
}
